"""Zero-copy sharing of buffers and images between CUDA frameworks and OpenGL."""

import functools
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from . import _core, _in_flight, _kept
from ._arrays import DeviceArray
from ._copy import copy, copy_many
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
from ._hooks import BufferPart, ImagePart
from ._objects import GLObject
from ._options import Copy
from ._read import read
from ._video import Yuv

if TYPE_CHECKING:
    from ._viewer.viewer import Viewer

__version__: str = _core.version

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
    _in_flight.release_finished()
    _kept.drop_released()
    _core.free_pinned_memory()
    return _core.collect()


def show(
    array: object,
    title: str = "glcuda",
    *,
    axes: str = "",
    vmin: float | None = None,
    vmax: float | None = None,
    colormap: object = "viridis",
    cmap: object = None,
) -> "Viewer":
    """Shows the array as it is now, in the window of that title, and returns at once.

    It needs `pip install glcuda[viewer]`. It also takes whatever `read` takes, and a list or a dict
    of arrays, which it shows side by side. Press H in the window for the keys.

    axes: a letter for each axis, where the shape leaves a doubt. H and W are the picture's, C its
        colours, N makes a grid, and each D is stepped through with the arrow keys.
    vmin, vmax: the range. Without them, a colour image has its own colours, and anything else runs
        from its least to its greatest finite value.
    colormap, cmap: for one channel, as in `Copy`. The second is Matplotlib's name for the first.
    """
    colormap = colormap if cmap is None else cmap
    arguments = array, title, axes, vmin, vmax, colormap
    run = _show
    if _has_compiler():
        from torch import compiler

        # torch.compile would trace into the viewer, and warn of all that it cannot follow.
        run = compiler.disable(_show) if compiler.is_compiling() else _show
    viewer: Viewer = run(*arguments)
    return viewer


def _has_compiler() -> bool:
    return hasattr(getattr(sys.modules.get("torch"), "compiler", None), "is_compiling")


# torch.compile must call that and not trace it. It would walk sys.modules, which an import on any
# thread can change. This is the mark that torch.compiler.assume_constant_result gives.
vars(_has_compiler)["_dynamo_marked_constant"] = True


def _show(*arguments: object) -> Any:
    return _load_viewer().show(*arguments)


if not TYPE_CHECKING:  # A type checker would take any misspelt name for one of these.

    def __getattr__(name: str) -> object:
        if name != "Viewer":
            raise AttributeError(f"module 'glcuda' has no attribute {name!r}")
        return _load_viewer().Viewer


@functools.cache
def _load_viewer() -> Any:
    try:
        from ._viewer import titles
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"glcuda: show() needs {error.name}. Run: pip install 'glcuda[viewer]'", name=error.name
        ) from None
    return titles
