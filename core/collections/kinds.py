"""Telling images from tables and documents, while opening as few files as possible."""

import re
from collections import Counter
from enum import Enum, auto
from pathlib import Path

from core.data.decoded import ReadOptions
from core.data.reading import read_file
from core.errors import UnreadableError

IMAGE_SUFFIX = re.compile(
    r"\.(png|jpe?g|jfif|bmp|gif|webp|avif|hei[cf]|jp2|j2k|p[bgpn]m|tiff?|dcm|dicom|ima"
    r"|nii(\.gz)?|mp4|m4v|mov|avi|webm|mkv|mpe?g|wmv|og[gv])$",
    re.IGNORECASE,
)
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
UNREAD_TABLES = (".parquet", ".feather", ".numbers", ".csv.gz", ".tsv.gz")
TABLES = (".csv", ".tsv", *WORKBOOKS, *UNREAD_TABLES)
NESTED_TEXT = (".json", ".jsonl", ".xml")
TEXTS = (".txt", ".tab", *NESTED_TEXT)
_TRIES = 5


class Kind(Enum):
    IMAGE = auto()
    TABLE = auto()
    TEXT = auto()  # a table if it names the images, and otherwise a document
    DOCUMENT = auto()


class KindJudge:
    """Asks the image readers about a few files of each beginning, and remembers the answer."""

    def __init__(self) -> None:
        self._image_starts: set[bytes] = set()
        self._failures: Counter[bytes] = Counter()

    def kind_of(self, name: str, path: Path) -> Kind:
        # What is named like an image stays one, so that reading it says what is wrong with it.
        if IMAGE_SUFFIX.search(name) or self._holds_image(path):
            return Kind.IMAGE
        if name.lower().endswith(TABLES):
            return Kind.TABLE
        return Kind.TEXT if name.lower().endswith(TEXTS) else Kind.DOCUMENT

    def _holds_image(self, path: Path) -> bool:
        try:
            if not path.is_file():
                return True  # the image reader will name the cause
            with path.open("rb") as file:
                header = file.read(132)
        except OSError:
            return True
        start = header[:4]
        if header[128:] == b"DICM" or start in self._image_starts:
            return True
        if self._failures[start] >= _TRIES:
            return False
        try:
            read_file(path, ReadOptions())
        except UnreadableError:
            self._failures[start] += 1
            return False
        self._image_starts.add(start)
        return True
