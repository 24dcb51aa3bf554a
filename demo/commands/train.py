"""`fewsight train`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from demo.commands.options import Column, Device, Encoding, Level, Table, Weights
from demo.commands.terminal import console, progress_bars, report_note, report_skipped

_RESIDUAL = "Residual prediction"


def train(
    method: Annotated[str, Argument(help="residual or three-stream.")],
    data: Annotated[Path, Argument(help="A folder or ZIP of class folders.")],
    out: Annotated[Path, Option(help="The checkpoint to write, such as mine.safetensors.")],
    validation: Annotated[
        Path | None, Option(help="Other classes, for episodes after each epoch.")
    ] = None,
    architecture: Annotated[
        str, Option(help="resnet10, resnet12, resnet50 or wrn28-10.")
    ] = "resnet10",
    width: Annotated[int, Option(help="64 is the papers'; 32 is half as wide.")] = 64,
    size: Annotated[int, Option(help="Side of the images, in pixels.")] = 84,
    crop: Annotated[int | None, Option(help="Side of the training crops, if smaller.")] = None,
    clips: Annotated[
        bool | None,
        Option(help="Train on 8 frames with a temporal layer. By default, if DATA holds clips."),
    ] = None,
    epochs: int = 25,
    batch_size: Annotated[int, Option(help="Over all processes.")] = 256,
    optimiser: Annotated[
        Literal["sgd", "muon"], Option(help="muon learns far more from a short run.")
    ] = "sgd",
    learning_rate: Annotated[
        float | None, Option(help="The peak. By default 0.2 for sgd and 0.012 for muon.")
    ] = None,
    seed: Annotated[int, Option(min=0)] = 0,
    flip: Annotated[bool, Option(help="Turn off if left and right matter.")] = True,
    per_class: Annotated[int, Option(help="Most images per class; 0 takes all.")] = 0,
    absolute: Annotated[
        bool, Option(help="Absolute classifier weights.", rich_help_panel=_RESIDUAL)
    ] = True,
    recon_weight: Annotated[
        float, Option(help="λ1; 0 turns reconstruction off.", rich_help_panel=_RESIDUAL)
    ] = 0.1,
    mid_weight: Annotated[
        float, Option(help="λ2; 0 turns prediction off.", rich_help_panel=_RESIDUAL)
    ] = 2.0,
    ease_in: Annotated[
        bool, Option(help="Raise λ1 and λ2 from 0 over the run.", rich_help_panel=_RESIDUAL)
    ] = False,
    splits: Annotated[int, Option(help="S.", rich_help_panel=_RESIDUAL)] = 4,
    neighbours: Annotated[int, Option(help="m.", rich_help_panel=_RESIDUAL)] = 4,
    sgm_weight: Annotated[
        float, Option(help="Squared-gradient-magnitude loss, for three-stream; try 0.02.")
    ] = 0.0,
    level: Level = None,
    table: Table = None,
    column: Column = None,
    encoding: Encoding = None,
    device: Device = "auto",
    weights: Weights = None,
) -> None:
    """Train one of the papers' models on your own base classes. Run it again to resume."""
    from core.data.decoded import CLIP_FRAMES
    from core.encoders.training_settings import LEARNING_RATES, TrainingSettings
    from core.errors import InputError
    from core.training import loop
    from core.training.dataset import holds_clips

    if out.exists():
        raise InputError(f"{out} exists already. Choose another --out, or delete it.")
    layout = {"level": level, "table": table, "column": column, "encoding": encoding}
    settings = TrainingSettings(
        method=method,
        architecture=architecture,
        width=width,
        size=size,
        crop=crop or size,
        frames=CLIP_FRAMES if (holds_clips(data, **layout) if clips is None else clips) else 1,
        epochs=epochs,
        batch_size=batch_size,
        optimiser=optimiser,
        learning_rate=LEARNING_RATES[optimiser] if learning_rate is None else learning_rate,
        seed=seed,
        flip=flip,
        per_class=per_class,
        absolute=absolute,
        recon_weight=recon_weight,
        mid_weight=mid_weight,
        ease_in=ease_in,
        splits=splits,
        neighbours=neighbours,
        sgm_weight=sgm_weight,
    )

    def show(record: dict[str, float]) -> None:
        console.print("  ".join(f"{name} {value:.4g}" for name, value in record.items()))

    with progress_bars() as advance:
        observer = loop.Observer(advance, show, report_skipped, report_note)
        loop.train(
            data,
            out,
            settings,
            validation=validation,
            layout=layout,
            device=device,
            observer=observer,
        )
