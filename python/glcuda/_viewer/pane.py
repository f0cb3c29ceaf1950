"""One picture and its controls. All of this runs on the viewer's thread."""

import functools
import itertools
import math
import re
import time
import warnings
from pathlib import Path
from typing import Any

from PIL import Image

from .. import _core
from . import caption
from .camera import Camera
from .layout import Layout
from .painter import Painter
from .snapshots import DeviceFeed, Snapshot
from .surfaces import Headless, Window

# Each picture makes the GPU turn from the program's work to GL's and back. So a program that keeps
# the GPU busy gets fewer of them.
_PERIOD, _BUSY_PERIOD, _POLL = 1 / 240, 1 / 20, 0.002


@functools.cache
def _warn_of_staging() -> None:
    warnings.warn(
        "glcuda: the window's GL does not run on the array's GPU, so show() passes each "
        "picture through host memory. `python -m glcuda` says why.",
        RuntimeWarning,
        stacklevel=1,
    )


def _first_size(layout: Layout) -> tuple[int, int]:
    width, height = (max(size, 1) for size in layout.extent)
    scale = min(960 / width, 720 / height)
    scale = math.floor(scale) if scale > 1 else scale
    return max(round(width * scale), 640), max(round(height * scale), 360) + caption.HEIGHT


class Pane:
    def __init__(self, title: str, layout: Layout, glfw: Any) -> None:
        self.source: DeviceFeed | Snapshot | None = None
        self.pictures = 0  # How many new snapshots have been drawn.
        self.caption = caption.Caption()
        self._title, self._camera = title, Camera()
        size = _first_size(layout)
        self.surface: Any = Window(glfw, size, title, self) if glfw else Headless(size)
        try:
            self._painter = Painter(self.surface.get_proc_address)
        except BaseException:
            self.surface.close()
            raise
        self._shown: Snapshot | None = None
        self._written: caption.Caption | None = None
        self._cursor: tuple[float, float] | None = None
        self._chosen: list[int] = []
        self._stepped_axis = 0
        self._paused = self._is_stale = self._had_to_wait = False
        self._next_picture = self._next_drawing = 0.0

    def invalidate(self) -> None:
        self._is_stale = True

    def on_move(self, cursor: tuple[float, float] | None, dragging: bool) -> None:
        if dragging and cursor and self._cursor:
            self._camera.pan(cursor[0] - self._cursor[0], cursor[1] - self._cursor[1])
        self._cursor = cursor
        self.invalidate()

    def on_scroll(self, up: float) -> None:
        if self._cursor:
            self._camera.zoom(2 ** (up / 2), *self._cursor)
            self.invalidate()

    def on_key(self, key: str | None) -> None:
        if key == "r":
            self._camera.is_fitted = True
        elif key == "space":
            self._paused = not self._paused
        elif key == "s":
            self._save_under_new_name()
        elif key in ("left", "right") and self._chosen:
            self._chosen[self._stepped_axis] += 1 if key == "right" else -1
        elif key in ("up", "down") and self._chosen:
            self._stepped_axis += 1 if key == "down" else -1
            self._stepped_axis %= len(self._chosen)
        self.invalidate()

    def _save_under_new_name(self) -> None:
        stem = re.sub(r"[^\w-]+", "_", self._title)
        path = next(p for i in itertools.count(1) if not (p := Path(f"{stem}-{i}.png")).exists())
        try:
            self.picture().save(path)
            print(f"glcuda: saved {path.resolve()}", flush=True)
        except OSError as error:
            warnings.warn(f"glcuda: cannot save {path}: {error}", RuntimeWarning, stacklevel=1)

    def has_news(self) -> bool:
        source = self.source
        if self._paused or source is None:
            return False
        return (
            source.taken < source.published
            if isinstance(source, DeviceFeed)
            else source is not self._shown
        )

    def take_news(self) -> bool:
        """Returns False if the GPU has not finished the snapshot yet."""
        self.surface.make_current()
        source, period = self.source, _PERIOD
        if isinstance(source, DeviceFeed):
            before = source.taken
            new = source.take()
            if new is not None and new.data._is_staged():
                _warn_of_staging()
            # Many snapshots since the last picture mean that there is little work between them.
            is_behind = self._had_to_wait or source.taken + 1 < source.published
            period = _BUSY_PERIOD if is_behind and source.taken - before <= 16 else _PERIOD
        else:
            new = source
        if new is None:
            self._had_to_wait = time.monotonic() > self._next_picture + _POLL
            return False
        old, self._shown, self._had_to_wait = self._shown, new, False
        self._painter.load(new, old is None or old.style.colors != new.style.colors)
        if old is not None and old.layout.extent != new.layout.extent:
            self._camera.is_fitted = True
        self._release(old)
        self._next_picture = time.monotonic() + period
        self.pictures += 1
        self.invalidate()
        return True

    def tick(self) -> float:
        """Does what is due. Returns how many seconds may pass before the next call."""
        if not self.surface.has_window:
            return math.inf
        if not self.has_news():
            self._next_picture = max(self._next_picture, time.monotonic())
        elif time.monotonic() >= self._next_picture:
            self.take_news()
        if self._is_stale and self._shown and time.monotonic() >= self._next_drawing:
            self._next_drawing = time.monotonic() + _PERIOD
            self._draw(present=True)
        waits = [max(self._next_picture - time.monotonic(), _POLL)] if self.has_news() else []
        if self._is_stale and self._shown:
            waits.append(self._next_drawing - time.monotonic())
        return max(min(waits, default=math.inf), 0)

    def _draw(self, present: bool) -> None:
        """The caption tells what a drawing found, so it takes one more drawing to show it."""
        assert self._shown is not None
        self.surface.make_current()
        layout, (width, height) = self._shown.layout, self.surface.size
        pixels = max(width, 1), max(height - caption.HEIGHT, 1)
        if self._painter.resize((pixels[0], pixels[1] + caption.HEIGHT)):
            self._written = None
        self._camera.fit(layout.extent, pixels)
        chosen = [*self._chosen, *[0] * len(layout.slices)]
        self._chosen = [
            max(min(at, size - 1), 0) for at, size in zip(chosen, layout.slices, strict=False)
        ]
        self._stepped_axis = min(self._stepped_axis, max(len(self._chosen) - 1, 0))

        index = None
        if self._cursor and 0 <= self._cursor[1] < pixels[1] and layout.count > 0:
            index = layout.index_at(*self._camera.element_at(*self._cursor), self._chosen)
        probed = [] if index is None else layout.channel_elements(index)
        spans = self._camera.spans(layout.extent, pixels)
        self._write_caption(pixels)
        self._painter.draw(self._shown, spans, pixels, layout.first_element(self._chosen), probed)
        if present:
            self._painter.present()
            self.surface.swap()
        found = self._painter.findings()
        self.caption = caption.describe(
            layout, self._shown.style, found, index, self._notes(layout)
        )
        # While new snapshots keep coming, the next one brings the caption with it.
        self._is_stale = not present or (self.caption != self._written and not self.has_news())
        if not present:
            self._write_caption(pixels)

    def _write_caption(self, pixels: tuple[int, int]) -> None:
        if self._written != self.caption:
            rows = caption.render(self.caption, pixels[0])
            self._painter.write_rows(pixels[1], (pixels[0], caption.HEIGHT), rows)
            self._written = self.caption

    def _notes(self, layout: Layout) -> list[str]:
        steps = [
            f"<{at}> of {size}" if axis == self._stepped_axis else f"{at} of {size}"
            for axis, (at, size) in enumerate(zip(self._chosen, layout.slices, strict=True))
        ]
        return [f"slice {', '.join(steps)}"] * bool(steps) + ["paused"] * self._paused

    def picture(self) -> Image.Image:
        """What the window shows, with the caption."""
        if self._shown is None:
            raise OSError("the first array has not arrived yet")
        self._draw(present=False)
        width, height = self.surface.size
        size = max(width, 1), max(height, caption.HEIGHT + 1)
        return Image.frombytes("RGBA", size, self._painter.read()).convert("RGB")

    @staticmethod
    def _release(snapshot: Snapshot | None) -> None:
        if snapshot is not None and isinstance(snapshot.data, _core.Frame):
            snapshot.data.release()

    def close(self) -> None:
        """Frees the queue's memory while the context that it is imported into is still there."""
        self.surface.make_current()
        self._release(self._shown)
        self._shown = self.source = None
        _core.collect()
        self.surface.close()
