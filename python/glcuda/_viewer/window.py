"""The viewer's side of a window, which another process owns. Nothing here waits for that one."""

import contextlib
import json
import os
import queue
import struct
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any


class Window:
    def __init__(
        self,
        title: str,
        size: tuple[int, int],
        environment: dict[str, str],
        on_event: Callable[[], None],
    ) -> None:
        """`on_event` is called on another thread, when `events` has something new."""
        self._is_open, self._presented, self._drawn = False, 0, 0
        self._events: queue.SimpleQueue[list[Any]] = queue.SimpleQueue()
        self._outgoing: queue.SimpleQueue[bytes | memoryview] = queue.SimpleQueue()
        self._process = subprocess.Popen(
            [sys.executable, str(Path(__file__).with_name("window_process.py"))],
            bufsize=0,
            pipesize=1 << 20,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**environment, "PYTHONPATH": os.pathsep.join(filter(None, map(str, sys.path)))},
        )
        self._outgoing.put(json.dumps([title, *size]).encode() + b"\n")
        threading.Thread(target=self._write, daemon=True).start()
        threading.Thread(target=self._read, args=[on_event], daemon=True).start()

    def _write(self) -> None:
        assert self._process.stdin is not None
        with contextlib.suppress(OSError), self._process.stdin as pipe:
            while rest := memoryview(self._outgoing.get()):
                while rest:
                    rest = rest[pipe.write(rest) :]

    def _read(self, on_event: Callable[[], None]) -> None:
        assert self._process.stdout is not None
        unfinished = b""
        with self._process.stdout as pipe:
            while more := pipe.read(65536):
                *lines, unfinished = (unfinished + more).split(b"\n")
                for line in lines:
                    with contextlib.suppress(ValueError):  # Python's start-up files may print.
                        self._events.put(json.loads(line))
                on_event()
        self._events.put(["failed", f"its process ended with status {self._process.wait()}"])
        on_event()

    def events(self) -> Iterator[list[Any]]:
        """Each is a name, and then its arguments."""
        while not self._events.empty():
            event = self._events.get()
            self._is_open |= event[0] == "size"
            self._drawn += event[0] == "drawn"
            if event[0] != "drawn":
                yield event
            elif self._drawn == 1:
                yield ["works"]

    @property
    def is_ready(self) -> bool:
        """One picture is drawn here while the window shows the one before."""
        return self._is_open and self._presented - self._drawn < 2

    def present(self, size: tuple[int, int], rgba: memoryview) -> None:
        self._presented += 1
        self._outgoing.put(struct.pack("II", *size))
        self._outgoing.put(rgba.cast("B"))

    def close(self) -> None:
        self._outgoing.put(b"")
        self._process.kill()
