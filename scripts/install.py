"""Installs Fewsight's requirements into .venv: `python -m scripts.install`. Safe to run again.

It starts under whatever Python there is, such as Apple's 3.9, and looks for one that suits.
"""

from __future__ import annotations

import os
import re
import subprocess
import sys
from pathlib import Path

from demo.commands.torch_builds import DEFAULT, index_of, nvidia_card, suited_build

ROOT = Path(__file__).parents[1]
PYTHON = (ROOT / ".python-version").read_text("utf-8").strip()  # onnxruntime has no later build

_VERSION = "import sys; print('%d.%d' % sys.version_info[:2])"


def install(venv: Path, requirements: Path) -> None:
    python = str(venv / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))
    if version_of([python], "import pip") != PYTHON:
        # Whatever is there was left by a failed attempt, or by a Python that is gone or too old.
        subprocess.run([*suited_python(), "-m", "venv", "--clear", venv], check=True)
    pip = [python, "-m", "pip", "install"]
    build = os.environ.get("FEWSIGHT_TORCH") or suited_build(sys.platform, nvidia_card())
    if build != DEFAULT:
        wanted = re.findall(
            r"^torch(?:vision)?\b\S*", requirements.read_text("utf-8"), re.MULTILINE
        )
        # Their own requirements come from the usual index, with the rest.
        options = ["--no-deps", "--retries=1", "--timeout=10", "--index-url", index_of(build)]
        if subprocess.run([*pip, *options, *wanted]).returncode:
            print(
                f"PyTorch's {build} build can't be had from {index_of(build)}, so its default "
                "build is installed. `app.py doctor` says whether that suits this computer.",
                flush=True,
            )
    subprocess.run([*pip, "-r", requirements], check=True)


def suited_python() -> list[str]:
    named = ["py", f"-{PYTHON}"] if os.name == "nt" else [f"python{PYTHON}"]
    for command in ([sys.executable], named):
        if version_of(command) == PYTHON:
            return command
    sys.exit(
        f"Fewsight needs Python {PYTHON}, and this is {version_of([sys.executable])}. Install "
        f"Python {PYTHON} beside it, from https://www.python.org/downloads/, and run this again."
    )


def version_of(python: list[str], first: str = "") -> str | None:
    """None if it doesn't run, or the statement `first` fails."""
    try:
        done = subprocess.run([*python, "-c", f"{first}\n{_VERSION}"], capture_output=True)
    except OSError:
        return None
    return None if done.returncode else done.stdout.decode().strip()


if __name__ == "__main__":
    try:
        install(ROOT / ".venv", ROOT / "requirements.txt")
    except subprocess.CalledProcessError:
        sys.exit("The install failed, for the reason above. Put that right, and run this again.")
