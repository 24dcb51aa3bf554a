import bz2
import gzip
import math
import struct
import sys

import pytest
import torch
from timm.data import ImageNetInfo
from torch import tensor

from core.encoders.checkpoints import BaseSet
from core.errors import ModelError
from core.stages.heads.knowledge import (
    KnowledgeHead,
    KnowledgeSettings,
    imbalance_loss,
    semantic_loss,
)
from core.stages.heads.word_files import load_vectors
from core.stages.heads.words import DEFAULT_VECTORS, WordVectors
from core.stages.learner import Learner
from core.training.objectives import squared_gradient_magnitude


def test_eq3_and_4_count_only_similar_base_classes():
    similarity = tensor([[0.9, 0.1], [torch.nan, torch.nan]])
    assert float(semantic_loss(torch.zeros(2, 2), similarity, 0.5)) == pytest.approx(
        math.log(2) / 2
    )


def test_eq5_is_divided_by_the_base_samples():
    loss = imbalance_loss(tensor([[1.0, 0], [-1, 0]]), tensor([[3.0, 4]]), beta=0.2)
    assert float(loss) == pytest.approx((0.8 + 0) / 2)


def test_squared_gradient_magnitude():
    assert (
        float(squared_gradient_magnitude(torch.zeros(1, 2), tensor([0]), tensor([[3.0, 4]])))
        == 12.5
    )


def test_a_soft_label_raises_the_score_of_the_like_named_base_class(clusters):
    examples = clusters([30, 30, 2], names=["cat", "truck", "kitten"])

    def kinship(weight):
        head = KnowledgeHead(settings=KnowledgeSettings(semantic_weight=weight))
        assert list(head.name_links("kitten", examples, None).similarities) == ["cat", "truck"]
        cat, truck, _ = Learner(head).fit(examples)(examples.originals[-1:])[0]
        return cat - truck

    assert kinship(1) > kinship(0)


def test_stored_classes_are_given_only_on_request(clusters):
    base = clusters([4, 4, 4, 4]).take(torch.arange(8, 16))
    learner = Learner(KnowledgeHead(), BaseSet(["x", "y"], base.originals, base.labels - 2))
    scorer = learner.fit(clusters([2, 2]))
    assert scorer(base.originals).shape == (8, 2)
    assert scorer.with_base(base.originals).argmax(1).equal(base.labels)


def test_names():
    words = WordVectors()
    for spelling in ("Golden_Retriever", "goldenRetriever", "01 GOLDEN retriever", "n02099601"):
        assert words.similarities([spelling], ["golden retriever"]).item() == pytest.approx(1)
    assert all(words.vector(name) is None for name in ("class A", "Group 2", "xqzzy", "🙂"))
    near, far = words.similarities(["lymphocyte"], ["monocyte", "bicycle"])[0]
    assert near > far + 0.3


def test_the_default_vectors_cover_imagenet_and_medicine():
    medical = [
        "pneumonia",
        "melanoma",
        "benign",
        "stroma",
        "basophil",
        "covid",
        "glaucoma",
        "polyp",
    ]
    words = WordVectors()
    missing = [
        name for name in (*ImageNetInfo().label_names(), *medical) if words.vector(name) is None
    ]
    assert missing == ["n04296562"]  # "stage", as in "stage 2", says nothing about looks


LINES = b"cat 1 0\ndog 3 4\nhot dog 0 1\ncat 0 1\n"
ROWS = [b"cat " + struct.pack("<2f", 1, 0), b"dog " + struct.pack("<2f", 3, 4)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("glove.txt", LINES),
        ("windows.txt", LINES.replace(b"\n", b" \r\n") + b"\r\n"),
        ("w2v.txt.gz", gzip.compress(b"4 2\n" + LINES, mtime=0)),
        ("gensim.bin", b"2 2\n" + b"".join(ROWS)),
        ("google.bin.bz2", bz2.compress(b"2 2\n" + b"\n".join(ROWS) + b"\n")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_glove_and_word2vec_files(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    alike = WordVectors(tmp_path / name).similarities(["Cat", "dog cat"], ["dogs"])
    assert alike.ravel() == pytest.approx([0.6, 0.8**0.5])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("missing.bin", None),
        ("empty.txt", b""),
        ("prose.txt", b"not a list of vectors"),
        ("short.txt", b"cat 1 0\ndog 3"),
        ("fewer.bin", b"3 2\n" + b"".join(ROWS)),
        ("short.bin", b"2 2\n" + b"".join(ROWS)[:-4]),
    ],
)
def test_a_file_that_holds_no_whole_vectors_is_refused(tmp_path, name, content):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(ModelError, match=f"No word vectors could be loaded from .*{name}"):
        WordVectors(tmp_path / name).vector("cat")


def test_a_gensim_data_name_says_that_it_needs_gensim(monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim.downloader", None)
    with pytest.raises(ModelError, match="a name needs gensim"):
        WordVectors("glove-absent-2").vector("cat")


def test_gensim_gives_the_vectors_that_we_read(monkeypatch):
    models = pytest.importorskip("gensim.models")
    theirs = models.KeyedVectors.load_word2vec_format(DEFAULT_VECTORS, binary=True)
    monkeypatch.setattr("gensim.downloader.load", {"wordnet-96": theirs}.get)
    ours, named = load_vectors(str(DEFAULT_VECTORS)), load_vectors("wordnet-96")
    assert list(ours) == list(named) and all((ours[word] == named[word]).all() for word in ours)
