"""Checks the arguments of `show`, and finds the viewer that has the title."""

import functools
import importlib.util
import math
import threading
import time
from typing import Any

from .. import _colors
from .snapshots import Style
from .viewer import STAYS_CLOSED, Viewer, require_own_process

for _name in ("glfw", "moderngl"):  # Only the viewer's processes import these.
    if importlib.util.find_spec(_name) is None:
        raise ModuleNotFoundError(name=_name)

MOST_WINDOWS = 32

_lock = threading.RLock()
_viewers: dict[str, Viewer] = {}


def _end_of_range(name: str, given: Any) -> float | None:
    if given is not None and not math.isfinite(given):
        raise ValueError(f"glcuda: {name} is {given!r}; give a finite number, or leave it out")
    return None if given is None else float(given)


@functools.cache
def _plain_style(colormap: str) -> Style:
    return Style(None, None, _colors.table_of(colormap))


def _new_viewer(title: str) -> Viewer:
    for old, viewer in list(_viewers.items()):
        if viewer._has_ended or not viewer._is_opened:
            del _viewers[old]
    if len(_viewers) >= MOST_WINDOWS:
        raise ValueError(
            f"glcuda: cannot show {title!r}: {MOST_WINDOWS} windows are open, which is the limit. "
            "Use one title for every step, or close some."
        )
    return _viewers.setdefault(title, Viewer(title))


def show(given: Any, title: str, axes: str, vmin: Any, vmax: Any, colormap: Any) -> Viewer:
    require_own_process()
    if not isinstance(title, str) or not isinstance(axes, str):
        raise TypeError("glcuda: title and axes are strings")
    if vmin is None and vmax is None and isinstance(colormap, str):
        style = _plain_style(colormap)
    else:
        ends = _end_of_range("vmin", vmin), _end_of_range("vmax", vmax)
        style = Style(*ends, _colors.table_of(colormap))
    with _lock:
        viewer = _viewers.get(title)
        if viewer and time.monotonic() - viewer._last_call >= STAYS_CLOSED and viewer.closed:
            viewer.close()
        if viewer is None or viewer._has_ended:
            viewer = _new_viewer(title)
        viewer._update(given, axes, style)
        return viewer
