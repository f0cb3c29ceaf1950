"""What the extension module asks about other libraries' objects. It imports none of them."""

import dataclasses
import functools
import operator
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from . import _core, _moderngl
from ._moderngl import buffer_of as moderngl_buffer
from ._moderngl import context_of as moderngl_context
from ._streams import (
    current_streams,
    framework_streams,
    has_unknown_streams,
    is_called_by_jax,
    stream_handle,
    torch_stream,
    wait_for_jax,
)

__all__ = [
    "current_streams",
    "framework_streams",
    "has_unknown_streams",
    "is_called_by_jax",
    "moderngl_buffer",
    "moderngl_context",
    "wait_for_jax",
]

# By DLPack's code: the name, the letter in the CUDA array interface, and the sizes in bits.
_TYPES = {
    0: ("int", "i", (8, 16, 32, 64)),
    1: ("uint", "u", (8, 16, 32, 64)),
    2: ("float", "f", (16, 32, 64)),
    4: ("bfloat", "", (16,)),
    5: ("complex", "c", (64, 128)),
    6: ("bool", "b", (8,)),
}


@dataclasses.dataclass(frozen=True, slots=True)
class BufferPart:
    """A buffer in each frame of `FrameQueue.of_parts`."""

    shape: int | Sequence[int]
    dtype: object = "uint8"


@dataclasses.dataclass(frozen=True, slots=True)
class ImagePart:
    """An image in each frame of `FrameQueue.of_parts`, by default of GL_RGBA8."""

    size: tuple[int, int]
    gl_format: int = 0x8058


def checked_parts(parts: Iterable[object]) -> list[object]:
    listed = list(parts)
    for part in listed:
        if not isinstance(part, (BufferPart, ImagePart)):
            raise TypeError(f"glcuda: {part!r} is neither a BufferPart nor an ImagePart")
    return listed


def type_name(code: int, bits: int) -> str:
    return "bool" if code == 6 else f"{_TYPES.get(code, _TYPES[2])[0]}{bits}"


@functools.cache
def dlpack_type(dtype: Any) -> tuple[int, int]:
    """The code and bits of a name such as "float32", or of a framework's dtype."""
    name = getattr(dtype, "__name__", str(dtype)).removeprefix("torch.")
    for code, (_, _, sizes) in _TYPES.items():
        for bits in sizes:
            if type_name(code, bits) == name:
                return code, bits
    raise TypeError(f'glcuda: {dtype!r} is not a sized type such as "float32" or "uint8"')


def typestr(code: int, bits: int) -> str:
    if code not in _TYPES or not _TYPES[code][1]:
        raise AttributeError("glcuda: the CUDA array interface lacks this type; use DLPack")
    return f"{'|' if bits == 8 else '<'}{_TYPES[code][1]}{bits // 8}"


def gl_number(thing: Any) -> int:
    """The GL name or constant in a number, moderngl's object, pyglet's, or a ctypes GLuint."""
    name = getattr(thing, "glo", getattr(thing, "id", thing))
    try:
        number = operator.index(getattr(name, "value", name))
    except TypeError:
        raise TypeError(f"glcuda: a {type(thing).__name__} is not a GL object or name") from None
    if not 0 <= number < 2**32:
        raise ValueError(f"glcuda: {number} is not a GL name")
    return number


def gl_buffer(buffer: Any) -> int:
    if (kind := _moderngl.kind_of(buffer)) in (*_moderngl.TARGETS, "Framebuffer"):
        raise TypeError(f"glcuda: a {kind} is not a buffer; use RegisteredImage or GLFramebuffer")
    return gl_number(buffer)


def gl_framebuffer(framebuffer: Any) -> int:
    if (kind := _moderngl.kind_of(framebuffer)) not in ("", "Framebuffer"):
        raise TypeError(f"glcuda: a {kind} is not a framebuffer")
    return gl_number(framebuffer)


def gl_image(image: Any, target: object) -> tuple[int, int]:
    kind = _moderngl.kind_of(image)
    if target is None and kind and kind not in _moderngl.TARGETS:
        raise TypeError(f"glcuda: a {kind} is not a texture or a renderbuffer")
    if target is None:
        target = _moderngl.target_of(image) if kind else getattr(image, "target", 0x0DE1)
    return gl_number(image), gl_number(target)


def is_torch(array: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(array, torch.Tensor)


def capsule_of(array: Any, stream: object) -> tuple[object, object]:
    """A DLPack capsule that is ready in `stream`, once that has waited for the one returned."""
    if is_torch(array):  # Tensor.__dlpack__ is slow, and refuses parameters.
        own = torch_stream() if array.is_cuda else None
        return sys.modules["torch"].utils.dlpack.to_dlpack(array), own
    if hasattr(array, "__dlpack__"):
        on_host = array.__dlpack_device__()[0] == 1
        options = {} if on_host else {"stream": stream_handle(stream) or 1}
        cupy = sys.modules.get("cupy")
        current = (
            cupy.cuda.get_current_stream() if cupy and isinstance(array, cupy.ndarray) else None
        )
        try:
            return array.__dlpack__(max_version=(1, 0), **options), current
        except TypeError:
            return array.__dlpack__(**options), current
    described = getattr(array, "__cuda_array_interface__", None)
    if described is None:
        raise TypeError(f"glcuda: a {type(array).__name__} is not a CUDA array")
    text = described["typestr"]
    codes, size = [code for code, known in _TYPES.items() if known[1] == text[1]], int(text[2:])
    strides = described.get("strides") or ()
    if text[0] == ">" or not codes or any(step % size for step in strides):
        raise TypeError(f"glcuda: cannot use {text} with strides {strides}")
    address, read_only = described["data"]
    steps = [step // size for step in strides]
    capsule = _core.wrap(address, read_only, described["shape"], steps, (codes[0], 8 * size), array)
    return capsule, described.get("stream")


def capsule_to_adopt(array: Any) -> object:
    if is_torch(array) and (array.is_neg() or array.is_conj()):
        raise ValueError("glcuda: the tensor is lazily negated or conjugated; resolve that first")
    return capsule_of(array, 0)[0]


def frames_of(end: _core.QueueEnd) -> Iterator[_core.Frame]:
    while (frame := end.acquire()) is not None:
        with frame:
            yield frame
