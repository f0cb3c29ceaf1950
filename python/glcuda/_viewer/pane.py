"""One picture, and the window that shows it if there is one. It all runs on the viewer's thread."""

import functools
import itertools
import math
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from .. import _core
from . import caption
from .context import Context
from .controls import HELP, Controls, grid_of
from .feed import DeviceFeed
from .painter import Painter
from .snapshots import Item, Snapshot
from .warn import warn
from .window import Window

# Each picture makes the GPU turn from the program's work to GL's and back. So a program that keeps
# the GPU busy gets fewer of them.
_PERIOD, _BUSY_PERIOD, _POLL = 1 / 300, 1 / 12, 0.002

# A snapshot over this size is let go before the next is asked for, which saves a third of the
# memory. The picture then cannot be moved until the GPU has finished the next.
_LARGE = 128 << 20


@functools.cache
def _warn_of_staging() -> None:
    warn(
        "no GL runs on the array's GPU, so show() passes each array through host memory. "
        "`python -m glcuda` says why."
    )


def _first_size(items: tuple[Item, ...]) -> tuple[int, int]:
    width, height = (
        max(size, 1) * cells
        for size, cells in zip(items[0].layout.extent, grid_of(items), strict=True)
    )
    scale = min(960 / width, 720 / height)
    scale = math.floor(scale) if scale > 1 else scale
    return max(round(width * scale), 640), max(round(height * scale), 360) + caption.HEIGHT


def _paste(picture: Any, part: Any, left: int, top: int) -> None:
    room = picture[top : top + len(part), left : left + part.shape[1]]
    room[...] = part[: room.shape[0], : room.shape[1]]


