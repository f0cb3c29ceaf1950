"""The user's side of one picture in the viewer's process. It all runs on the courier's thread.

A snapshot crosses in three steps. This side offers one, the other asks for it when it is ready to
draw, and this side sends the newest once the GPU has finished that.
"""

import itertools
import math
import os
import re
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from .feed import Feed, Slot, Taken
from .server_process import ServerProcess
from .snapshots import Exported
from .warn import warn

_numbers = itertools.count(1)
_BUSY_AFTER = 0.002  # A snapshot that takes longer than this shows that the GPU has other work.


@cache
def _warn_of_staging() -> None:
    warn(
        "the viewer's GL cannot import memory of the array's GPU, so show() passes each array "
        "through host memory. `python -m glcuda` says more."
    )


class RemotePane:
    def __init__(
        self, server: ServerProcess, title: str, feed: Feed, on_lost: Callable[[str], None]
    ) -> None:
        """`on_lost` is told why the window or pane has gone, and gets "" once a window works."""
        self.server, self.has_failed = server, False
        self.pictures = 0  # How many snapshots have been sent.
        self.has_window = False  # Or is about to get one.
        self.is_dismissed = False  # The user has closed the window.
        self.has_offered = self.is_waiting_for_gpu = False
        self.lent: Taken | None = None  # It has been asked for, and the GPU has not finished it.
        self._title, self._feed, self._on_lost = title, feed, on_lost
        self._number, self._lent_at = next(_numbers), 0.0
        self._sent: Taken | None = None
        self._gl_device, self._exported = b"", set[int]()
        self._answers: list[Future[Any]] = []
        # Each request for the picture, and the count that `pictures` must reach before it is sent.
        self._waiting: list[tuple[Future[Any], int]] = []
        server.panes[self._number] = self
        assert feed.newest is not None
        device = feed.newest.data.device if isinstance(feed.newest.data, Slot) else None
        self._tell("open", title, feed.newest.snapshot.items, device)

    def _tell(self, method: str, *arguments: Any) -> None:
        self.server.send(self._number, method, *arguments)

    def ask(
        self, method: str, *arguments: Any, answer: "Future[Any] | None" = None
    ) -> "Future[Any]":
        """Calls a method of the other side's Pane."""
        self._answers.append(answer or Future())
        self._tell("answer", method, *arguments)
        return self._answers[-1]

    def ask_for_picture(self) -> "Future[Image.Image]":
        """Of the newest snapshot, even if there is no window or that is paused."""
        # A snapshot that is already lent may be older than the newest, so one more must follow it.
        more = 0 if self._feed.newest is self._sent else 1 if self.lent is None else 2
        self._waiting.append((Future(), self.pictures + more))
        self._tell("hurry")
        return self._waiting[-1][0]

    def select(self, indices: list[int]) -> None:
        self._tell("select", indices)

    def open_window(self) -> None:
        self.has_window, self.is_dismissed = True, False
        self._tell("open_window", dict(os.environ))  # The program may have named another display.

    def tick(self) -> float:
        """Does what is due. Returns how many seconds may pass before the next call."""
        if lent := self.lent:
            waited = time.monotonic() - self._lent_at
            slot = lent.data
            self.is_waiting_for_gpu = isinstance(slot, Slot) and not slot.memory.is_written()
            if self.is_waiting_for_gpu:
                return min(waited + 0.0001, 0.002)
            self._send(lent, is_gpu_busy=waited > _BUSY_AFTER)
        has_news = self._feed.newest is not self._sent
        if not self.has_offered:  # After an offer, the other side may let go of its snapshot.
            waiting, self._waiting = self._waiting, []
            for answer, pictures in waiting:
                if has_news and pictures > self.pictures:
                    self._waiting.append((answer, pictures))
                else:
                    self.ask("picture", answer=answer)
            if has_news:
                self.has_offered = True
                self._tell("offer", bool(self._waiting))
        return math.inf

    def _send(self, taken: Taken, is_gpu_busy: bool) -> None:
        data = self._exported_or_read(taken) if isinstance(taken.data, Slot) else taken.data
        self._exported &= self._feed.slot_numbers()
        self._tell("receive", taken.snapshot, is_gpu_busy, self._exported, data)
        self._sent, self.lent, self.has_offered = taken, None, False
        self.pictures += 1

    def _exported_or_read(self, taken: Taken) -> Any:
        slot: Slot = taken.data
        if slot.number in self._exported:
            return Exported(slot.number, slot.size, None)
        is_on_that_gpu = slot.memory.device_uuid() == self._gl_device
        if is_on_that_gpu and (descriptor := slot.memory.exported()) is not None:
            self._exported.add(slot.number)
            return Exported(slot.number, slot.size, descriptor)
        _warn_of_staging()
        data = np.empty(taken.snapshot.nbytes, np.uint8)
        slot.memory.read_into(data.ctypes.data, data.nbytes)
        return data

    def close(self) -> "Future[None]":
        closed = self.ask("close")
        closed.add_done_callback(lambda _: self.server.panes.pop(self._number, None))
        self.has_window, self.lent = False, None
        self._on_lost = lambda _: None
        self._refuse([answer for answer, _ in self._waiting], "it has been closed")
        return closed

    @staticmethod
    def _refuse(answers: "list[Future[Any]]", why: str) -> None:
        for answer in answers:
            if not answer.done():
                answer.set_exception(ConnectionError(why))

    def on_ready(self, still_shown: int, gl_device: bytes) -> None:
        self._gl_device = gl_device
        self.lent, self._lent_at = self._feed.lend(still_shown), time.monotonic()

    def on_answer(self, value: Any) -> None:
        self._answers.pop(0).set_result(value)

    def on_dismissed(self) -> None:
        self.has_window, self.is_dismissed = False, True

    def on_window_works(self) -> None:
        self._on_lost("")

    def on_window_lost(self, why: str) -> None:
        self._on_lost(why)
        self.has_window = False

    def on_failed(self, why: str, is_first: bool = True) -> None:
        """The other side's pane is no more. If all go at once, only the first gives a warning."""
        if is_first:
            self._on_lost(why)
        self.has_failed, self.has_window, self.lent = True, False, None
        self._refuse(self._answers + [answer for answer, _ in self._waiting], why)
        self.server.panes.pop(self._number, None)

    def on_save(self, picture: Image.Image) -> None:
        stem = re.sub(r"[^\w-]+", "_", self._title)[:64]
        path = next(p for i in itertools.count(1) if not (p := Path(f"{stem}-{i}.png")).exists())
        try:
            picture.save(path)
            print(f"glcuda: saved {path.resolve()}", flush=True)
        except OSError as error:
            warn(f"cannot save {path}: {error}")
