"""Where the arithmetic runs. Layers are written against the array API standard, so one code serves CPU and GPU."""

from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, TypeVar, cast

import array_api_compat
import numpy as np

from slowsight.core.arrays import Array

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Device:
    """How arrays get to a device and back, and how many pixels it should take at a time."""

    upload: Callable[[Array], Any]
    download: Callable[[Any], Array]
    block_pixels: int

    def array(self, values: Array) -> Any:
        """Return an array on this device. It may be there already."""
        return self.upload(np.ascontiguousarray(values)) if isinstance(values, np.ndarray) else values

    def hold(self, value: T) -> T:
        """Return a copy of a layer, or of a part of one, with its arrays on this device."""
        if self is HOST:
            return value
        held: Any = value
        if isinstance(held, np.ndarray):
            held = self.upload(held)
        elif is_dataclass(held) and not isinstance(held, type):
            parts = {field.name: self.hold(getattr(held, field.name)) for field in fields(held)}
            held = replace(held, **parts)
        return cast(T, held)


# A block of this size keeps the kernel values of its widest layer, about 3 MB, in cache. With smaller blocks, threads
# would spend their time trading the interpreter's lock.
HOST = Device(np.asarray, np.asarray, block_pixels=1 << 16)
# The CPU again, but with layers that are not compiled. Only HOST itself gets the compiled layers.
PLAIN = replace(HOST)


def namespace(array: Any) -> Any:
    """Return NumPy, CuPy or whichever library the array belongs to."""
    return np if isinstance(array, np.ndarray) else array_api_compat.array_namespace(array)


def beside(array: Any, values: Any, dtype: Any = None) -> Any:
    """Return host values on the same device as an array. By default they also get the array's type."""
    if dtype is None:
        dtype = array.dtype
    return namespace(array).asarray(values, dtype=dtype, device=array_api_compat.device(array))


def clipped(values: Array, lowest: float, highest: float) -> Array:
    """Return the values held between two limits."""
    xp = namespace(values)
    # For CuPy, `clip` would be four masked assignments that each wait for the device.
    within: Array = values.clip(lowest, highest) if xp is np else xp.minimum(xp.maximum(values, lowest), highest)
    return within
