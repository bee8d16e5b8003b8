"""The package as users get it, outside the checkout, with no extras."""

import json
import shutil
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

from footage import require

pytestmark = [pytest.mark.slow, pytest.mark.network]

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """An sdist, a wheel built from it, and a new environment."""
    folder = tmp_path_factory.mktemp("packaging")
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, ROOT], check=True, capture_output=True)
    venv.create(folder / "environment", with_pip=True)
    return folder


def test_the_wheel_holds_presets_templates_and_types(folder):
    source = ROOT / "pipeline"
    wanted = {
        path.relative_to(source).as_posix()
        for kind in ("py", "yaml", "html", "typed", "js", "css", "svg", "ts")
        for path in source.rglob(f"*.{kind}")
    }
    assert "slowsight/py.typed" in wanted
    assert {
        name for name in zipfile.ZipFile(next(folder.glob("*.whl"))).namelist() if "dist-info" not in name
    } == wanted
    assert next(folder.glob("*.tar.gz")).stat().st_size < 2e6


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_main_job_from_an_installed_package(origin, folder, videos, tmp_path):
    require(shutil.which("git") and (ROOT / ".git").exists(), "needs a git checkout")
    programs = folder / "environment" / "bin"
    target = next(folder.glob("*.whl")) if origin == "wheel" else f"git+{ROOT.as_uri()}"
    subprocess.run([programs / "pip", "uninstall", "--quiet", "--yes", "slowsight"], check=True)
    subprocess.run(
        [programs / "pip", "install", "--quiet", "--constraint", ROOT / "constraints.txt", target], check=True
    )

    (tmp_path / "home").mkdir()

    def run(*arguments):
        line = [programs / "slowsight", *arguments, "--store", "lab", "--json"]
        return json.loads(subprocess.check_output(line, cwd=tmp_path, env={"HOME": str(tmp_path / "home")}))

    assert Path(run("run", videos)["report"]).stat().st_size > 10_000
    assert run("search", "clip1.mkv#7")[0]["frame"] == 7
    assert run("segments")["segments"]
    assert run("export", "all.parquet")["files"]
