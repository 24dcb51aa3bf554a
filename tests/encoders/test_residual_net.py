"""Zou et al.'s equations, against cases worked by hand."""

import math

import pytest
import torch
from torch import tensor
from torch.testing import assert_close

from core.encoders import residual_net as paper
from core.encoders.convnets import ARCHITECTURES, ConvNet
from core.encoders.training_settings import TrainingSettings
from core.stages.heads.prototypes import PrototypeHead
from core.stages.support import SupportSet
from core.training.objectives import prediction_loss, reconstruction_loss, residual_losses


def test_eq1_takes_the_cosine_to_each_class_mean():
    rows = tensor([[6.0, 0], [0, 8], [0, 1]])[:, None]
    support = SupportSet(rows, tensor([0, 0, 1]), ("a", "b"), torch.arange(3), (2,))
    assert_close(PrototypeHead().fit(support, None)(tensor([[1.0, 0]])), tensor([[0.6, 0]]))


def test_eq2_scales_cosines_to_absolute_weights():
    assert_close(
        paper.cosine_logits(tensor([[3.0, 4]]), tensor([[2.0, 0], [0, 5]])), tensor([[9.6, 12.8]])
    )
    assert (paper.ResidualNet(TrainingSettings("residual", width=4), 3).prototypes >= 0).all()
    assert (
        paper.ResidualNet(TrainingSettings("residual", width=4, absolute=False), 3).prototypes < 0
    ).any()


def test_eq3_picks_for_each_split_among_the_other_classes():
    prototypes = tensor([[1.0, 0, 0, 1], [3, 0, 1, 0], [0, 1, 0, 4]])
    feature = tensor([[1.0, 0, 0, 1]])
    nearest = paper.nearest_prototypes(feature, prototypes, splits=2, count=1, own=tensor([0]))
    rebuilt = paper.reconstruct(prototypes, nearest)
    assert_close(rebuilt, tensor([[0.6, 0, 0, 0.8]]))
    assert float(reconstruction_loss(feature, rebuilt)) == pytest.approx(
        2 - 1.4 * math.sqrt(2), abs=1e-6
    )


def test_the_residual_is_orthogonal():
    assert_close(
        paper.orthogonal_residual(tensor([[4.0, 3]]), tensor([[1.0, 0]])), tensor([[0, 0.75]])
    )


def inverse_softplus(value):
    return math.log(math.expm1(value))


def test_eq5_to_8_weigh_directions_and_lengths_apart():
    predictor = paper.ResidualPredictor([1, 1], 2).requires_grad_(False)
    layers = [([2.0, 0], 1.0, 3, 1), ([0, 5.0], 2.0, 4, 3)]
    for to_direction, to_scalars, (direction, length, weight, length_weight) in zip(
        predictor.directions, predictor.scalars, layers, strict=True
    ):
        to_direction.weight[:], to_direction.bias[:] = tensor(direction)[:, None], 0
        to_scalars.weight[:] = tensor([[length], [0], [0]])
        to_scalars.bias[:] = tensor([0, inverse_softplus(weight), inverse_softplus(length_weight)])
    predicted = predictor([tensor([[1.0]]), tensor([[1.0]])])
    assert_close(predicted.weights, tensor([[3 / 7, 4 / 7]]))
    assert_close(predicted.direction, tensor([[0.6, 0.8]]))
    assert_close(predicted.length, tensor([0.25 * 1 + 0.75 * 2]))


PREDICTED = paper.PredictedResidual(tensor([[1.0, 0]]), tensor([0.5]), tensor([[1.0]]))


def test_eq4_and_9():
    assert float(prediction_loss(PREDICTED, tensor([[0, 2.0]]))) == pytest.approx(2 + 1.5**2)


def test_eq10_and_each_term_can_be_switched_off():
    pixels, labels = torch.rand(4, 3, 32, 32), tensor([0, 1, 2, 0])
    for recon, mid in [(0.3, 2.0), (0, 0)]:
        network = paper.ResidualNet(
            TrainingSettings("residual", width=4, recon_weight=recon, mid_weight=mid), 3
        )
        loss = residual_losses(network, pixels, labels)
        assert_close(
            loss["total"], loss["classification"] + recon * loss["recon"] + mid * loss["mid"]
        )


@pytest.mark.parametrize(("ease_in", "share"), [(False, 1), (True, 0.5)])
def test_halfway_through_a_run_eased_terms_weigh_half(ease_in, share):
    network = paper.ResidualNet(TrainingSettings("residual", width=4, ease_in=ease_in), 3)
    loss = residual_losses(network, torch.rand(4, 3, 32, 32), tensor([0, 1, 2, 0]), done=0.5)
    extra = 0.1 * loss["recon"] + 2 * loss["mid"]
    assert_close(loss["total"], loss["classification"] + share * extra)


def test_eq11():
    feature = paper.distant_feature([tensor([[3.0, 4]]), tensor([[9.0]])], tensor([[0.25, 0.75]]))
    assert_close(feature, tensor([[0.15, 0.2, 0.75]]))


def test_eq12():
    assert_close(paper.near_feature(tensor([[0, 1.0]]), PREDICTED), tensor([[0.5, 1]]))


@pytest.mark.parametrize(
    ("name", "convolutions", "width"),
    [("resnet10", 9, 512), ("resnet12", 12, 512), ("resnet50", 49, 2048), ("wrn28-10", 25, 640)],
)
def test_architectures(name, convolutions, width):
    assert name in ARCHITECTURES
    network = ConvNet(name, 64)
    main = [
        n
        for n, m in network.named_modules()
        if isinstance(m, torch.nn.Conv2d) and "shortcut" not in n
    ]
    features = network.pool(network(torch.rand(2, 3, 32, 32)))[-1]
    assert (len(main), features.shape) == (convolutions, (2, width))
    assert (features >= 0).all()
