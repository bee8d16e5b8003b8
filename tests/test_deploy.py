"""The files in deploy/, through every validator that works offline."""

import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

from footage import require
from slowsight.settings.config import Config

ROOT = Path(__file__).parents[1]
DEPLOY = ROOT / "deploy"


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "kubernetes-validate --strict kubernetes.yaml",
        "systemd-analyze verify --recursive-errors=no ./slowsight.service ./slowsight.timer",
        "shellcheck slowsight.sbatch ray-job.sh ../.ci/run ../.ci/isolated",
    ],
)
def test_validators(command):
    name, *arguments = command.split()
    require(program := shutil.which(name, path=Path(sys.executable).parent) or shutil.which(name), f"needs {name}")
    subprocess.run([program, *arguments], cwd=DEPLOY, check=True)


def test_the_cron_jobs_configuration_loads(tmp_path):
    (tmp_path / "run.yaml").write_text(
        next(yaml.safe_load_all((DEPLOY / "kubernetes.yaml").read_text()))["data"]["run.yaml"]
    )
    assert Config.load(tmp_path / "run.yaml").engine.engine == "tcp://slowsight-scheduler:8786"


@pytest.mark.parametrize("name", ["Containerfile", "Containerfile.gpu"])
def test_container_files_name_real_files_and_extras(name):
    text, project = (DEPLOY / name).read_text(), tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    copied = [path for line in re.findall(r"^COPY (.*)", text, re.MULTILINE) for path in line.split()[:-1]]
    assert {"pyproject.toml", "pipeline", project["readme"]} <= set(copied)
    assert all((ROOT / path).exists() for path in copied)
    assert set(re.search(r"/source\[(.*)\]", text)[1].split(",")) <= project["optional-dependencies"].keys()
