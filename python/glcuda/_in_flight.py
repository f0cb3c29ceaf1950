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
_is_watched = False
_pinned_until: float | None = None  # When the pinned memory of host arrays is to be freed.


def release_finished() -> None:
    """The next copy calls this, so a loop gets its memory back without waiting for the watcher."""
    if _held:
        with _lock:
            while _held and _held[0][0].reached():
                _held.popleft()


def _watch() -> None:
    """The thread that lets go. It lives only while something is held."""
    global _is_watched, _pinned_until
    while True:
        time.sleep(0.05)
        release_finished()
        if _pinned_until is not None and time.monotonic() > _pinned_until:
            _pinned_until = None
            _core.free_pinned_memory()
        with _lock:
            if not _held and _pinned_until is None:
                _is_watched = False
                return


def _start_watching() -> None:
    global _is_watched
    with _lock, contextlib.suppress(RuntimeError):  # Python starts no thread while it exits.
        if not _is_watched:
            threading.Thread(target=_watch, name="glcuda.copy", daemon=True).start()
            _is_watched = True


def hold(marker: _core.Marker, arrays: object) -> None:
    _held.append((marker, arrays))
    _start_watching()


def hold_pinned_memory() -> None:
    """A loop of copies with host arrays uses the same again. It goes a second after the last."""
    global _pinned_until
    _pinned_until = time.monotonic() + 1
    _start_watching()
