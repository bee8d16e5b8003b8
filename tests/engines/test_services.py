"""Real SLURM and Ray, each started here, in a network namespace that has only loopback (.ci/isolated)."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
import pytest
from distributed import Security

import slowsight
from dask_ports import answers, assert_closed, listening
from footage import SMALL, cli, distances, require, small_config, spawn
from services import daemon, until
from slowsight import SettingsError
from slowsight.engines.graph import Task
from slowsight.settings import placement
from slowsight.settings.config import Config

pytestmark = pytest.mark.slow

DEPLOY = Path(__file__).parents[2] / "deploy"
BASES = pytest.mark.parametrize("settings", [{}, {"preset": "paper", "pairs": 40}], ids=["landmarks", "pairs"])


def needs(*programs, module):
    require(all(map(shutil.which, programs)) and find_spec(module), f"needs {', '.join([*programs, module])}")
    up = {
        name for name, addresses in psutil.net_if_addrs().items() if any(a.family == socket.AF_INET for a in addresses)
    }
    require(up == {"lo"}, "needs a network with only loopback: run it under .ci/isolated, as root")


def output(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout


def agrees(there, videos, tmp_path, settings):
    here = slowsight.open(tmp_path / "here")
    here.run(videos, size=16, **SMALL | settings)
    np.testing.assert_allclose(distances(slowsight.open(there)), distances(here), rtol=1e-4)


@pytest.fixture(scope="module")
def slurm():
    needs("munged", "slurmctld", "slurmd", "sbatch", module="dask_jobqueue")
    with ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        folder, host = Path(stack.enter_context(TemporaryDirectory())), socket.gethostname().partition(".")[0]
        folder.chmod(0o755)
        (key := folder / "munge.key").write_bytes(secrets.token_bytes(64))
        key.chmod(0o600)
        (folder / "slurm.conf").write_text(f"""
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
NodeName={host} NodeAddr=127.0.0.1 CPUs=16 RealMemory=32000
PartitionName=main Nodes=ALL Default=YES
""")
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed", "log")]
        stack.enter_context(daemon("munged", "-F", f"--socket={folder}/munge", *files))
        until((folder / "munge").exists)
        stack.enter_context(daemon("slurmctld", "-D", "-c"))
        stack.enter_context(daemon("slurmd", "-D"))
        until(lambda: "idle" in output("sinfo"))
        yield
        output("scancel", "--user=root")
        until(lambda: not output("squeue", "--noheader"))


def slurm_config(folder, options=(), **settings):
    loopback = {"scheduler_options": {"host": "127.0.0.1"}, "worker_extra_args": ["--host", "127.0.0.1"]}
    return small_config(
        folder, engine="slurm", workers=2, slurm={"log_directory": str(folder), **loopback, **dict(options)}, **settings
    )


@BASES
def test_slurm_workers(settings, slurm, videos, tmp_path):
    config = slurm_config(tmp_path, {"adaptive": bool(settings), "walltime": "10:00"}, **settings)
    process = spawn("run", videos, "--store", tmp_path / "there", "--config", config)
    until(lambda: output("squeue", "--noheader") or process.poll() is not None)
    script = output("scontrol", "write", "batch_script", output("squeue", "--noheader", "--format=%i").split()[0], "-")
    log = process.communicate()[1]
    assert (process.returncode, "Traceback" in log) == (0, False), log
    assert "--lifetime 480s" in script
    agrees(tmp_path / "there", videos, tmp_path, settings)
    until(lambda: not output("squeue", "--noheader"))


def test_workers_that_retire_are_replaced(slurm, tmp_path):
    config = slurm_config(tmp_path, {"worker_extra_args": ["--host", "127.0.0.1", "--lifetime", "4s"]})
    jobs = set()
    with placement.started(Config.load(config).engine) as engine:
        until(lambda: jobs.add(engine.compute(Task(os.getenv, key="SLURM_JOB_ID"))) or len(jobs) > 2)


@pytest.fixture
def home(tmp_path, monkeypatch):
    folder = tmp_path / "home"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    return folder


def test_slurm_workers_admit_only_who_has_the_keys(slurm, home, tmp_path):
    before = listening([psutil.Process()])
    with placement.started(Config.load(slurm_config(tmp_path)).engine) as engine:
        client = engine._client
        client.wait_for_workers(2, timeout=120)
        workers = [psutil.Process(pid) for pid in client.run(os.getpid).values()]
        nannies = [worker.parent() for worker in workers]
        assert_closed(client, [psutil.Process(), *workers, *nannies], before)

        (folder,) = home.glob(".slowsight-keys-*")
        assert [path.stat().st_mode & 0o077 for path in (folder, *folder.iterdir())] == [0, 0, 0]
        line_of_key = (folder / "key.pem").read_text().splitlines()[2]
        job = output("squeue", "--noheader", "--format=%i").split()[0]
        script = output("scontrol", "write", "batch_script", job, "-")
        assert str(folder) in script
        logs = [path.read_text() for path in tmp_path.glob("slowsight-*.err")]
        assert logs
        commands = [f"{process.cmdline()} {process.environ()}" for process in workers + nannies]
        assert not any(line_of_key in text for text in [script, *logs, *commands])
    assert not folder.exists()


def test_slurm_keys_are_removed_when_a_run_is_stopped(slurm, home, videos, tmp_path):
    process = spawn("run", videos, "--store", tmp_path / "there", "--config", slurm_config(tmp_path))
    assert any("Asking SLURM" in line for line in process.stderr)
    assert list(home.glob(".slowsight-keys-*"))
    process.terminate()
    process.communicate()
    assert not list(home.glob(".slowsight-keys-*"))


def test_slurm_without_security(slurm, home, tmp_path, caplog):
    with placement.started(Config.load(slurm_config(tmp_path, {"security": False})).engine) as engine:
        assert engine.compute(Task(os.getenv, key="SLURM_JOB_ID"))
        assert answers(engine._client.scheduler.address, Security())
        assert not list(home.glob(".slowsight-keys-*"))
    assert "can run code as you" in caplog.text


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"security": "off"}, "should be true or false"),
        ({"protocol": "tcp://"}, "cannot use keys"),
        ({"shared_temp_directory": "~/absent"}, "no folder can be made there"),
        ({"shared_temp_directory": "~/my keys"}, "a path with spaces"),
    ],
)
def test_what_keeps_slurm_from_using_keys_is_named(options, words, home, tmp_path):
    needs(module="dask_jobqueue")
    settings = Config.load(slurm_config(tmp_path, options)).engine
    with pytest.raises(SettingsError, match=words), placement.started(settings):
        pass


def test_a_job_that_slurm_refuses(slurm, videos, tmp_path):
    config = slurm_config(tmp_path, {"queue": "absent"})
    process = spawn("run", videos, "--store", tmp_path / "there", "--config", config)
    log = process.communicate(timeout=100)[1]
    assert (process.returncode, "partition" in log, "Traceback" in log) == (1, True, False), log


def test_the_shipped_sbatch_script(slurm, videos, tmp_path):
    (videos / "empty.mp4").touch()
    config = small_config(tmp_path, store="there", sources="videos")
    path = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    subprocess.run(
        ["sbatch", "--wait", DEPLOY / "slowsight.sbatch", config], cwd=tmp_path, env=os.environ | path, check=True
    )
    assert "Set aside" in next(tmp_path.glob("slowsight-*.log")).read_text()
    agrees(tmp_path / "there", videos, tmp_path, {})


@BASES
def test_a_ray_that_we_start(settings, videos, tmp_path):
    needs(module="ray")
    process = spawn(
        "run", videos, "--store", tmp_path / "there", "--config", small_config(tmp_path, **settings), "--engine", "ray"
    )
    assert any("Reading 4 sources" in line for line in process.stderr)
    until(lambda: list((tmp_path / "there").glob("records/sources/*.json")) or process.poll() is not None)
    listening = {c.laddr.ip for c in psutil.net_connections() if c.status == "LISTEN" and c.pid in family(process.pid)}
    log = process.communicate()[1]
    assert process.returncode == 0, log
    assert listening
    assert listening <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    agrees(tmp_path / "there", videos, tmp_path, settings)


def test_ray_starts_anew_for_each_call_from_python(videos, tmp_path):
    needs(module="ray")
    script = (
        "import slowsight, sys; s = slowsight.open(sys.argv[1], engine='ray'); s.ingest(sys.argv[2]); print(s.verify())"
    )
    output, log = spawn(tmp_path / "lab", videos, program=["-c", script]).communicate()
    assert "'clips': 4" in output, log


JOINING_RAY = """
import sys
from ray._raylet import GcsClient
print(len(GcsClient(address=sys.argv[1]).get_all_node_info(timeout=10)), "node")
"""

WITH_A_RAY = """
import sys
from slowsight.engines import ray
from slowsight.engines.preflight import Needs

