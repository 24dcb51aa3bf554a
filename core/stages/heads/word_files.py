"""Word vectors from a word2vec or GloVe file, or by their name in gensim-data.

gensim publishes no build for our Python, so files are read without it.
"""

import re
from collections.abc import Callable, Iterator
from compression import bz2, gzip, lzma
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np

from core.errors import ModelError

Vectors = dict[str, np.ndarray]

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


@cache
def load_vectors(source: str) -> Vectors:
    path = Path(source)
    try:
        if not path.exists() and re.fullmatch(r"[\w-]+", source):
            return _from_gensim_data(source)
        vectors: Vectors = {}
        with _OPENERS.get(path.suffix, open)(path, "rb") as file:
            for word, vector in (_binary_rows if ".bin" in path.suffixes else _text_rows)(file):
                vectors.setdefault(word.decode(errors="replace"), vector)
        if len({len(vector) for vector in vectors.values()}) != 1:
            raise ValueError("it is empty or cut short")
        return vectors
    except Exception as error:  # each compression, and gensim's download, fails in its own way
        raise ModelError(
            f"No word vectors could be loaded from {source}. Give a word2vec or GloVe file "
            f"(.bin if binary), or a gensim-data name while online. ({str(error)[:100]})"
        ) from error


def _from_gensim_data(name: str) -> Vectors:
    try:
        import gensim.downloader
    except ModuleNotFoundError as error:
        raise ValueError("a name needs gensim, which is not installed: give the file") from error
    keyed = gensim.downloader.load(name)
    return dict(zip(keyed.index_to_key, keyed.vectors, strict=True))


def _binary_rows(file: IO[bytes]) -> Iterator[tuple[bytes, np.ndarray]]:
    count, width = map(int, file.readline(100).split())
    for _ in range(count):
        word = bytearray()
        for letter in iter(partial(file.read, 1), b" "):
            if not letter:
                raise ValueError("it is cut short")
            word += letter
        yield bytes(word.lstrip(b"\n")), np.frombuffer(file.read(4 * width), "<f4", width)


def _text_rows(file: IO[bytes]) -> Iterator[tuple[bytes, np.ndarray]]:
    """word2vec starts with two counts, and GloVe with its first word. A word may hold spaces."""
    first = file.readline(10**6)
    fields = first.split()
    width, lines = (
        (int(fields[1]), file) if len(fields) == 2 else (len(fields) - 1, chain([first], file))
    )
    for line in filter(None, map(bytes.rstrip, lines)):
        word, *numbers = line.rsplit(b" ", width)
        yield word, np.array(numbers, np.float32)
