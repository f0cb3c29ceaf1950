"""What a snapshot of some arrays is, and how one is taken of arrays in host memory."""

import contextlib
import ctypes
import dataclasses
import functools
import os
import sys
from typing import Any, NamedTuple

import numpy as np

from .. import _arrays, _core, _video
from .layout import Layout, checked_axes

# DLPack's codes of the 8-bit floats that can be shown.
_SMALL_FLOATS = {10: "float8_e4m3fn", 12: "float8_e5m2"}
_NO_SCOPE = contextlib.nullcontext()


class Style(NamedTuple):
    vmin: float | None
    vmax: float | None
    colors: bytes


class Item(NamedTuple):
    """One of the arrays that a window shows side by side."""

    label: str
    layout: Layout
    offset: int  # In bytes, from the snapshot's start.


class Snapshot(NamedTuple):
    """What one call of `show` has copied, without the bytes."""

    items: tuple[Item, ...]
    nbytes: int
    style: Style


@dataclasses.dataclass
class Exported:
    """Names the device memory that holds a snapshot's bytes."""

    number: int
    size: int
    descriptor: int | None  # It comes only with the first snapshot in that memory.

    def __del__(self) -> None:
        if self.descriptor is not None:
            os.close(self.descriptor)


@functools.lru_cache(maxsize=64)
def packed(layouts: tuple[tuple[str, Layout], ...]) -> tuple[tuple[Item, ...], int]:
    """The items, and their total size. Wide elements get the lowest offsets, to be aligned."""
    offsets, total = {}, 0
    for label, layout in sorted(layouts, key=lambda pair: -pair[1].itemsize):
        offsets[label], total = total, total + layout.nbytes
    if len(layouts) > 1 and total >= 2**31:
        raise ValueError(
            f"glcuda: cannot show arrays of {total} bytes together. The limit is 2^31."
        )
    return tuple(Item(label, layout, offsets[label]) for label, layout in layouts), total


@functools.lru_cache(maxsize=64)
def layout_of(shape: tuple[int, ...], code: int, bits: int, axes: str) -> Layout:
    name = _SMALL_FLOATS.get(code) or _arrays.type_name(code, bits)
    if (code > 6 and code not in _SMALL_FLOATS) or name == "complex32":
        raise TypeError(f"glcuda: cannot show {bits}-bit elements of DLPack's type {code}")
    layout = Layout(shape, checked_axes(shape, axes), name, bits // 8)
    if layout.count >= 2**31:
        raise ValueError(
            f"glcuda: cannot show {layout.count} elements. Show a part, of under 2^31."
        )
    return layout


def is_on_device(array: Any) -> bool:
    if _arrays.is_torch(array) and array.is_cuda:  # Its __dlpack_device__ is slow.
        return True
    if isinstance(array, _video.Yuv):
        return True
    if hasattr(array, "__dlpack_device__"):
        return not _arrays.is_on_host(array)
    return isinstance(array, _arrays.DeviceArray) or hasattr(array, "__cuda_array_interface__")


def _host_bytes(array: Any, axes: str) -> tuple[Layout, Any]:
    """A broadcast array may be far larger than memory, so the limit comes before the copy."""
    if _arrays.is_torch(array):  # NumPy lacks some of its types.
        array = array.detach().resolve_conj().resolve_neg()
        layout = layout_of(
            tuple(array.shape), *_core.examine(_arrays.capsule_of(array, 0)[0]).type, axes
        )
        array = array.contiguous()
        return layout, np.frombuffer(ctypes.string_at(array.data_ptr(), layout.nbytes), np.uint8)
    data = np.asarray(array.numpy() if hasattr(array, "numpy") else array)
    if data.dtype.kind in "OSUMmV":
        raise TypeError(f"glcuda: cannot show a {type(array).__name__}; it is no array of numbers")
    layout = layout_of(data.shape, *_arrays.dlpack_type(data.dtype.name), axes)
    return layout, np.array(data, data.dtype.newbyteorder("="), order="C").reshape(-1).view(
        np.uint8
    )


def host_snapshot(arrays: dict[str, Any], axes: str, style: Style) -> tuple[Snapshot, Any]:
    """The snapshot, and a NumPy array of its bytes."""
    copies = {label: _host_bytes(array, axes) for label, array in arrays.items()}
    items, nbytes = packed(tuple((label, layout) for label, (layout, _) in copies.items()))
    parts = [copies[item.label][1] for item in sorted(items, key=lambda item: item.offset)]
    return Snapshot(items, nbytes, style), parts[0] if len(parts) == 1 else np.concatenate(parts)


@functools.cache
def _has_one_gpu(torch_cuda: Any) -> bool:
    return bool(torch_cuda.device_count() == 1)


def device_of(array: Any) -> tuple[int | None, contextlib.AbstractContextManager[object]]:
    """The array's GPU, if its framework says, and what makes that one current for a moment."""
    array = array.y if isinstance(array, _video.Yuv) else array
    if _arrays.is_torch(array) and array.is_cuda:
        cuda, index = sys.modules["torch"].cuda, array.get_device()
        return index, _NO_SCOPE if _has_one_gpu(cuda) else cuda.device(index)
    if (cupy := sys.modules.get("cupy")) and isinstance(array, cupy.ndarray):
        return array.device.id, array.device
    return None, _NO_SCOPE
