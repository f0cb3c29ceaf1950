"""Zero-copy sharing of buffers and images between CUDA frameworks and OpenGL."""

from collections.abc import Iterable

from . import _core
from ._convert import BufferPart, ImagePart
from ._copy import Copy, Yuv, copy, copy_many, release_finished
from ._core import (
    Access,
    AddressMode,
    Diagnosis,
    Error,
    Fallback,
    Filter,
    Frame,
    FrameQueue,
    GLFramebuffer,
    GLImage,
    GLProfile,
    HeadlessContext,
    Mapping,
    MappingGroup,
    QueueEnd,
    QueuePolicy,
    Reason,
    RegisteredBuffer,
    RegisteredImage,
    SharedBuffer,
    SharedImage,
    Transport,
    Verdict,
    View,
    Workarounds,
    can_adopt,
    diagnose,
    load_kernels,
)
from ._read import read

__all__ = [
    "Access",
    "AddressMode",
    "BufferPart",
    "Copy",
    "Diagnosis",
    "Error",
    "Fallback",
    "Filter",
    "Frame",
    "FrameQueue",
    "GLFramebuffer",
    "GLImage",
    "GLProfile",
    "HeadlessContext",
    "ImagePart",
    "Mapping",
    "MappingGroup",
    "QueueEnd",
    "QueuePolicy",
    "Reason",
    "RegisteredBuffer",
    "RegisteredImage",
    "SharedBuffer",
    "SharedImage",
    "Transport",
    "Verdict",
    "View",
    "Workarounds",
    "Yuv",
    "can_adopt",
    "collect",
    "copy",
    "copy_many",
    "diagnose",
    "graphics_map_flags",
    "load_kernels",
    "map",
    "read",
]


class graphics_map_flags:
    """`Access`, under the names that pycuda.gl gives it."""

    NONE = Access.read_write
    READ_ONLY = Access.read_only
    WRITE_DISCARD = Access.write_discard


def map(
    *resources: _core.Mappable | Iterable[_core.Mappable], stream: object = None
) -> MappingGroup:
    """Maps resources, or lists of them, in one hand-over. `with` gives a view of each."""
    flat: list[_core.Mappable] = []
    for item in resources:
        flat.extend(item if isinstance(item, Iterable) else (item,))
    return _core.map(flat, stream)


def collect() -> int:
    """Releases what was dropped while no suitable GL context was current, and says how many."""
    release_finished()
    return _core.collect()
