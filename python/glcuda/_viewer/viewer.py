"""The caller's side of a window."""

import contextlib
import functools
import io
import math
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any, TypeVar

from PIL import Image

from . import inputs, notebook, snapshots
from .courier import Courier
from .feed import Feed
from .remote_pane import RemotePane
from .snapshots import Style
from .warn import warn

Result = TypeVar("Result")

_process = os.getpid()

# A window that the user has closed stays closed for as long as calls follow each other this soon.
# One that was lost is opened again no more often than this.
STAYS_CLOSED = 2.0


def _has_display() -> bool:
    return sys.platform == "win32" or bool(os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY"))


@functools.cache
def _courier() -> Courier:
    if not _has_display() and not notebook.running_shell():
        warn(
            "there is no display, so show() opens no window. Call save(path) on what it returns, "
            "or run with a display, such as that of ssh -X or a remote desktop."
        )
    return Courier()


def require_own_process() -> None:
    if os.getpid() != _process:
        raise RuntimeError(
            "glcuda: the viewer does not work in a fork of a process that has used it"
        )


class Viewer:
    """A window of `glcuda.show`. Any thread may use it."""

    def __init__(self, title: str) -> None:
        _courier()
        self.title = title
        self._feed = Feed()
        self._pane: RemotePane | None = None  # There is none until a picture is needed.
        self._chosen: list[int] = []
        self._last_picture: Future[Image.Image] | None = None  # Of a window that the user closed.
        self._is_opened = self._has_ended = self._wants_window = self._has_warned = False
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
            with contextlib.suppress(ConnectionError):
                self._wait_for(self._end)

    def wait(self, timeout: float | None = None) -> bool:
        """Waits for as long as there is a window, and says whether it has been closed."""
        require_own_process()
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
        require_own_process()
        self._chosen = [index.__index__() for index in indices]
        _courier().submit(lambda: self._pane.select(self._chosen) if self._pane else None)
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
        return not self.closed and (self._wants_window or (pane is not None and pane.has_window))

    def _png(self) -> bytes | None:
        try:
            self._picture().save(stored := io.BytesIO(), "PNG")
        except RuntimeError:  # It is closed, or has given its warning.
            return None
        return stored.getvalue()

    def _picture(self) -> Image.Image:
        require_own_process()
        with contextlib.suppress(ConnectionError):  # A new process can draw the same snapshot.
            return self._wait_for(self._ask_for_picture)
        try:
            return self._wait_for(self._ask_for_picture)
        except ConnectionError as error:
            raise RuntimeError(f"glcuda: the window {self.title!r} failed: {error}") from None

    def _wait_for(self, ask: Callable[[], "Future[Result] | None"]) -> Result:
        def waits_for_gpu() -> bool:
            pane = self._pane
            return pane is not None and pane.is_waiting_for_gpu

        answer: Any = _courier().result_of(_courier().submit(ask))
        result: Result = answer and _courier().result_of(answer, waits_for_gpu)
        return result

    def _take_snapshot(self, given: Any, axes: str, style: Style, kind: object) -> bool:
        arrays = inputs.labelled_arrays(given)
        if on_device := [array for array in arrays.values() if snapshots.is_on_device(array)]:
            device, scope = snapshots.device_of(on_device[0])
            with scope:
                return self._feed.put(arrays, axes, style, device, kind)
        self._feed.put_from_host(*snapshots.host_snapshot(arrays, axes, style))
        return True

    def _update(self, given: Any, axes: str, style: Style) -> None:
        feed, self._last_call = self._feed, time.monotonic()
        address, kind = inputs.dense_tensor(given, axes)
        if kind is None or not feed.put_again(address, kind, style):
            # Inside vmap or grad, PyTorch would wrap each tensor that is made on the way.
            torch = sys.modules.get("torch")
            with torch._C._DisableFuncTorch() if torch else contextlib.nullcontext():
                if not self._take_snapshot(given, axes, style, kind):
                    return warn(
                        "show() does nothing while its stream is being captured into a graph. "
                        "Call it after the graph's replay."
                    )
        if self._last_call >= self._next_window and not self._has_window() and not self.closed:
            self._wants_window, self._next_window = _has_display(), self._last_call + STAYS_CLOSED
        pane = self._pane
        if not self._is_opened:
            self._is_opened = True
            _courier().submit(lambda: _courier().tickers.append(self._tick))
        elif self._wants_window or feed.has_garbage or (pane and not pane.has_offered):
            _courier().wake()
        if self._inline:
            self._inline.changed()
        return None

    # The rest runs on the courier's thread.

    def _live_pane(self) -> RemotePane:
        if self._pane is None or self._pane.has_failed:
            try:
                self._pane = RemotePane(_courier().server(), self.title, self._feed, self._hear)
            except OSError as error:
                raise ConnectionError(f"cannot start the viewer's process: {error}") from None
            self._pane.select(self._chosen)
        return self._pane

    def _ask_for_picture(self) -> "Future[Image.Image]":
        if self._has_ended and self._last_picture and not self._last_picture.exception(0):
            return self._last_picture
        if self._feed.newest is None:
            raise RuntimeError(f"glcuda: the window {self.title!r} is closed, or has shown nothing")
        return self._live_pane().ask_for_picture()

    def _hear(self, why_lost: str) -> None:
        """There is one warning, until a window has worked again."""
        if why_lost and not self._has_warned:
            warn(f"the window {self.title!r} is gone: {why_lost}. A later show() tries again.")
        self._has_warned = bool(why_lost)

    def _tick(self) -> float | None:
        try:
            seconds = math.inf if self._has_ended else self._serve()
            if self._feed.has_garbage:
                self._feed.tidy(self._pane.lent if self._pane else None)
        except Exception as error:  # The thread must go on.
            self._hear(str(error))
            with contextlib.suppress(Exception):
                self._end()
            return None
        if self._feed.has_garbage:
            return min(seconds, 0.01)
        return None if self._has_ended else seconds

    def _serve(self) -> float:
        if self._wants_window:
            try:
                self._live_pane().open_window()
            except ConnectionError as error:
                self._hear(str(error))
            self._wants_window = False
        if (pane := self._pane) is None or pane.has_failed:
            return math.inf
        if not pane.is_dismissed:
            return pane.tick()
        # The arrays of a loop that goes on are still taken, so that `save` has the last.
        if (left := self._last_call + STAYS_CLOSED - time.monotonic()) > 0:
            self._last_picture = None
        elif self._last_picture is None:
            self._last_picture = pane.ask_for_picture()
        elif self._last_picture.done():
            self._end()
            return 0
        return min(pane.tick(), left if left > 0 else math.inf)

    def _end(self) -> "Future[None] | None":
        self._has_ended = True
        if self._last_picture and not self._last_picture.done():
            self._last_picture = None
        pane, self._pane = self._pane, None
        closed = pane.close() if pane and not pane.has_failed else None
        self._feed.close()
        self._feed.tidy(None)
        return closed
