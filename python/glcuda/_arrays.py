"""Any framework's arrays, as DLPack capsules. It imports none of the frameworks."""

import dataclasses
import functools
import operator
import sys
from collections.abc import Sequence
from typing import Any

from . import _core
from ._streams import stream_handle, torch_stream

# By DLPack's code: the name, the letter in the CUDA array interface, and the sizes in bits.
_TYPES = {
    0: ("int", "i", (8, 16, 32, 64)),
    1: ("uint", "u", (8, 16, 32, 64)),
    2: ("float", "f", (16, 32, 64)),
    4: ("bfloat", "", (16,)),
    5: ("complex", "c", (64, 128)),
    6: ("bool", "b", (8,)),
}
_ON_HOST = (1, 3)  # DLPack's device types for host memory, and for pinned host memory.


def type_name(code: int, bits: int) -> str:
    return "bool" if code == 6 else f"{_TYPES.get(code, _TYPES[2])[0]}{bits}"


@functools.cache
def _type_by_name(name: str) -> tuple[int, int] | None:
    known = ((code, bits) for code, (_, _, sizes) in _TYPES.items() for bits in sizes)
    return next((found for found in known if type_name(*found) == name), None)


def dlpack_type(dtype: Any) -> tuple[int, int]:
    """The code and bits of a name such as "float32", or of a framework's dtype."""
    name = getattr(dtype, "__name__", None) or str(dtype)
    if found := _type_by_name(name.removeprefix("torch.")):
        return found
    raise TypeError(f'glcuda: {dtype!r} is not a sized type such as "float32" or "uint8"')


def typestr(code: int, bits: int) -> str:
    if code not in _TYPES or not _TYPES[code][1]:
        raise AttributeError("glcuda: the CUDA array interface lacks this type; use DLPack")
    return f"{'|' if bits == 8 else '<'}{_TYPES[code][1]}{bits // 8}"


@dataclasses.dataclass(frozen=True, slots=True)
class DeviceArray:
    """Describes device memory by its address, as OpenCV's GpuMat and video decoders give it.

    `strides` are in bytes, and may be negative. Without them, the elements lie side by side.
    `owner` is kept alive until a copy has finished. `stream` is the one that the memory's other
    users work in, if a copy must be ordered with them. It has the CUDA array interface.
    """

    address: int
    shape: Sequence[int]
    dtype: object = "uint8"
    strides: Sequence[int] | None = None
    _: dataclasses.KW_ONLY
    owner: object = None
    stream: object = None
    read_only: bool = False

    def __post_init__(self) -> None:
        dlpack_type(self.dtype)
        if not 0 <= operator.index(self.address) < 2**64:
            raise ValueError(f"glcuda: {self.address} is not an address")
        if any(operator.index(size) < 0 for size in self.shape):
            raise ValueError(f"glcuda: the shape {tuple(self.shape)} has a negative size")
        if self.strides is not None and len(self.strides) != len(self.shape):
            raise ValueError(f"glcuda: the shape {tuple(self.shape)} needs a stride for each axis")

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return {
            "version": 3,
            "data": (self.address, self.read_only),
            "shape": tuple(self.shape),
            "typestr": typestr(*dlpack_type(self.dtype)),
            "strides": None if self.strides is None else tuple(self.strides),
            "stream": None if self.stream is None else stream_handle(self.stream) or 1,
        }


def _wrap(array: DeviceArray) -> object:
    code, bits = dlpack_type(array.dtype)
    size, strides = bits // 8, array.strides or ()
    if any(step % size for step in strides):
        raise TypeError(f"glcuda: cannot use {size}-byte elements with strides {tuple(strides)}")
    steps = [step // size for step in strides]
    return _core.wrap(
        array.address, array.read_only, array.shape, steps, (code, bits), array, False
    )


def _by_array_interface(array: Any) -> DeviceArray:
    described = getattr(array, "__cuda_array_interface__", None)
    if described is None:
        raise TypeError(
            f"glcuda: a {type(array).__name__} is not an array, nor a GL object of a library "
            "that glcuda knows. See glcuda.DeviceArray and glcuda.GLObject."
        )
    if described.get("mask") is not None:
        raise TypeError("glcuda: cannot use an array that has a mask. Fill its gaps first.")
    text, shape, strides = described["typestr"], described["shape"], described.get("strides")
    if text[1] == "V":  # A record is opaque: its bytes make one more axis.
        text, shape, strides = "|u1", (*shape, int(text[2:])), strides and (*strides, 1)
    codes = [code for code, known in _TYPES.items() if known[1] == text[1]]
    if text[0] == ">" or not codes:
        raise TypeError(f"glcuda: cannot use elements of the type {text}")
    address, read_only = described["data"]
    return DeviceArray(
        address or 0,
        shape,
        type_name(codes[0], 8 * int(text[2:])),
        strides,
        owner=array,
        stream=described.get("stream"),
        read_only=read_only,
    )


def is_torch(array: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(array, torch.Tensor)


def is_on_host(array: Any) -> bool:
    return hasattr(array, "__dlpack_device__") and array.__dlpack_device__()[0] in _ON_HOST


def _current_stream_of(array: Any) -> object:
    """The stream in which the array's framework will next use it, if that can be known."""
    if (cupy := sys.modules.get("cupy")) and isinstance(array, cupy.ndarray):
        return cupy.cuda.get_current_stream()
    if (warp := sys.modules.get("warp")) and isinstance(array, warp.array) and array.device.is_cuda:
        return array.device.stream
    return None


def capsule_of(array: Any, stream: object, *, written: bool = False) -> tuple[object, object]:
    """Returns a DLPack capsule, and a stream that `stream` must be ordered with, or None.

    If the capsule's memory is to be `written`, it must be the array's own and not a copy.
    """
    if is_torch(array):  # Tensor.__dlpack__ is slow, and refuses parameters.
        own = torch_stream() if array.is_cuda else None
        return sys.modules["torch"].utils.dlpack.to_dlpack(array), own
    if getattr(getattr(array, "dtype", None), "names", None):  # DLPack has no records.
        if hasattr(array, "__cuda_array_interface__"):
            described = _by_array_interface(array)
            return _wrap(described), described.stream or _current_stream_of(array)
        array = array[..., None].view("uint8")
    if hasattr(array, "__dlpack__"):
        options = {} if is_on_host(array) else {"stream": stream_handle(stream) or 1}
        try:
            capsule = array.__dlpack__(
                max_version=(1, 0), copy=False if written else None, **options
            )
        except TypeError:  # It is older than DLPack 1.0, and so never copies.
            capsule = array.__dlpack__(**options)
        return capsule, _current_stream_of(array)
    described = array if isinstance(array, DeviceArray) else _by_array_interface(array)
    return _wrap(described), described.stream


def capsule_to_adopt(array: Any) -> object:
    if is_torch(array) and (array.is_neg() or array.is_conj()):
        raise ValueError("glcuda: the tensor is lazily negated or conjugated; resolve that first")
    return capsule_of(array, 0, written=True)[0]
