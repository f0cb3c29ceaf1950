"""One picture, and the window that shows it if there is one. This is in the viewer's process."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image

from . import caption
from .context import Context
from .controls import HELP, Controls, grid_of
from .painter import Painter
from .snapshots import Exported, Item, Snapshot
from .window import Window

# Each picture makes the GPU turn from the program's work to GL's and back. So a program that keeps
# the GPU busy gets fewer of them.
_PERIOD, _BUSY_PERIOD = 1 / 300, 1 / 12

# A snapshot over this size is let go before the next is asked for, which saves a third of the
# memory. The picture then cannot be moved until the GPU has finished the next.
_LARGE = 128 << 20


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
    """`tell` calls a method of the RemotePane, which calls the public methods of this class."""

    def __init__(
        self,
        tell: Callable[..., None],
        wake: Callable[[], None],
        title: str,
        items: tuple[Item, ...],
        cuda_device: int | None,
    ) -> None:
        self.caption, self.controls = caption.Caption(), Controls()
        self._tell, self._wake = tell, wake
        self._title, self._size = title, _first_size(items)
        self._context = Context(cuda_device)
        try:
            self._painter = Painter(self._context.get_proc_address)
        except BaseException:
            self._context.close()
            raise
        self._window: Window | None = None
        self._shown: Snapshot | None = None
        self._shown_slot = 0  # The number of the device memory that holds it, if any does.
        self._is_stale = self._has_offer = self._is_hurried = self._wants_to_save = False
        self._asked_at = self._next_picture = 0.0

    def open_window(self, environment: dict[str, str]) -> None:
        self._close_window()
        try:
            self._window = Window(self._title, self._size, environment, self._wake)
        except OSError as error:
            self._tell("window_lost", str(error))

    def select(self, indices: list[int]) -> None:
        self.controls.chosen, self._is_stale = indices, True

    def offer(self, is_hurried: bool) -> None:
        self._has_offer, self._is_hurried = True, is_hurried

    def hurry(self) -> None:
        """The snapshot on offer is needed now, whatever the window does."""
        self._is_hurried = True

    def receive(self, snapshot: Snapshot, is_gpu_busy: bool, slots: set[int], data: Any) -> None:
        """`data` is an Exported or a NumPy array. Later snapshots may be in any of `slots`."""
        self._context.make_current()
        old, self._shown = self._shown, snapshot
        self._shown_slot = data.number if isinstance(data, Exported) else 0
        self._painter.load(snapshot, data, old is None or old.style.colors != snapshot.style.colors)
        self._painter.imports.keep_only(slots | {self._shown_slot})
        self._next_picture = (
            time.monotonic() + _BUSY_PERIOD if is_gpu_busy else self._asked_at + _PERIOD
        )
        self._is_stale = True

    def tick(self) -> float:
        """Does what is due. Returns how many seconds may pass before the next call."""
        if self._window:
            self._take_events(self._window)
        if self._wants_to_save and self._shown:
            self._wants_to_save = False
            self._tell("save", self.picture())
        window = self._window if self._window and self._window.is_ready else None
        if window and self._is_stale and self._shown:
            self._is_stale = False
            window.present(self._size, self._draw(in_window=True).data)
        if self._has_offer and (self._is_hurried or (window and not self.controls.paused)):
            if not self._is_hurried and (left := self._next_picture - time.monotonic()) > 0:
                return left
            self._ask_for_snapshot()
        return math.inf  # The window's next event, or the next message, wakes the loop.

    def _ask_for_snapshot(self) -> None:
        """Every drawing has been waited for, so GL has finished with the other slots."""
        if self._shown and self._shown_slot and self._shown.nbytes > _LARGE:
            self._shown, self._shown_slot = None, 0
        self._has_offer, self._asked_at = False, time.monotonic()
        self._tell("ready", self._shown_slot, self._painter.imports.device_uuid)

    def _close_window(self) -> None:
        if self._window:
            self._window.close()
        self._window, self.controls.paused = None, False

    def _take_events(self, window: Window) -> None:
        for name, *arguments in window.events():
            if name == "failed":
                self._close_window()
                return self._tell("window_lost", *arguments)
            if name == "key" and arguments[0] in ("escape", "q"):
                self._close_window()
                return self._tell("dismissed")
            if name == "size":
                self._size = max(arguments[0], 1), max(arguments[1], caption.HEIGHT + 1)
            elif name == "key" and arguments[0] == "s":
                self._wants_to_save = True
            elif name == "works":
                self._tell("window_works")
            else:
                getattr(self.controls, f"on_{name}")(*arguments)
            self._is_stale |= name != "works"
        return None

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
        return Image.fromarray(self._draw(in_window=False)).convert("RGB")

    def close(self) -> None:
        self._close_window()
        self._context.make_current()
        self._painter.imports.keep_only(set())
        self._context.close()
