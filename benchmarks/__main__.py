"""`python -m benchmarks NAME DATA`, where DATA is laid out as docs/benchmarks.md describes."""

from importlib import import_module
from pathlib import Path

import typer

SUITES = (
    "accuracy",
    "speed",
    "trust",
    "batches",
    "cues",
    "stakes",
    "labelling",
    "counts",
    "study",
    "field_waits",
    "copies",
    "explanations",
    "waits",
    "scale",
    "formats",
    "volumes",
    "fields",
    "residual",
    "streams",
)


def main(name: str, data: Path) -> None:
    if name not in (*SUITES, "all"):
        raise typer.BadParameter(f"Choose all, or one of: {', '.join(SUITES)}.")
    for suite in SUITES if name == "all" else (name,):
        import_module(f"benchmarks.{suite}").run(data.resolve())


typer.run(main)
