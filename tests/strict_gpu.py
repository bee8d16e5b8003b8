"""A stand-in for CuPy, whose arrays live on array-api-strict's non-default device and refuse to mix with NumPy's."""

import sys
from types import ModuleType, SimpleNamespace

import array_api_strict as xp
import numpy as np

DEVICE = xp.Device("device1")


def module():
    cupy = ModuleType("cupy")
    cupy.uploads = []

    def asarray(values):
        cupy.uploads.append(values.shape)
        return xp.asarray(values, device=DEVICE)

    def asnumpy(array):
        assert array.device == DEVICE
        return np.asarray(array.to_device(xp.Device("CPU_DEVICE")))

    card = SimpleNamespace(use=lambda: None, mem_info=(1 << 27, 1 << 27))
    cupy.asarray, cupy.asnumpy = asarray, asnumpy
    cupy.ndarray = type("ndarray", (), {})
    cupy.cuda = SimpleNamespace(runtime=SimpleNamespace(getDeviceCount=lambda: 1), Device=lambda _: card)
    return cupy


def install():
    """For a worker process."""
    from slowsight.engines import gpu

    sys.modules["cupy"] = module()
    gpu.absence.cache_clear()
