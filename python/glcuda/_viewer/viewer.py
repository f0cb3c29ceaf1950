"""The caller's side of a window."""

import contextlib
import functools
import io
import math
import os
import sys
import threading
import time
from pathlib import Path
from typing import Any

from PIL import Image

from .. import _colors
from . import inputs, notebook, snapshots
from .feed import DeviceFeed
from .loop import Loop
from .pane import Pane
from .snapshots import Item, Snapshot, Style
from .warn import warn
from .window import has_display

_lock = threading.RLock()
_viewers: dict[str, "Viewer"] = {}
_process = os.getpid()

MOST_WINDOWS = 32

# A window that the user has closed stays closed for as long as calls follow each other this soon.
# One that was lost is opened again no more often than this.
_STAYS_CLOSED = 2.0


@functools.cache
def _loop() -> Loop:
    if not has_display() and not notebook.running_shell():
        warn(
            "there is no display, so show() opens no window. Call save(path) on what it returns, "
            "or run with a display, such as that of ssh -X or a remote desktop."
        )
    return Loop()


def _require_own_process() -> None:
    if os.getpid() != _process:
        raise RuntimeError(
            "glcuda: the viewer does not work in a fork of a process that has used it"
        )


class Viewer:
    """A window of `glcuda.show`. Any thread may use it."""

    def __init__(self, title: str) -> None:
        self.title = title
        self._source: DeviceFeed | Snapshot | None = None
        self._feeds: dict[int | None, DeviceFeed] = {}
        self._pane: Pane | None = None
        self._last_picture: Image.Image | None = None  # Of a window that the user has closed.
        self._is_opened = self._has_ended = self._wants_window = False
        self._failure: Exception | None = None
        self._last_call, self._next_window = time.monotonic(), 0.0
        shell = notebook.running_shell()
        self._inline = notebook.InlinePicture(shell, self._png) if shell else None

    @property
    def closed(self) -> bool:
        """Whether the user or the program has closed the window."""
        pane = self._pane
        return self._has_ended or (pane is not None and pane.is_dismissed)

    def close(self) -> None:
        """Closes the window and frees its memory. The next `show` with this title opens another."""
        if not self._has_ended and os.getpid() == _process:
            _loop().submit(self._end).result()

    def wait(self, timeout: float | None = None) -> bool:
        """Waits for as long as there is a window, and says whether it has been closed."""
        _require_own_process()
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while self._has_window() and (left := deadline - time.monotonic()) > 0:
            time.sleep(min(left, 0.05))
        return self.closed

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the last call's picture, in the format that the name ends in, or else as a PNG."""
        self._picture().save(
            path, Image.registered_extensions().get(Path(path).suffix.lower(), "PNG")
        )

    def select(self, *indices: int) -> None:
        """Chooses the slice, as the arrow keys do, with an index for each axis that is stepped."""
        _require_own_process()

        def choose() -> None:
            if self._pane:
                self._pane.controls.chosen = chosen
                self._pane.invalidate()

        chosen = [index.__index__() for index in indices]
        _loop().submit(choose).result()
        if self._inline:
            self._inline.changed()

    def __repr__(self) -> str:
        return f"<glcuda viewer {self.title!r}: {'closed' if self.closed else 'open'}>"

    def _ipython_display_(self) -> None:
        if self._inline is None or self._has_ended:
            print(repr(self))
        elif not self._inline.is_in_this_cell:
            self._inline.changed()

    def _has_window(self) -> bool:
        """Or is about to get one."""
        pane = self._pane
        return not self.closed and (self._wants_window or (pane is not None and bool(pane.window)))

    def _png(self) -> bytes | None:
        if self._has_ended:
            return None
        self._picture().save(stored := io.BytesIO(), "PNG")
        return stored.getvalue()

    def _picture(self) -> Image.Image:
        _require_own_process()
        source = self._source
        wanted = source.put_count if isinstance(source, DeviceFeed) else 0

        def attempt() -> Image.Image | None:
            if self._last_picture:
                return self._last_picture
            if self._pane is None:
                why = (
                    f"failed: {self._failure}"
                    if self._failure
                    else "is closed, or has shown nothing"
                )
                raise RuntimeError(f"glcuda: the window {self.title!r} {why}")
            self._pane.source = self._source
            if self._pane.has_news():
                self._pane.take_news()
            is_late = isinstance(source, DeviceFeed) and source.taken < wanted
            return None if is_late and self._pane.has_news() else self._pane.picture()

        while (picture := _loop().submit(attempt).result()) is None:
            time.sleep(0.002)  # The windows stay alive while the GPU catches up.
        return picture

    def _update(self, arrays: dict[str, Any], axes: str, style: Style) -> None:
        source: DeviceFeed | Snapshot
        device = None
        if on_device := [array for array in arrays.values() if snapshots.is_on_device(array)]:
            device, scope = snapshots.device_of(on_device[0])
            with scope:
                if device not in self._feeds:
                    self._feeds[device] = DeviceFeed()
                source = self._feeds[device]
                if not source.put(arrays, axes, style):
                    return warn(
                        "show() does nothing while its stream is being captured into a graph. "
                        "Call it after the graph's replay."
                    )
        else:
            source = snapshots.host_snapshot(arrays, axes, style)
        if self._has_ended:
            return None
        fits = isinstance(source, DeviceFeed) and source.capacity <= 4 * source.nbytes
        if (
            self._retire_feeds(but=source if fits else None)
            and on_device
            and device not in self._feeds
        ):
            return self._update(arrays, axes, style)
        self._source = source
        if not self._has_window() and not self.closed and self._last_call >= self._next_window:
            self._wants_window, self._next_window = has_display(), self._last_call + _STAYS_CLOSED
        if not self._is_opened:
            self._is_opened = True
            _loop().submit(functools.partial(self._open, source.items, device))
        else:
            _loop().notify()
        if self._inline:
            self._inline.changed()
        return None

    def _retire_feeds(self, but: object) -> bool:
        """Gives back the memory of large feeds, and says whether there were any."""
        large = [key for key, feed in self._feeds.items() if feed.is_large and feed is not but]
        for key in large:
            self._source = None
            _loop().submit(functools.partial(self._retire, self._feeds.pop(key)))
        return bool(large)

    def _retire(self, feed: DeviceFeed) -> None:
        if self._pane:
            self._pane.retire(feed)
        feed.close()

    def _open(self, items: tuple[Item, ...], device: int | None) -> None:
        try:
            self._pane = Pane(self.title, items, device)
            _loop().tickers.append(self._tick)
        except Exception as error:
            self._fail(error)

    def _tick(self, must_close: bool) -> float | None:
        try:
            if (pane := self._pane) and not must_close:
                pane.source = self._source
                if self._wants_window and not pane.window:
                    pane.open_window(_loop().wake)
                self._wants_window = False
                seconds = pane.tick()
                if not pane.is_dismissed:
                    return seconds
                # The arrays of a loop that goes on are still taken, so that `save` has the last.
                if (left := self._last_call + _STAYS_CLOSED - time.monotonic()) > 0:
                    return left
                if pane.has_news():
                    pane.take_news()
                    return 0.01
                with contextlib.suppress(OSError):
                    self._last_picture = pane.picture()
            self._end()
        except Exception as error:
            self._fail(error)
        return None

    def _fail(self, error: Exception) -> None:
        self._failure = error.with_traceback(None)
        warn(f"the window {self.title!r} failed: {error}")
        with contextlib.suppress(Exception):  # It has been reported, and the thread must go on.
            self._end()

    def _end(self) -> None:
        self._has_ended = True
        pane, self._pane, self._source = self._pane, None, None
        for feed in list(self._feeds.values()):
            feed.close()
        if pane:
            pane.close()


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


