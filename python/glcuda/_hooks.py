"""Gives the extension module the functions that know the frameworks and the GL libraries."""

import dataclasses
import sys
from collections.abc import Iterable, Iterator, Sequence

from . import _arrays, _contexts, _core, _loans, _objects, _streams
from ._objects import library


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


def is_called_by_numba() -> bool:
    return str(sys._getframe(1).f_globals.get("__name__")).startswith("numba")


_core.hooks.capsule_to_adopt = _arrays.capsule_to_adopt
_core.hooks.dlpack_type = _arrays.dlpack_type
_core.hooks.type_name = _arrays.type_name
_core.hooks.typestr = _arrays.typestr
_core.hooks.advice_without_gl = _contexts.advice_without_gl
_core.hooks.end_loans = _loans.end_loans
_core.hooks.gl_buffer = _objects.gl_buffer
_core.hooks.gl_framebuffer = _objects.gl_framebuffer
_core.hooks.gl_image = _objects.gl_image
_core.hooks.gl_number = _objects.gl_number
_core.hooks.current_streams = _streams.current_streams
_core.hooks.framework_streams = _streams.framework_streams
_core.hooks.has_unknown_streams = _streams.has_unknown_streams
_core.hooks.may_be_stream_of_jax = _streams.may_be_stream_of_jax
_core.hooks.stream_handle = _streams.stream_handle
_core.hooks.wait_for_jax = _streams.wait_for_jax
_core.hooks.checked_parts = checked_parts
_core.hooks.frames_of = frames_of
_core.hooks.is_called_by_numba = is_called_by_numba
_core.hooks.moderngl_buffer = moderngl_buffer
_core.hooks.moderngl_context = moderngl_context
