"""The package as users get it, outside the checkout."""

import json
import shutil
import subprocess
import sys
import venv
import zipfile
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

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
def test_the_main_job_and_the_explorer_from_an_installed_package(origin, folder, videos, tmp_path):
    require(shutil.which("git") and (ROOT / ".git").exists(), "needs a git checkout")
    programs, place = folder / "environment" / "bin", {"cwd": tmp_path, "env": {"HOME": str(tmp_path / "home")}}
    target = next(folder.glob("*.whl")) if origin == "wheel" else f"git+{ROOT.as_uri()}"
    (tmp_path / "home").mkdir()

    def pip(*arguments):
        subprocess.run([programs / "pip", "--quiet", *arguments], check=True)

    def line(*arguments):
        return [programs / "slowsight", *arguments, "--store", "lab", "--json"]

    def run(*arguments):
        return json.loads(subprocess.run(line(*arguments), stdout=subprocess.PIPE, check=False, **place).stdout)

    pip("uninstall", "--yes", "slowsight", "starlette", "uvicorn")
    pip("install", "--constraint", ROOT / "constraints.txt", target)
    assert Path(run("run", videos)["report"]).stat().st_size > 10_000
    assert run("search", "clip1.mkv#7")[0]["frame"] == 7
    assert run("locate", videos / "clip2.mkv")["bouts"][0]["clip"] == "clip2.mkv"
    assert run("export", "all.parquet")["files"]

    (tmp_path / "labels.xlsx").write_bytes(b"PK\x03\x04")
    needs = {
        "explore": ["explore"],
        "index": ["index"],
        "pretrained": ["encode", "net", "owner/model"],
        "excel": ["classify", "labels.xlsx"],
        "ray": ["embed", "--engine", "ray"],
        "slurm": ["embed", "--engine", "slurm"],
    }
    for extra, arguments in needs.items():
        assert f"[{extra}]" in run(*arguments)["error"]

    pip("install", "--constraint", ROOT / "constraints.txt", "slowsight[explore]")
    with subprocess.Popen(line("explore", "--no-browser", "--port", "0"), stdout=subprocess.PIPE, **place) as server:
        try:
            url = urlsplit(json.loads(server.stdout.readline())["url"])
            fetch = build_opener(ProxyHandler({}), HTTPCookieProcessor()).open
            assert b"main.js" in fetch(url.geturl()).read()
            assert b"clip3.mkv" in fetch(url._replace(path="/api/store").geturl()).read()
        finally:
            server.terminate()
