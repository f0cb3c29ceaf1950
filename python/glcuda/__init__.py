"""Zero-copy sharing of buffers and images between CUDA frameworks and OpenGL."""

import functools
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from . import _core
from ._arrays import DeviceArray
from ._convert import BufferPart, ImagePart
from ._copy import copy, copy_many, release_finished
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
from ._objects import GLObject
from ._options import Copy
from ._read import read
from ._video import Yuv

if TYPE_CHECKING:
    from ._viewer.viewer import Viewer

__all__ = [
    "Access",
    "AddressMode",
    "BufferPart",
    "Copy",
    "DeviceArray",
    "Diagnosis",
    "Error",
    "Fallback",
    "Filter",
    "Frame",
    "FrameQueue",
    "GLFramebuffer",
    "GLImage",
    "GLObject",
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
    "show",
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


def show(
    array: object,
    title: str = "glcuda",
    *,
    axes: str = "",
    vmin: float | None = None,
    vmax: float | None = None,
    colormap: object = "viridis",
) -> "Viewer":
    """Shows the array as it is now, in the window of that title, and returns at once.

    It needs `pip install glcuda[viewer]`. The result has `close()`, `wait()` and `save(path)`.

    axes: a letter for each axis, where the shape leaves a doubt. H and W are the picture's, C its
        colours, N makes a grid, and each D is stepped through with the arrow keys.
    vmin, vmax: the range. An end that is left out is the least or the greatest finite value.
    colormap: for one channel, as in `Copy`.

    Drag to pan, and turn the wheel to zoom. R resets the view, Space pauses, and S saves a PNG.
    """
    return _load_viewer()(array, title, axes, vmin, vmax, colormap)


@functools.cache
def _load_viewer() -> "Callable[..., Viewer]":
    try:
        from ._viewer import viewer
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"glcuda: show() needs {error.name}. Run: pip install 'glcuda[viewer]'", name=error.name
        ) from None
    return viewer.show
