"""A stand-in for CuPy, whose arrays live on array-api-strict's non-default device and refuse to mix with NumPy's."""

import sys
from types import ModuleType, SimpleNamespace

import array_api_strict as xp
import numpy as np

DEVICE = xp.Device("device1")


def module(count=1, machine="test"):
    cupy = ModuleType("cupy")
    cupy.uploads = []

    def asarray(values):
        cupy.uploads.append(np.shape(values))
        return xp.asarray(values, device=DEVICE)

    def asnumpy(array):
        assert array.device == DEVICE
        return np.asarray(array.to_device(xp.Device("CPU_DEVICE")))

    def card(number):
        return SimpleNamespace(use=lambda: None, mem_info=(1 << 27, 1 << 27), pci_bus_id=f"{machine}:{number}")

    cupy.asarray, cupy.asnumpy = asarray, asnumpy
    cupy.ndarray = type("ndarray", (), {})
    cupy.cuda = SimpleNamespace(runtime=SimpleNamespace(getDeviceCount=lambda: count), Device=card)
    return cupy


def install():
    """For a worker process."""
    from slowsight.engines import gpu

    sys.modules["cupy"] = module()
    gpu.absence.cache_clear()
