import struct
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import numpy as np
import pytest
import tifffile

from core import read_image
from core.data import reading
from core.data.decoded import ReadOptions
from core.data.memory import MemoryBudget
from core.errors import UnreadableError
from core.interruption import Interrupted, interruptible
from tests.data.scans import decode, ramp
from tests.data.test_reading import write_clip
from tests.pictures import dicom, gradient, noise, save


def would_wait(budget, amount):
    """Whether another thread would have to wait for so much."""

    def attempt():
        try:
            with interruptible(lambda: True), budget.reserve(amount):
                return False
        except Interrupted:
            return True

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(attempt).result()


@pytest.fixture
def budget(monkeypatch):
    monkeypatch.setattr(reading, "DECODING_BUDGET", MemoryBudget(10**7))
    return reading.DECODING_BUDGET


def test_a_file_holds_its_share_until_the_caller_leaves(tmp_path, budget):
    with reading.decoding(save(gradient(), tmp_path / "a"), ReadOptions()):
        assert would_wait(budget, 10**7) and not would_wait(budget, 10**6)
    assert not would_wait(budget, 10**7)


def test_no_share_is_kept_by_a_failure_or_between_slices(tmp_path, budget):
    (tmp_path / "a").write_bytes(save(noise(0), tmp_path / "a").read_bytes()[:999])
    with pytest.raises(UnreadableError):
        decode(tmp_path / "a")
    tifffile.imwrite(tmp_path / "b", np.stack([ramp(999)] * 2))
    for _ in reading.read_slices(tmp_path / "b", ReadOptions()):
        assert not would_wait(budget, 10**7)


def test_a_callers_own_error_is_not_blamed_on_the_file(tmp_path):
    with pytest.raises(KeyError), reading.decoding(save(noise(0), tmp_path / "a"), ReadOptions()):
        raise KeyError


def test_a_large_file_is_not_overtaken_and_no_thread_waits_for_itself(budget):
    waiting = threading.Event()

    def large():
        with interruptible(waiting.set), budget.reserve(10**7):
            return True

    with ThreadPoolExecutor(1) as pool:
        with budget.reserve(1):
            result = pool.submit(large)
            waiting.wait()
            assert would_wait(budget, 1)
            with budget.reserve(10**7):
                pass
        assert result.result()


def test_a_file_too_large_for_memory_is_refused_from_its_header(tmp_path):
    path = dicom(tmp_path / "a", gradient().astype("u2"), "YBR_FULL", Rows=10**4, Columns=10**4)
    with pytest.raises(UnreadableError, match="MB of memory to read it is over the limit"):
        decode(path)


def test_a_small_gif_of_many_large_frames_is_refused(tmp_path):
    start = b"GIF89a" + struct.pack("<HH", 5000, 5000) + b"\x80\0\0\0\0\0\xff\xff\xff"
    one_pixel = b",\0\0\0\0\1\0\1\0\0\2\2L\1\0"
    (tmp_path / "a").write_bytes(start + 100 * one_pixel + b";")
    with pytest.raises(UnreadableError, match="pixels in all frames is over the limit"):
        decode(tmp_path / "a")


@pytest.mark.parametrize("name", ["a.dcm", "a.tif", "a.gif", "a.mp4"])
def test_stop_reaches_into_a_file(tmp_path, name, budget):
    write_clip(tmp_path / name, np.stack([noise(n) for n in range(22)]))
    checks = count()
    with pytest.raises(Interrupted), interruptible(lambda: next(checks) > 12):
        decode(tmp_path / name)
    assert not would_wait(budget, 10**7)


def test_bands_change_no_pixel(tmp_path, monkeypatch):
    tifffile.imwrite(tmp_path / "a", ramp(4095).T)
    paths = [
        tmp_path / "a",
        save(np.dstack([noise(0), noise(1)[..., 0]]), tmp_path / "b"),
        save(gradient(), tmp_path / "c", format="GIF", transparency=3),
        dicom(tmp_path / "d", ramp(4095).T, WindowCenter=900, WindowWidth=700),
    ]
    whole = list(map(read_image, paths))
    monkeypatch.setattr("core.data.bands._BAND_PIXELS", 333)
    assert all(map(np.array_equal, map(read_image, paths), whole, strict=True))


def test_slices_stream_in_flat_memory(tmp_path, monkeypatch):
    monkeypatch.setattr("core.data.source._CACHE_BYTES", 0)
    stack = np.tile(ramp(999), (200, 3, 3))
    tifffile.imwrite(tmp_path / "a", stack)
    decode(tmp_path / "a")  # so that imports aren't counted
    tracemalloc.start()
    try:
        assert sum(1 for _ in reading.read_slices(tmp_path / "a", ReadOptions())) == 200
        assert tracemalloc.get_traced_memory()[1] < stack.nbytes
    finally:
        tracemalloc.stop()