class Pane:
    def __init__(self, title: str, items: tuple[Item, ...], cuda_device: int | None) -> None:
        self.source: DeviceFeed | Snapshot | None = None
        self.pictures = 0  # How many new snapshots have been drawn.
        self.caption, self.controls = caption.Caption(), Controls()
        self.window: Window | None = None
        self.is_dismissed = False  # The user has closed the window.
        self._title, self._size = title, _first_size(items)
        self._context = Context(cuda_device)
        try:
            self._painter = Painter(self._context.get_proc_address)
        except BaseException:
            self._context.close()
            raise
        self._shown: Snapshot | None = None
        self._is_stale = self._had_to_wait = self._has_warned = False
        self._next_picture = 0.0

    def open_window(self, on_event: Callable[[], None]) -> None:
        self.is_dismissed = False
        try:
            self.window = Window(self._title, self._size, on_event)
        except OSError as error:
            self._lose_window(str(error))

    def _close_window(self) -> None:
        if self.window:
            self.window.close()
        self.window, self.controls.paused = None, False

    def _lose_window(self, why: str) -> None:
        self._close_window()
        if not self._has_warned:
            warn(f"the window {self._title!r} is gone: {why}. A later show() tries again.")
        self._has_warned = True

    def invalidate(self) -> None:
        self._is_stale = True

    def _take_events(self, window: Window) -> None:
        for name, *arguments in window.events():
            if name == "failed":
                return self._lose_window(*arguments)
            if name == "key" and arguments[0] in ("escape", "q"):
                self.is_dismissed = True
                return self._close_window()
            if name == "size":
                self._size = max(arguments[0], 1), max(arguments[1], caption.HEIGHT + 1)
            if name in ("size", "drawn"):
                self._has_warned = False
            elif name == "key" and arguments[0] == "s":
                self._save_under_new_name()
            else:
                getattr(self.controls, f"on_{name}")(*arguments)
            self._is_stale |= name != "drawn"
        return None

    def _save_under_new_name(self) -> None:
        stem = re.sub(r"[^\w-]+", "_", self._title)[:64]
        path = next(p for i in itertools.count(1) if not (p := Path(f"{stem}-{i}.png")).exists())
        try:
            self.picture().save(path)
            print(f"glcuda: saved {path.resolve()}", flush=True)
        except OSError as error:
            warn(f"cannot save {path}: {error}")

    def has_news(self) -> bool:
        source = self.source
        if isinstance(source, DeviceFeed):
            return source.has_news()
        return source is not None and source is not self._shown

    def take_news(self) -> bool:
        """Returns False if the GPU has not finished the snapshot yet."""
        self._context.make_current()
        source, now = self.source, time.monotonic()
        new = source.take(self._make_way, _POLL) if isinstance(source, DeviceFeed) else source
        if new is None:
            self._had_to_wait = True
            return False
        if new.feed and new.data._is_staged():
            _warn_of_staging()
        old, self._shown = self._shown, new
        self._painter.load(new, old is None or old.style.colors != new.style.colors)
        self._release(old)
        self._next_picture = now + (_BUSY_PERIOD if self._had_to_wait else _PERIOD)
        self._had_to_wait = False
        self.pictures += 1
        self.invalidate()
        return True

    def _make_way(self) -> None:
        if isinstance(self.source, DeviceFeed) and self.source.capacity > _LARGE:
            self.let_go_of(self.source)
        self._painter.finish()

    def let_go_of(self, feed: DeviceFeed) -> None:
        if self._shown and self._shown.feed is feed:
            self._context.make_current()
            self._release(self._shown)
            self._shown = None

    def retire(self, feed: DeviceFeed) -> None:
        """Frees the memory of a feed that no later snapshot will come from."""
        self.source = None
        if not self.controls.paused:
            self.let_go_of(feed)
        self._context.make_current()
        feed.close()
        _core.collect()

    def tick(self) -> float:
        """Does what is due. Returns how many seconds may pass before the next call."""
        if self.window:
            self._take_events(self.window)
        if not (window := self.window) or not window.is_ready:
            return math.inf  # The window's next event wakes the thread.
        if self.has_news() and not self.controls.paused and time.monotonic() >= self._next_picture:
            self.take_news()
        if self._is_stale and self._shown:
            self._is_stale = False
            window.present(self._size, self._draw(in_window=True).data)
        if not self.has_news() or self.controls.paused:
            return math.inf
        return _POLL if self._had_to_wait else max(self._next_picture - time.monotonic(), 0)

    def _draw(self, in_window: bool) -> Any:
        """The picture and its caption, as an array of RGBA."""
        assert self._shown is not None
        items, style, controls = self._shown.items, self._shown.style, self.controls
        width, height = self._size[0], self._size[1] - caption.HEIGHT
        self._context.make_current()
        self._painter.resize((width, height))
        jobs = controls.jobs(items, (width, height))
        if len(jobs) > 1:  # The cells may not cover everything.
            self._painter.clear()
        for slot, job in enumerate(jobs):
            self._painter.draw(slot, job, style)
        picture = np.empty((height + caption.HEIGHT, width, 4), np.uint8)
        self._painter.read(picture)

        findings = [self._painter.findings(slot) for slot in range(len(jobs))]
        for item, job, found in zip(items, jobs, findings, strict=True):
            if item.label:
                _paste(
                    picture,
                    caption.banner(caption.label_of(item.label, found))[:, : job.pixels[0]],
                    *job.corner,
                )
        for row, line in enumerate(HELP * (controls.shows_help and in_window)):
            _paste(picture, caption.banner(line), 20, 20 + 20 * row)
        notes = [*controls.notes(), "H for help" if in_window else self._title]
        self.caption = caption.describe(
            jobs[controls.hovered].layout, style, findings[controls.hovered], controls.index, notes
        )
        picture[height:] = caption.render(self.caption, width)
        return picture

    def picture(self) -> Image.Image:
        """What the window shows, with the title in its caption."""
        if self._shown is None:
            raise OSError("the first array has not arrived yet")
        return Image.fromarray(self._draw(in_window=False)).convert("RGB")

    @staticmethod
    def _release(snapshot: Snapshot | None) -> None:
        if snapshot is not None and isinstance(snapshot.data, _core.Frame):
            snapshot.data.release()

    def close(self) -> None:
        """Frees the queue's memory while the context that it is imported into is still there."""
        self._close_window()
        self._context.make_current()
        self._release(self._shown)
        self._shown = self.source = None
        _core.collect()
        self._context.close()
