"""The wheel holds all that the product reads, and works away from the checkout."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_wheel_is_whole_and_cleans_a_table(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        sources = (path for path in (ROOT / "graphmend").rglob("*.*") if path.suffix != ".pyc" and path.name[0] != ".")
        assert {path.relative_to(ROOT).as_posix() for path in sources} <= set(wheel.namelist())
    (tmp_path / "t.csv").write_text("code,size\n" + "a,1\nb,2\n" * 30 + "a,\n")
    command = [sys.executable, "-m", "graphmend", "clean", "t.csv", "--out", "out", "--engine", "rules"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path / "site")}, check=True)
    assert (tmp_path / "out/tables/t.csv").read_text().endswith("b,2\na,1\n")
