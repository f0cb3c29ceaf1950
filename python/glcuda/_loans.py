"""Takes a mapping's or a frame's memory away from the arrays that outlive it.

Such an array would follow GL's later writes, with no error. A CuPy array is given a copy of its
values. One of PyTorch, Numba or JAX raises when it is used.

No protocol says which array a framework has made of an export. But that array is young, so it is
looked for by its address among the objects that the garbage collector has not yet examined.
"""

import bisect
import contextlib
import functools
import gc
import sys
import weakref
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from . import _contexts, _core

Ranges = list[tuple[int, int]]  # Addresses and sizes.

_ENDED = (
    "cannot use this array: its mapping or frame has ended, and GL may have changed its memory. "
    "Copy what you keep, as by clone(), inside the with block."
)
_FRAMEWORKS = {
    ("torch", "Tensor"): "torch",
    ("cupy", "ndarray"): "cupy",
    ("numba", "DeviceNDArrayBase"): "numba",
    ("numba_cuda", "DeviceNDArrayBase"): "numba",
}
_MOST_YOUNG = 20_000

# The arrays on lent memory that a collection has made old, by their ids.
_aged: "weakref.WeakValueDictionary[int, Any]" = weakref.WeakValueDictionary()


@functools.lru_cache(maxsize=4096)
def _framework_of(kind: type) -> str | None:
    names = ((str(base.__module__).partition(".")[0], base.__name__) for base in kind.__mro__)
    return next((_FRAMEWORKS[name] for name in names if name in _FRAMEWORKS), None)


def _address_of(array: Any, framework: str | None) -> int:
    """0 if it has none, or has been ended."""
    try:
        if framework == "cupy":
            return int(array.data.ptr)
        if "_glcuda_ended" in vars(array):
            return 0
        if framework == "numba":
            return int(array.device_ctypes_pointer.value or 0)
        is_plain = type(array).__torch_dispatch__ is sys.modules["torch"].Tensor.__torch_dispatch__
        return int(array.data_ptr()) if is_plain else 0
    except (RuntimeError, AttributeError):  # It is sparse, a wrapper, or not yet whole.
        return 0


def _finder(ranges: Ranges) -> Callable[[int], tuple[int, int] | None]:
    ordered = sorted(ranges)

    def range_with(address: int) -> tuple[int, int] | None:
        index = bisect.bisect_right(ordered, (address, sys.maxsize)) - 1
        return ordered[index] if index >= 0 and address < sum(ordered[index]) else None

    return range_with


def _arrays_in(ranges: Ranges, objects: list[Any]) -> Iterator[tuple[Any, tuple[int, int]]]:
    range_with = _finder(ranges)
    kinds = {kind for kind in set(map(type, objects)) if _framework_of(kind)}
    for array in [thing for thing in objects if type(thing) in kinds]:
        kind: type = type(array)
        if found := range_with(_address_of(array, _framework_of(kind))):
            yield array, found


def _before_collecting(phase: str, _: object) -> None:
    if phase == "start" and (ranges := _core.loaned_ranges()):
        for array, _ in _arrays_in(ranges, gc.get_objects(0)):
            _aged[id(array)] = array


gc.callbacks.append(_before_collecting)


@functools.cache
def storage_ender() -> Any:
    """What makes every tensor on a storage raise. It is private to PyTorch, and 2.5 brought it."""
    return getattr(sys.modules["torch"]._C, "_set_storage_data_ptr_access_error_msg", None)


def _end_tensor(tensor: Any) -> None:
    if end_storage := storage_ender():
        end_storage(tensor.untyped_storage()._cdata, f"glcuda: {_ENDED}")
        tensor._glcuda_ended = True
    else:
        tensor.data = tensor.data.clone()


class _EndedMemory:
    def __getattr__(self, name: str) -> NoReturn:
        raise _contexts.error(_core.Reason.not_mapped, _ENDED)


def _end_numba_array(array: Any) -> None:
    vars(array).pop("_strided_memory_view_shim", None)  # Where it keeps the address for launches.
    array.gpu_data, array._glcuda_ended = _EndedMemory(), True


def _move_cupy_array(array: Any, address: int, size: int, copies: dict[int, Any]) -> None:
    """The arrays of one loan go on sharing their memory."""
    cupy, pointer = sys.modules["cupy"], array.data
    if address not in copies:
        with array.device:
            copies[address] = cupy.cuda.alloc(size)
            start = cupy.cuda.MemoryPointer(pointer.mem, address - pointer.mem.ptr)
            copies[address].copy_from_device_async(start, size)
    copy = copies[address]
    pointer.__init__(copy.mem, copy.ptr - copy.mem.ptr + pointer.ptr - address)


def _delete_jax_arrays(ranges: Ranges, ended: set[int]) -> None:
    range_with = _finder(ranges)
    for array in sys.modules["jax"].live_arrays():
        with contextlib.suppress(RuntimeError, ValueError):  # It is deleted, or on several devices.
            if found := range_with(array.unsafe_buffer_pointer()):
                array.delete()  # JAX may call the export's deleter later, on another thread.
                ended.add(found[0])


def end_loans(storages: list[Any], ranges: Ranges, may_be_of_jax: bool) -> set[int]:
    """`storages` are PyTorch's. The arrays in `ranges` have to be found.

    Returns the addresses of the ranges in which one was.
    """
    for storage in storages:
        storage_ender()(storage._cdata, f"glcuda: {_ENDED}")
    ended: set[int] = set()
    if not ranges:
        return ended
    if may_be_of_jax:
        _delete_jax_arrays(ranges, ended)
    young = gc.get_objects(0)
    copies: dict[int, Any] = {}
    for array, (address, size) in _arrays_in(ranges, [*young, *_aged.values()]):
        ended.add(address)
        kind: type = type(array)
        if _framework_of(kind) == "torch":
            _end_tensor(array)
        elif _framework_of(kind) == "numba":
            _end_numba_array(array)
        else:
            _move_cupy_array(array, address, size, copies)
    if len(young) > _MOST_YOUNG:  # The collector is off, and each search would take longer.
        gc.collect(0)
    return ended
