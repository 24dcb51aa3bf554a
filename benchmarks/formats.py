"""Awkward files against their references."""

import csv
import warnings
from pathlib import Path

import numpy as np

from benchmarks.common import table
from core import read_image


def run(data: Path) -> None:
    folder = data / "formats"
    with warnings.catch_warnings(action="ignore"):
        errors = {
            row["file"]: np.abs(
                read_image(folder / row["file"]).astype(int) - read_image(folder / row["reference"])
            ).mean()
            for row in csv.DictReader((folder / "manifest.csv").read_text("utf-8").splitlines())
        }
    worst = max(errors, key=errors.__getitem__)
    table(
        "Formats",
        ["Files", "Worst", "Its mean error, of 255"],
        [[len(errors), worst, errors[worst]]],
    )
