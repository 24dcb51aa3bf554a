"""The installer, with real pip and venv, and both indexes on loopback with empty packages."""

import ast
import os
import subprocess
import sys
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from demo.commands import torch_builds
from demo.commands.torch_builds import Card, nvidia_card, suited_build
from scripts import install
from tests.serving import free_port


def publish(index, name, version, needs=""):
    (index / name).mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(index / name / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        for file, text in {
            "METADATA": metadata + f"Requires-Dist: {needs}\n" * bool(needs),
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            "RECORD": "",
        }.items():
            wheel.writestr(f"{name}-{version}.dist-info/{file}", text)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Installs, and gives what is then installed."""
    for index, version in {"pypi": "2.1", "torch/cpu": "2.0+cpu"}.items():
        publish(tmp_path / index, "torch", version, "sympy")
        publish(tmp_path / index, "torchvision", version, "torch")
    publish(tmp_path / "pypi", "sympy", "1")
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    for name, value in {
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_INDEX_URL": f"http://127.0.0.1:{server.server_port}/pypi",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "PIP_NO_CACHE_DIR": "1",
        "FEWSIGHT_TORCH": "cpu",
        "no_proxy": "127.0.0.1",
    }.items():
        monkeypatch.setenv(name, value)

    def run(more="", torch_port=server.server_port):
        monkeypatch.setenv("FEWSIGHT_TORCH_INDEX", f"http://127.0.0.1:{torch_port}/torch")
        (tmp_path / "wanted.txt").write_text(f"torch>=2  # why\ntorchvision>=2\n{more}")
        install.install(tmp_path / "venv", tmp_path / "wanted.txt")
        found = {path.stem for path in (tmp_path / "venv").rglob("*.dist-info")}
        return {name for name in found if name.startswith(("torch", "sympy"))}

    yield run
    server.shutdown()


def test_a_failed_install_is_retried_and_keeps_the_build_that_suits(run, tmp_path):
    (tmp_path / "venv" / "bin").mkdir(parents=True)
    (tmp_path / "venv" / "bin" / "python").write_text("left by a Python that has gone")
    with pytest.raises(subprocess.CalledProcessError):
        run("unpublished")
    assert run(torch_port=free_port()) == {"torch-2.0+cpu", "torchvision-2.0+cpu", "sympy-1"}


def test_the_default_build_serves_where_pytorchs_index_is_out_of_reach(run, capsys):
    assert run(torch_port=free_port()) == {"torch-2.1", "torchvision-2.1", "sympy-1"}
    assert "its default build is installed" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("own", "others", "chosen"),
    [
        ("3.14", [], sys.executable),
        ("3.9", ["3.12", "3.14"], "3.14"),
        ("3.15", ["3.14"], "3.14"),
    ],
)
def test_the_python_that_suits_is_found(monkeypatch, own, others, chosen):
    def version_of(command):
        named = (version for version in others if command[-1].endswith(version))
        return own if command == [sys.executable] else next(named, None)

    monkeypatch.setattr(install, "version_of", version_of)
    assert install.suited_python()[-1].endswith(chosen)


def test_apples_python_can_read_the_installer_and_is_told_what_to_get(monkeypatch):
    for module in (install, torch_builds):
        ast.parse(Path(module.__file__).read_text("utf-8"), feature_version=(3, 9))
    monkeypatch.setattr(install, "version_of", lambda python: "3.9")
    with pytest.raises(SystemExit, match=r"this is 3\.9\. Install Python 3\.14"):
        install.suited_python()


@pytest.mark.parametrize(
    ("card", "linux", "windows"),
    [
        (None, "cpu", "default"),
        (Card(3.5, 470, "K40"), "cpu", "default"),
        (Card(6.1, 580, "GTX 1080"), "cu126", "cu126"),
        (Card(7.5, 580, "T4"), "default", "cu132"),
        (Card(8.6, 550, "RTX 3060"), "cu126", "cu126"),
        (Card(12.0, 575, "RTX 5070"), "default", "cu132"),
    ],
)
def test_the_build_follows_the_card_and_its_driver(card, linux, windows):
    assert (suited_build("linux", card), suited_build("win32", card)) == (linux, windows)
    assert suited_build("darwin", None) == "default"


@pytest.mark.parametrize(
    ("printed", "card"),
    [
        ("6.1, 580.95.05, GTX 1080\n12.0, 580.95.05, RTX 5070\n", Card(12.0, 580, "RTX 5070")),
        ("No devices were found\n", None),
        ("[N/A], 580.95.05, Unknown\n", None),
        ("", None),
    ],
)
def test_the_drivers_list_is_read(monkeypatch, printed, card):
    listed = subprocess.CompletedProcess([], 0, printed)
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: listed)
    assert nvidia_card() == card
