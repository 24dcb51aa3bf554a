"""Word vectors for class names."""

import re
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from core.assets import ASSETS
from core.encoders.imagenet_names import spoken_name
from core.errors import ModelError

DEFAULT_VECTORS = ASSETS / "words" / "wordnet.bin"

# Words that say nothing about what a class looks like.
_FILLER = {"class", "group", "type", "category", "label", "set", "kind", "grade", "stage", "new",
           "other", "the", "and", "of", "with", "in", "non", "no", "not"}  # fmt: skip


class WordVectors:
    """From a word2vec or GloVe file, or a gensim-data name. They are loaded on first use."""

    def __init__(self, source: str | Path = DEFAULT_VECTORS) -> None:
        self.source = source

    def vector(self, name: str) -> np.ndarray | None:
        """Of unit length: the whole phrase's if it has one, else the mean of its words'."""
        for synonym in spoken_name(name).split(","):
            spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", synonym)
            words = re.findall(r"[^\W\d_]+", spaced)
            telling = [word for word in words if len(word) > 1 and word.lower() not in _FILLER]
            phrase = (
                self._known("_".join(words)) or self._known("".join(words)) if telling else None
            )
            keys = [phrase] if phrase else [key for word in telling if (key := self._known(word))]
            if keys:
                return np.asarray(self._vectors.get_mean_vector(keys, post_normalize=True))
        return None

    def similarities(self, names: list[str], others: list[str]) -> np.ndarray:
        """Cosines, (names, others); NaN where a name has no vector."""
        missing = np.full(self._vectors.vector_size, np.nan, np.float32)
        rows = [missing if (v := self.vector(name)) is None else v for name in (*names, *others)]
        matrix = np.stack(rows)
        return matrix[: len(names)] @ matrix[len(names) :].T

    def _known(self, word: str) -> str | None:
        spellings = (word.lower(), word, word.title(), word.lower().removesuffix("s"))
        return next((spelling for spelling in spellings if spelling in self._vectors), None)

    @cached_property
    def _vectors(self) -> Any:
        return _load(str(self.source))


@cache
def _load(source: str) -> Any:
    try:
        from gensim.models import KeyedVectors
        from gensim.utils import open as open_compressed
    except ModuleNotFoundError as error:
        raise ModelError(
            "The knowledge head needs gensim, and so Python 3.11 to 3.13. Or choose another head."
        ) from error

    path = Path(source).absolute()
    try:
        if not path.exists() and re.fullmatch(r"[\w-]+", source):
            import gensim.downloader

            return gensim.downloader.load(source)
        with open_compressed(path, "rb") as file:
            glove = len(file.readline(10_000).split()) != 2  # word2vec starts with two counts
        binary = ".bin" in path.suffixes
        return KeyedVectors.load_word2vec_format(
            path, binary=binary, no_header=glove and not binary
        )
    except Exception as error:
        raise ModelError(
            f"No word vectors could be loaded from {source}. Give a word2vec or GloVe file "
            f"(.bin if binary), or a gensim-data name while online. ({str(error)[:100]})"
        ) from error
