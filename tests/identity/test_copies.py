import io
from itertools import combinations

import cv2
import numpy as np
import pytest
from PIL import Image
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from core.identity.copies import SIGNATURE_BYTES, CopyIndex, find_copies, signature_of
from tests.pictures import CELLS, gradient, noise


def signatures(stills):
    return np.array([signature_of(still[None]) for still in stills])


def same(first, second):
    """For two stills or two clips."""
    pair = [signature_of(np.reshape(one, (-1, *np.shape(one)[-3:]))) for one in (first, second)]
    return find_copies(np.array(pair)) == [(0, 1)]


def resaved(pixels, kind="JPEG", quality=50):
    Image.fromarray(pixels).save(file := io.BytesIO(), kind, quality=quality)
    return np.asarray(Image.open(file))


def scaled(pixels, scale, method=cv2.INTER_AREA):
    size = round(pixels.shape[1] * scale), round(pixels.shape[0] * scale)
    return cv2.resize(pixels, size, interpolation=method)


def disc(colour, x=48):
    return cv2.circle(np.full((96, 96, 3), 255, np.uint8), (x, 48), 10, colour, -1)


@pytest.fixture(scope="module")
def examples():
    files = sorted(CELLS.parent.glob("*/*/*"))
    return [np.asarray(Image.open(file).convert("RGB")) for file in files]


CHANGES = {
    "jpeg": resaved,
    "webp": lambda pixels: resaved(pixels, "WEBP"),
    "doubled": lambda pixels: scaled(pixels, 2, cv2.INTER_CUBIC),
    "nearest": lambda pixels: scaled(pixels, 0.5, cv2.INTER_NEAREST),
    "aliased jpeg": lambda pixels: resaved(scaled(pixels, 0.4, cv2.INTER_LINEAR)),
    "there and back": lambda pixels: scaled(scaled(pixels, 0.5), 2, cv2.INTER_LINEAR),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_copy_is_matched_to_its_original_and_no_other(examples, change):
    index = CopyIndex(signatures(examples))
    found = [index.copies_of(copy) for copy in signatures(map(CHANGES[change], examples))]
    assert all(rows in ([row], []) for row, rows in enumerate(found))
    assert found.count([]) <= 0.03 * len(examples)


def test_a_copy_may_be_squashed_to_a_square(examples):
    for wide in (example[:100] for example in examples[::8]):
        assert same(wide, resaved(cv2.resize(wide, (224, 224))))


def test_distinct_images_are_not_linked(examples):
    assert len(examples) > 90
    assert find_copies(signatures([*examples, *map(noise, range(200))])) == []
    assert find_copies(signatures(scaled(example, 28 / 192) for example in examples)) == []


@pytest.mark.parametrize("turn", [np.fliplr, np.flipud, np.rot90])
def test_mirrored_and_turned_images_are_not_copies(examples, turn):
    assert not any(same(image, turn(image)) for image in [gradient(), *examples[::4]])


def test_colour_tells_images_apart():
    colours = [(0, 0, 0), (10, 10, 10), (128, 128, 128), (200, 0, 0), (0, 102, 0), (0, 0, 200)]
    flats = [np.full((64, 64, 3), colour, np.uint8) for colour in colours]
    assert find_copies(signatures([*flats, *map(disc, colours[1:])])) == []
    assert all(same(flat, resaved(flat)) for flat in flats)


def test_every_frame_of_a_clip_counts_in_order(examples):
    clip = [cv2.circle(examples[-1].copy(), (x, 90), 9, (0, 0, 0), -1) for x in range(40, 120, 10)]
    assert same(clip, [resaved(scaled(frame, 0.6)) for frame in clip])
    assert not same(clip, clip[::-1])
    assert not same(clip, [*clip[:5], examples[-1], *clip[6:]])
    assert not same(clip[0], [clip[0]] * 2)


@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 1, 900), (2, 700, 3), (8, 5, 5), (1, 1024, 1024)])
def test_identical_pixels_are_copies_at_any_size(shape):
    frames = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    signature = signature_of(frames)
    assert (signature.dtype, signature.shape) == (np.uint8, (SIGNATURE_BYTES,))
    assert same(frames, np.asfortranarray(frames))


def test_find_copies_and_the_index_agree(examples):
    tiny = [scaled(example, 0.15) for example in examples]  # many pairs near the limit
    rows = signatures([*examples, *tiny, *map(resaved, tiny)])
    index = CopyIndex(rows)
    looked_up = {(i, j) for i, row in enumerate(rows) for j in index.copies_of(row)}
    assert looked_up == {(j, i) for i, j in looked_up}
    assert find_copies(rows) == sorted((i, j) for i, j in looked_up if i < j)


def test_a_small_clique_gives_every_pair(examples):
    copies = [resaved(examples[0], quality=quality) for quality in range(70, 95)]
    rows = signatures([examples[0]] * 25 + copies)
    assert find_copies(rows) == list(combinations(range(50), 2))


def test_a_huge_clique_is_connected_by_few_pairs():
    blanks = signatures(np.full((8, 8, 3), level, np.uint8) for level in (0, 255))
    pairs = np.array(find_copies(np.tile(blanks, (2000, 1))))
    links = coo_array((np.ones(len(pairs)), pairs.T), (4000, 4000))
    assert connected_components(links, directed=False)[1].tolist() == [0, 1] * 2000
    assert len(pairs) < 8000


def test_no_images_hold_no_copies():
    nothing = np.empty((0, SIGNATURE_BYTES), np.uint8)
    assert find_copies(nothing) == []
    assert CopyIndex(nothing).copies_of(signature_of(gradient()[None])) == []


def test_saved_signatures_still_match():
    """If this fails, raise SIGNATURE_VERSION: signatures live in classifier files and caches."""
    saved = np.frombuffer(bytes.fromhex("47ddc51dffee16672944947c043a0a88"), np.uint8)
    assert np.bitwise_count(signature_of(gradient()[None])[:16] ^ saved).sum() <= 1
