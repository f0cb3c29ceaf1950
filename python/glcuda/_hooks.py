"""The functions that the extension module calls by name."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence

from . import _core
from ._arrays import capsule_to_adopt, dlpack_type, type_name, typestr
from ._contexts import advice_without_gl
from ._objects import gl_buffer, gl_framebuffer, gl_image, gl_number, library
from ._streams import (
    current_streams,
    framework_streams,
    has_unknown_streams,
    may_be_stream_of_jax,
    stream_handle,
    wait_for_jax,
)

__all__ = [
    "advice_without_gl",
    "capsule_to_adopt",
    "current_streams",
    "dlpack_type",
    "framework_streams",
    "gl_buffer",
    "gl_framebuffer",
    "gl_image",
    "gl_number",
    "has_unknown_streams",
    "may_be_stream_of_jax",
    "stream_handle",
    "type_name",
    "typestr",
    "wait_for_jax",
]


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


def frames_of(end: _core.QueueEnd) -> Iterator[_core.Frame]:
    while (frame := end.acquire()) is not None:
        with frame:
            yield frame


def moderngl_buffer(shared: _core.SharedBuffer, context: object) -> object:
    return library("moderngl").buffer_of(shared, context)


def moderngl_context(context: _core.HeadlessContext) -> object:
    return library("moderngl").context_of(context)
