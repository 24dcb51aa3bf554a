"""`fewsight` with no subcommand: the page."""

from pathlib import Path
from typing import Annotated

from typer import Context, Option

from core.errors import InputError
from demo.commands.options import Device, Weights, Words


def serve(
    context: Context,
    port: Annotated[int | None, Option(help="By default, the first free one from 7860.")] = None,
    host: Annotated[
        str, Option(help="Beyond this computer, --logins or --public-demo is required.")
    ] = "127.0.0.1",
    logins: Annotated[
        Path | None, Option(help="A text file with a name:password on each line.")
    ] = None,
    public_demo: Annotated[bool, Option(help="Anyone may visit, and nothing is kept.")] = False,
    workspace: Annotated[
        Path | None, Option(help="Where projects are kept.", envvar="FEWSIGHT_WORKSPACE")
    ] = None,
    examples: Annotated[
        list[Path] | None, Option(help="Offer this folder of classes as a demo set. Repeatable.")
    ] = None,
    model: Annotated[
        list[str] | None, Option(help="Offer this checkpoint or backbone too. Repeatable.")
    ] = None,
    words: Words = None,
    browser: Annotated[bool, Option(help="Open the page in your browser.")] = True,
    device: Device = "auto",
    weights: Weights = None,
) -> None:
    """Classify images from a few examples. With no command, this opens the page.

    For research and teaching. Not a medical device.
    """
    if command := context.invoked_subcommand:
        sources = (context.get_parameter_source(name) for name in context.params)
        if any(source and source.name == "COMMANDLINE" for source in sources):
            raise InputError(f"Options go after the command: fewsight {command} ... --option.")
        return
    from demo.options import ServerOptions
    from demo.server.launch import run

    options = ServerOptions(
        host=host,
        port=port,
        logins=logins,
        public_demo=public_demo,
        workspace=workspace,
        example_folders=tuple(examples or ()),
        extra_models=tuple(model or ()),
        words=words,
        device=device,
    )
    if public_demo and model:
        _load_now(model, device)
    run(options, open_browser=browser)


def _load_now(models: list[str], device: str) -> None:
    """Before any stranger arrives, so that none can start a download."""
    from core.devices import choose_device
    from core.registry import load_encoder

    for model in models:
        load_encoder(model, choose_device(device))
