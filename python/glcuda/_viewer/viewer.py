"""The caller's side of a window."""

import functools
import io
import math
import os
import threading
import time
import warnings
from typing import Any

from PIL import Image

from .. import _colors
from . import notebook, snapshots
from .layout import Layout
from .loop import Loop
from .pane import Pane
from .snapshots import DeviceFeed, Snapshot, Style

_lock = threading.RLock()
_viewers: dict[str, "Viewer"] = {}
_process = os.getpid()

# A window that the user has closed stays closed for as long as calls follow each other this soon.
_STAYS_CLOSED = 2.0


@functools.cache
def _loop() -> Loop:
    loop = Loop()
    if not loop.glfw and not notebook.running_shell():
        warnings.warn(
            "glcuda: there is no display, so show() opens no window. Call save(path) on what it "
            "returns, or run with a display, such as that of ssh -X or a remote desktop.",
            RuntimeWarning,
            stacklevel=5,
        )
    return loop


class Viewer:
    """A window of `glcuda.show`. Any thread may use it."""

    def __init__(self, title: str) -> None:
        self.title = title
        self._source: DeviceFeed | Snapshot | None = None
        self._feeds: dict[object, DeviceFeed] = {}
        self._pane: Pane | None = None
        self._is_opened = self._is_dismissed = False
        self._failure: Exception | None = None
        self._closed = threading.Event()
        self._last_call = time.monotonic()
        shell = notebook.running_shell()
        self._inline = notebook.InlinePicture(shell, self._png) if shell else None

    @property
    def closed(self) -> bool:
        return self._closed.is_set()

    def close(self) -> None:
        """Closes the window and frees its memory. The next `show` with this title opens another."""
        if not self.closed:
            _loop().submit(lambda: self._tick(True)).result()

    def wait(self, timeout: float | None = None) -> bool:
        """Waits until the window is closed, and says whether it is. It needs a display."""
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while _loop().glfw and not self.closed and (left := deadline - time.monotonic()) > 0:
            self._closed.wait(min(left, 0.1))  # On Windows, Ctrl-C does not interrupt a long wait.
        return self.closed

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes what the window shows as a PNG, once the last call's array has arrived."""
        self._picture().save(path, "PNG")

    def __repr__(self) -> str:
        return f"<glcuda viewer {self.title!r}: {'closed' if self.closed else 'open'}>"

    def _ipython_display_(self) -> None:
        if self._inline is None or _loop().glfw or self.closed:
            print(repr(self))
        elif not self._inline.is_in_this_cell:
            self._inline.changed()

    def _png(self) -> bytes | None:
        if self.closed:
            return None
        self._picture().save(stored := io.BytesIO(), "PNG")
        return stored.getvalue()

    def _picture(self) -> Image.Image:
        source = self._source
        wanted = source.published if isinstance(source, DeviceFeed) else 0

        def attempt() -> Image.Image | None:
            if self._pane is None:
                raise RuntimeError(
                    f"glcuda: the window {self.title!r} "
                    + (
                        f"failed: {self._failure}"
                        if self._failure
                        else "is closed, or has shown nothing"
                    )
                )
            self._pane.source = self._source
            if self._pane.has_news():
                self._pane.take_news()
            is_late = isinstance(source, DeviceFeed) and source.taken < wanted
            return None if is_late and self._pane.has_news() else self._pane.picture()

        while (picture := _loop().submit(attempt).result()) is None:
            time.sleep(0.002)  # The windows stay alive while the GPU catches up.
        return picture

    def _update(self, array: Any, axes: str, style: Style) -> None:
        source: DeviceFeed | Snapshot
        if snapshots.is_on_device(array):
            device, scope = snapshots.device_of(array)
            with scope:
                if device not in self._feeds:
                    self._feeds[device] = DeviceFeed()
                source = self._feeds[device]
                if not source.put(array, axes, style):
                    return warnings.warn(
                        "glcuda: show() does nothing while its stream is being captured into a "
                        "graph. Call it after the graph's replay.",
                        RuntimeWarning,
                        stacklevel=4,
                    )
        else:
            source = snapshots.host_snapshot(array, axes, style)
        if self.closed:
            return None
        self._source = source
        if not self._is_opened:
            self._is_opened = True
            _loop().submit(functools.partial(self._open, source.layout))
        else:
            _loop().notify()
        if self._inline and not _loop().glfw:
            self._inline.changed()
        return None

    def _open(self, layout: Layout) -> None:
        try:
            self._pane = Pane(self.title, layout, _loop().glfw)
            _loop().tickers.append(self._tick)
        except Exception as error:
            self._fail(error)

    def _tick(self, must_close: bool) -> float | None:
        try:
            if self._pane and not must_close and not self._pane.surface.should_close:
                self._pane.source = self._source
                return self._pane.tick()
            self._is_dismissed = self._is_dismissed or not (must_close or self.closed)
            self._end()
        except Exception as error:
            self._fail(error)
        return None

    def _fail(self, error: Exception) -> None:
        self._failure, self._is_dismissed = error.with_traceback(None), True
        warnings.warn(
            f"glcuda: the window {self.title!r} failed: {error}", RuntimeWarning, stacklevel=1
        )
        self._end()

    def _end(self) -> None:
        pane, self._pane, self._source = self._pane, None, None
        try:
            for feed in list(self._feeds.values()):
                feed.close()
            if pane:
                pane.close()
        finally:
            self._closed.set()


def _end_of_range(name: str, given: Any) -> float | None:
    if given is not None and not math.isfinite(given):
        raise ValueError(f"glcuda: {name} is {given!r}; give a finite number, or leave it out")
    return None if given is None else float(given)


@functools.cache
def _plain_style(colormap: str) -> Style:
    return Style(None, None, _colors.table_of(colormap))


def show(array: Any, title: str, axes: str, vmin: Any, vmax: Any, colormap: Any) -> Viewer:
    if os.getpid() != _process:
        raise RuntimeError("glcuda: show() does not work in a fork of a process that has used it")
    if not isinstance(title, str) or not isinstance(axes, str):
        raise TypeError("glcuda: title and axes are strings")
    if vmin is None and vmax is None and isinstance(colormap, str):
        style = _plain_style(colormap)
    else:
        ends = _end_of_range("vmin", vmin), _end_of_range("vmax", vmax)
        style = Style(*ends, _colors.table_of(colormap))
    with _lock:
        _loop()
        now, viewer = time.monotonic(), _viewers.get(title)
        if viewer is None or viewer.closed:
            if viewer and viewer._is_dismissed and now - viewer._last_call < _STAYS_CLOSED:
                viewer._last_call = now
                return viewer
            viewer = _viewers[title] = Viewer(title)
        viewer._last_call = now
        viewer._update(array, axes, style)
        return viewer
