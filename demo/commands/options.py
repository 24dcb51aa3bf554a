"""Options that several commands share."""

import os
from pathlib import Path
from typing import Annotated

from typer import Option

from core.registry import HEADS, MODELS


def _use_weights(folder: Path | None) -> None:
    if folder:
        os.environ["FEWSIGHT_WEIGHTS"] = str(folder)


Device = Annotated[str, Option(help="auto, cpu, cuda, cuda:N or mps.")]
Model = Annotated[
    str | None, Option(help=f"{', '.join(MODELS)}, a checkpoint file or a timm name.")
]
Head = Annotated[str | None, Option(help=f"{', '.join(HEADS)}. Each model has its own default.")]
Feature = Annotated[
    str | None, Option(help="Parts of the descriptor, joined by +: distant, near, block3...")
]
Words = Annotated[
    str | None,
    Option(help="For the knowledge head: a word2vec or GloVe file, or a gensim-data name."),
]
Weights = Annotated[
    Path | None, Option(help="A folder of weights, in place of downloads.", callback=_use_weights)
]
PatientPattern = Annotated[
    str | None, Option(help=r"Finds the patient in a file's name, such as '^(C\d+)'.")
]
