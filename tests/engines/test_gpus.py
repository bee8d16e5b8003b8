"""Finding GPUs and sharing them out, with a stand-in for CuPy."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

import strict_gpu
from footage import cli, cli_json
from slowsight.api.estimator import gpu_check
from slowsight.engines import gpu

CLAIM = f"""
import sys, strict_gpu
sys.modules["cupy"] = strict_gpu.module(3, "{os.getpid()}")
from slowsight.engines import gpu
print(gpu.absence() or gpu.claim()[1], flush=True)
sys.stdin.read()
"""


@pytest.fixture
def cupy(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", strict_gpu.module())
    gpu.absence.cache_clear()
    yield sys.modules["cupy"]
    gpu.absence.cache_clear()


def test_a_device_without_a_compiler_is_no_gpu(cupy, videos, tmp_path):
    def fail(_):
        raise OSError("libnvrtc.so.12: cannot open shared object file")

    cupy.asarray = fail
    assert "libnvrtc" in cli("run", videos, "--store", tmp_path / "lab", "--device", "gpu", status=2).stderr


@pytest.mark.parametrize(
    "source",
    [
        'raise ImportError("\\n=====\\nFailed to import CuPy.\\n" + "Path. " * 99 + "libcuda.so.1 is missing\\n=====")',
        'raise RuntimeError("libcuda.so.1 is missing")',
        'raise ModuleNotFoundError("libcuda.so.1 is missing", name="fastrlock")',
    ],
)
def test_a_broken_cupy_gives_its_own_diagnosis(source, cupy, tmp_path, monkeypatch):
    (tmp_path / "cupy.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "cupy")
    reason = gpu.absence()
    assert reason.startswith("CuPy is installed, but cannot be imported: ")
    assert reason.endswith("libcuda.so.1 is missing")


def test_the_processes_of_a_node_take_different_gpus():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": Path(strict_gpu.__file__).parent}
    with ExitStack() as stack:
        processes = [stack.enter_context(subprocess.Popen([sys.executable, "-c", CLAIM], **pipes)) for _ in range(4)]
        assert sorted(int(process.stdout.readline()) for process in processes) == [0, 0, 1, 2]


def test_a_new_thread_takes_over_the_gpu_of_one_that_has_ended(cupy):
    marks = []
    for _ in range(3):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(gpu.claim).result()
        marks.append(len(gpu._sockets))
    assert len(set(marks)) == 1


@pytest.mark.slow
def test_the_check_tells_a_sound_gpu_from_a_faulty_one(cupy, monkeypatch):
    for name, value in {"_CLIPS": 4, "_CLIP_FRAMES": 64, "_TIMED_SECONDS": 0}.items():
        monkeypatch.setattr(gpu_check, name, value)
    monkeypatch.setitem(gpu_check._SETTINGS, "pairs", 500)
    assert cli_json("check-gpu")["agrees"]
    exp = strict_gpu.xp.exp
    monkeypatch.setattr(strict_gpu.xp, "exp", lambda values: 1.05 * exp(values))
    assert "differs from the CPU" in cli("check-gpu", status=1).stdout
