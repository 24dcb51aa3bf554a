"""Options that several commands share."""

import os
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from core.encoders.weights import FOLDER_VARIABLE
from core.registry import HEADS, MODELS

_READING = "Reading your files"


def _use_weights(folder: Path | None) -> None:
    if folder:
        os.environ[FOLDER_VARIABLE] = str(folder)


def _trust(text: str, *names: str) -> Any:
    return Option(
        *names, help=text, rich_help_panel="When to withhold an answer", show_default=False
    )


def _reading(text: str) -> Any:
    return Option(help=text, rich_help_panel=_READING)


Device = Annotated[str, Option(help="auto, cpu, cuda, cuda:N or mps.")]
Models = Annotated[
    list[str] | None,
    Option(help=f"{', '.join(MODELS)}, a checkpoint file, a timm name or hf-hub:owner/name."),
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
    str | None, _reading(r"Finds the patient in a file's name, such as '^(C\d+)'.")
]
Level = Annotated[
    str | None, _reading("Which folders are the classes: 1 for the top, 2... or last.")
]
Table = Annotated[
    str | None, _reading("The table of labels: its name, book.xlsx:Sheet, all or none.")
]
Column = Annotated[str | None, _reading("The column of labels: its heading, or one-hot.")]
Encoding = Annotated[str | None, _reading("Of names that aren't Unicode, such as gbk or cp1251.")]
Pages = Annotated[
    str | None, _reading("What pages are where a file doesn't say: channels, slices or frames.")
]
Window = Annotated[
    str | None, _reading("For CT: brain, subdural, 'soft tissue', liver, lung or bone.")
]
SideMatters = Annotated[
    bool | None, _trust("Whether left and right, or up and down, tell the classes apart.")
]
AcceptShortcut = Annotated[
    bool, _trust("What marks a class at the picture's edge is real.", "--accept-shortcut")
]
MustNotMiss = Annotated[str | None, _trust("A class that no answer may rule out lightly.")]
Sensitivity = Annotated[float | None, _trust("To aim for with that class: 0.95 unless given.")]
