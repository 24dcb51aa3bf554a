"""Word vectors for class names."""

import re
from functools import cached_property
from pathlib import Path

import numpy as np

from core.assets import ASSETS
from core.encoders.imagenet_names import spoken_name
from core.stages.heads.word_files import Vectors, load_vectors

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
                return _unit(np.mean([_unit(self._vectors[key]) for key in keys], 0))
        return None

    def similarities(self, names: list[str], others: list[str]) -> np.ndarray:
        """Cosines, (names, others); NaN where a name has no vector."""
        missing = np.full_like(next(iter(self._vectors.values())), np.nan)
        rows = [missing if (v := self.vector(name)) is None else v for name in (*names, *others)]
        matrix = np.stack(rows)
        return matrix[: len(names)] @ matrix[len(names) :].T

    def _known(self, word: str) -> str | None:
        spellings = (word.lower(), word, word.title(), word.lower().removesuffix("s"))
        return next((spelling for spelling in spellings if spelling in self._vectors), None)

    @cached_property
    def _vectors(self) -> Vectors:
        return load_vectors(str(self.source))


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / max(float(np.linalg.norm(vector)), 1e-12)
