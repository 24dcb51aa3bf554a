import copy
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from core import FewShotClassifier, Region, read_sample
from core.devices import half_precision
from core.encoders import weights
from core.encoders.cache import MemoryStore
from core.encoders.pipeline import describe
from core.errors import ModelError
from tests.pictures import CAT, noise


@pytest.fixture
def encoder(classifier):
    """The default encoder, noting the size of each batch."""
    spy = copy.copy(classifier.encoder)
    spy.batches = []
    spy.describe = lambda clips: (
        spy.batches.append(len(clips)) or classifier.encoder.describe(clips)
    )
    return spy


def test_an_image_is_encoded_once_per_region(encoder):
    store = MemoryStore()
    for region in (Region(), Region(), Region((0, 0, 0.5, 0.5))):
        list(describe([noise(0), noise(1), noise(0)], encoder, store, 1, region))
    assert encoder.batches == [2, 2]


def test_running_out_of_memory_shrinks_the_batch(encoder):
    plain = encoder.describe

    def cramped(clips):
        if len(clips) > 2:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return plain(clips)

    encoder.describe = cramped
    assert len(list(describe(map(noise, range(7)), encoder, MemoryStore(), 1, Region()))) == 7
    assert sum(encoder.batches) == 7


def test_the_cache_is_bounded():
    store = MemoryStore(most_bytes=800)
    store.put_descriptors({str(n): np.zeros(50) for n in range(3)})
    assert [store.get_descriptor(key) is None for key in "012"] == [True, False, False]


@pytest.mark.parametrize("device", ["cpu", *["cuda"] * torch.cuda.is_available()])
def test_the_fast_path_agrees_with_float32(device, cells):
    fast = FewShotClassifier(device=device, store=MemoryStore())
    for image in (CAT, cells[0][0]):
        with torch.no_grad():
            exact = fast.encoder.trace(read_sample(image)).descriptor
        assert torch.cosine_similarity(fast.described([image])[0].descriptors[0], exact, 0) > 0.99


def test_offline_and_local_weights(tmp_path, monkeypatch, classifier):
    def offline(*_):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    assert weights.find_file("timm/vit_small_patch14_reg4_dinov2.lvd142m").exists()
    with pytest.raises(ModelError, match=r"Connect to the internet.*--weights"):
        weights.find_file("someone/net")
    monkeypatch.setenv("FEWSIGHT_WEIGHTS", str(tmp_path))
    with pytest.raises(ModelError, match="is missing"):
        weights.find_file("someone/net")
    (tmp_path / "net").mkdir()
    (tmp_path / "net" / "model.safetensors").touch()
    assert weights.find_file("someone/net") == tmp_path / "net" / "model.safetensors"


def test_half_precision_only_where_it_is_native(monkeypatch):
    for native, expected in [(True, torch.bfloat16), (False, None)]:
        monkeypatch.setattr(torch.cpu, "get_capabilities", lambda n=native: {"avx512_bf16": n})
        assert half_precision(torch.device("cpu")) == expected


def test_threads_that_want_one_image_together_encode_it_once(monkeypatch):
    classifier = FewShotClassifier(store=MemoryStore())
    encode, batches = classifier.encoder.describe, []

    def slowly(clips):
        batches.append(len(clips))
        time.sleep(0.2)
        return encode(clips)

    monkeypatch.setattr(classifier.encoder, "describe", slowly)
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(lambda _: classifier.described([CAT])[0].descriptors, range(4))
    assert batches == [1] and all(first.equal(other) for other in others)
