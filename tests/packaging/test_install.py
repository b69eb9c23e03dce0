"""demac works when it is installed outside its checkout, and has nothing in its cache."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def call(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, timeout=1500, **options).stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    call(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


def test_wheel_holds_every_file_of_every_package(wheel):
    packages = [path.parent for path in ROOT.glob("*/demac*/__init__.py")]
    files = [(package, path) for package in packages for path in package.rglob("*") if path.is_file()]
    expected = {str(path.relative_to(package.parent)) for package, path in files if path.suffix != ".pyc"}

    assert "demac_firmware/image.ld" in expected
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == expected


@pytest.mark.slow
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_fresh_install_runs_on_the_simulator(origin, wheel, tmp_path):
    home = tmp_path / "a new usér"
    call(sys.executable, "-m", "venv", home / "venv")
    call(
        home / "venv/bin/python",
        "-m",
        "pip",
        "install",
        "--quiet",
        wheel if origin == "wheel" else f"git+{ROOT.as_uri()}",
    )
    shutil.copy(ROOT / "examples" / "fib.c", home)

    command = [home / "venv/bin/demac", "run", "fib.c", "n=20", "--on", "sim", "--json"]
    run = json.loads(call(*command, cwd=home, env=os.environ | {"XDG_CACHE_HOME": str(home / "cache")}))

    assert (run["outputs"], run["stats"]["tps"]) == ({"result": 6765}, 21891)
