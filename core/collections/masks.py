"""Finding the masks that data sets ship beside their images."""

import re
from collections import defaultdict
from functools import cache

from core.collections.kinds import IMAGE_SUFFIX
from core.collections.wording import words_of
from core.data.entry import Entry
from core.errors import UnreadableError

A_MASK = "it is a mask, not an example"

_CLEAR = r"masks?|segmentations?|ground[ _-]?truths?|superpixels"
_VAGUE = r"segs?|gt|labels?|anno|annotations?|roi|lesion|manual|contours?|outlines?"  # or classes
_MARKER = re.compile(rf"(?:^|[ _.-]|(?<=\d))({_CLEAR}|{_VAGUE})(?:[ _-]?\d{{1,2}}$|$|(?=[ _.-]))")
_FOLDER_MARKER = re.compile(rf"\b({_CLEAR}|segs?|gt|labels?|annotations?|manual)\b")
_IMAGE_WORD = re.compile(r"(^|[ _.-])(image|img|volume|training|test)(?=$|[ _.-])")
_SAMPLES = 3
_FLAT_SHARE = 0.8  # of pixels that equal their neighbour; JPEG blurs a mask's edges


def find_masks(images: list[Entry]) -> set[Entry]:
    """A mask's name says so. Unless that is clear and its image is there, its pixels must agree."""
    marked: dict[Entry, tuple[str, bool, str]] = {}
    plain_stems = set()
    folder_marker = cache(_folder_marker)
    for image in images:
        folder, _, file = image.name.rpartition("/")
        stem = IMAGE_SUFFIX.sub("", file).casefold()
        in_name = _MARKER.search(stem)
        bare = _IMAGE_WORD.sub("", _MARKER.sub("", stem)).strip(" _.-")
        if in_name:
            marked[image] = in_name[1], bool(re.fullmatch(_CLEAR, in_name[1])), bare
        elif word := folder_marker(folder):
            marked[image] = f"{word}/", bool(re.fullmatch(_CLEAR, word)), bare
        else:
            plain_stems.add(bare)
    groups = defaultdict(list)
    for image, (word, is_clear, bare) in marked.items():
        has_image = bare in plain_stems
        is_volume = ".nii" in image.name.lower()  # case_seg.nii goes with case_flair.nii
        if has_image or is_clear or is_volume:
            # A folder called mask may be a class, beside no_mask.
            groups[word, is_clear and has_image and word != "mask/"].append(image)
    return {
        image
        for (_, is_certain), group in groups.items()
        if is_certain or (plain_stems and all(map(_is_flat, group[:_SAMPLES])))
        for image in group
    }


def _folder_marker(folder: str) -> str | None:
    found = _FOLDER_MARKER.search(" ".join(words_of(folder)))
    return found[1] if found else None


def _is_flat(image: Entry) -> bool:
    try:
        frames = image.read().frames
    except UnreadableError:
        return False
    return bool((frames[:, 1:] == frames[:, :-1]).all(-1).mean() > _FLAT_SHARE)
