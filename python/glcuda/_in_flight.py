"""Keeps arrays alive until the copies that use them have run.

A framework may reuse a dropped array's memory at once, unaware of the stream that still reads it.
"""

import contextlib
import threading
import time
from collections import deque

from . import _core

_held: deque[tuple[_core.Marker, object]] = deque()
_lock = threading.RLock()
_watcher: threading.Thread | None = None


def release_finished() -> None:
    """The next copy calls this, so a loop gets its memory back without waiting for the watcher."""
    if _held:
        with _lock:
            while _held and _held[0][0].reached():
                _held.popleft()


def _watch() -> None:
    global _watcher
    while _watcher is not None:
        time.sleep(0.05)
        with _lock:
            release_finished()
            if not _held:
                _watcher = None
                return


def hold(marker: _core.Marker, arrays: object) -> None:
    """A thread lets go of the arrays. It lives only while something is held."""
    global _watcher
    with _lock:
        _held.append((marker, arrays))
        if _watcher is None:
            _watcher = threading.Thread(target=_watch, name="glcuda.copy", daemon=True)
            with contextlib.suppress(RuntimeError):  # Python starts no thread while it exits.
                _watcher.start()