def _show(given: Any, title: str, axes: str, vmin: Any, vmax: Any, colormap: Any) -> Viewer:
    _require_own_process()
    if not isinstance(title, str) or not isinstance(axes, str):
        raise TypeError("glcuda: title and axes are strings")
    if vmin is None and vmax is None and isinstance(colormap, str):
        style = _plain_style(colormap)
    else:
        ends = _end_of_range("vmin", vmin), _end_of_range("vmax", vmax)
        style = Style(*ends, _colors.table_of(colormap))
    arrays = inputs.labelled_arrays(given)
    with _lock:
        _loop()
        now, viewer = time.monotonic(), _viewers.get(title)
        is_recent = viewer is not None and now - viewer._last_call < _STAYS_CLOSED
        if viewer and viewer._failure and is_recent:
            viewer._last_call = now
            return viewer
        if viewer and viewer.closed and not is_recent:
            viewer.close()
        if viewer is None or viewer._has_ended:
            viewer = _new_viewer(title)
        viewer._last_call = now
        viewer._update(arrays, axes, style)
        return viewer


def show(*arguments: Any) -> Viewer:
    """Inside vmap or grad, PyTorch would wrap each tensor that is made on the way."""
    torch = sys.modules.get("torch")
    with torch._C._DisableFuncTorch() if torch else contextlib.nullcontext():
        return _show(*arguments)
