import cv2
import numpy as np
import pytest
import torch

from core import read_image
from core.encoders.saliency import shared_detector
from core.encoders.streams_net import visual_parts
from tests.pictures import CAT, TEXTURES

DISC = cv2.circle(np.zeros((192, 192), np.uint8), (110, 90), 55, 1, -1) > 0
GRAVEL = TEXTURES / "gravel" / "gravel-01.jpg"


@pytest.fixture
def detector():
    return shared_detector(torch.device("cpu"))


@pytest.mark.parametrize("backdrop", ["black", "gravel"])
def test_the_mask_follows_the_object(detector, backdrop):
    behind = read_image(GRAVEL) * (backdrop == "gravel")
    mask = detector.detect(np.where(DISC[..., None], read_image(CAT) | 8, behind)).mask
    assert (mask & DISC).sum() / (mask | DISC).sum() > 0.75


def test_even_texture_is_all_foreground(detector):
    found = detector.detect(read_image(GRAVEL))
    assert not found.found and found.mask.all()


def test_a_higher_threshold_keeps_less(detector):
    low, high = (detector.detect(read_image(CAT), t).mask.mean() for t in (0.2, 0.8))
    assert 0 < high < low


def test_wang_eq1():
    parts = visual_parts(torch.tensor([2.0, 3]), torch.tensor([1.0, 0]))
    assert [part.tolist() for part in parts] == [[2, 3], [2, 0], [0, 3]]
