"""The `fewsight` command."""

import gc
import io
import sys

import typer

from core.errors import FewsightError
from demo.commands.classify import classify
from demo.commands.count import count
from demo.commands.doctor import doctor
from demo.commands.evaluate import evaluate
from demo.commands.serve import serve
from demo.commands.terminal import console
from demo.commands.train import train

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
app.callback(invoke_without_command=True)(serve)
for command in (classify, count, evaluate, train, doctor):
    app.command()(command)


def main() -> None:
    gc.set_threshold(100_000)  # collecting as often as usual adds a second to the imports
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows gives a file or a pipe its local code page, which lacks most alphabets.
            stream.reconfigure(
                encoding=None if stream.isatty() else "utf-8", errors="backslashreplace"
            )
    try:
        app(prog_name="fewsight")
    except FewsightError as error:
        console.print(str(error), style="red")
        sys.exit(1)
    finally:
        # Leaving would walk all of torch's objects, which takes half a second. But Triton, which
        # timm and training import, prints a page about any of its own that are not collected.
        if "triton" not in sys.modules:
            gc.freeze()