with ray.start("ray", 1, Needs()):
    print(sys.modules["ray"].get_runtime_context().gcs_address, ray._stand_in_home().name, flush=True)
    input()
"""


def test_a_ray_that_we_start_admits_only_who_has_its_token(home):
    needs(module="ray")
    with spawn(program=["-c", WITH_A_RAY], stdin=subprocess.PIPE) as owner:
        address, folder = owner.stdout.readline().split()
        assert not Path(folder).stat().st_mode & 0o077

        def join(**environment):
            return spawn(address, program=["-c", JOINING_RAY], env=os.environ | environment).communicate()

        admitted = join(HOME=folder)
        refused = [join(RAY_AUTH_TOKEN=secrets.token_hex(16)), join(RAY_AUTH_MODE="disabled")]
        owner.communicate("\n")
    assert admitted[0].endswith("1 node\n"), admitted
    for printed, log in refused:
        assert "1 node" not in printed
        assert "AuthenticationError" in log, log


def family(pid):
    return {pid, *(child.pid for child in psutil.Process(pid).children(recursive=True))}


def test_an_existing_ray_a_pinned_solver_and_a_crashing_task(videos, tmp_path, monkeypatch):
    needs(module="ray")
    from slowsight.engines import ray as engine
    from slowsight.engines.preflight import Needs

    monkeypatch.setenv("RAY_AUTH_MODE", "token")
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(16))
    with engine.start("ray", 2, Needs()) as running:
        crashed, finished = [], []
        running.each([Task(os.abort), Task(int)], finished.append, 2, crashed=crashed.append)
        assert (finished, len(crashed)) == ([0], 1)
        monkeypatch.setenv("RAY_ADDRESS", sys.modules["ray"].get_runtime_context().gcs_address)
        line = ("run", videos, "--store", tmp_path / "there", "--config", small_config(tmp_path), "--engine", "ray")
        process = spawn(*line, "--solver", "node:127.0.0.1")
        log = process.communicate()[1]
        assert process.returncode == 0, log
        assert "no Ray node has" in cli(*line, "--refit", "--solver", "big", status=2).stderr
        (tmp_path / "mine.py").write_text("def rows(frames):\n    return frames.mean(axis=(2, 3))\n")
        on_ray = ("--store", tmp_path / "there", "--engine", "ray")
        assert "Encoded 4 clips" in cli("encode", "rows", f"{tmp_path}/mine.py:rows", *on_ray).stdout
        assert "clip1.mkv" in cli("search", "clip1.mkv#7", "--by", "rows", *on_ray).stdout
    agrees(tmp_path / "there", videos, tmp_path, {})


ON_DECLARED_GPUS = """
import os, time, psutil
from slowsight.engines import ray
from slowsight.engines.graph import Task
from slowsight.engines.preflight import Needs

def place():
    return os.getpid(), os.environ["CUDA_VISIBLE_DEVICES"]

with ray.start("ray", 2, Needs(device="auto")) as engine:
    places = set()
    engine.each([Task(place).needing("gpu") for _ in range(8)], places.add, 8)
    engine.close()
    alive = psutil.wait_procs([psutil.Process(pid) for pid, _ in places if psutil.pid_exists(pid)], 60)[1]
    print(sorted(card for _, card in places), alive)
"""


def test_each_gpu_under_ray_has_one_process_which_ends_with_the_run(monkeypatch):
    needs(module="ray")
    monkeypatch.setenv("RAY_OVERRIDE_RESOURCES", '{"GPU": 2}')
    output, log = spawn(program=["-c", ON_DECLARED_GPUS]).communicate()
    assert "['0', '1'] []" in output, log
