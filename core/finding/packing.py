"""A locator as a saved classifier's file holds it: settings for its header, and tensors."""

from dataclasses import asdict
from typing import Any

import numpy as np
from torch import Tensor

from core.finding.cutoffs import Tally
from core.finding.detector import Cutoffs, Detector
from core.finding.locator import Locator


def packed(locator: Locator) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    header = asdict(locator)
    detectors = enumerate(header["detectors"])
    return header, {f"locator.{n}": own.pop("coefficients") for n, own in detectors}


def unpacked(header: dict[str, Any], tensors: dict[str, Tensor]) -> Locator:
    def detector(number: int, own: dict[str, Any]) -> Detector:
        rest = {name: value for name, value in own.items() if name != "cutoffs"}
        coefficients = tensors[f"locator.{number}"].numpy()
        return Detector(coefficients=coefficients, cutoffs=Cutoffs(**own["cutoffs"]), **rest)

    detectors = tuple(detector(*pair) for pair in enumerate(header["detectors"]))
    return Locator(header["fingerprint"], detectors, header["tally"] and Tally(**header["tally"]))
