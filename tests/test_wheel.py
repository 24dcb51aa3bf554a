import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.pictures import CAT, CELLS

ROOT = Path(__file__).parents[1]


def test_a_wheel_is_whole_and_works_outside_the_checkout(tmp_path):
    source = shutil.copytree(
        ROOT,
        tmp_path / "source",
        ignore=shutil.ignore_patterns(".*", "runs", "build", "__pycache__"),
    )
    build = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--no-build-isolation"]
    subprocess.run([*build, source, "--wheel-dir", tmp_path], check=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    for folder, home in {
        "core": "",
        "demo": "",
        "assets": "core/shipped",
        "checkpoints": "core/shipped",
    }.items():
        for file in filter(Path.is_file, (source / folder).rglob("*")):
            assert (tmp_path / "site" / home / file.relative_to(source)).exists()
    command = [sys.executable, "-m", "demo", "classify", CELLS, CAT, "--model=residual"]
    output = subprocess.check_output(
        command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    )
    assert b"Unlike your examples" in output
