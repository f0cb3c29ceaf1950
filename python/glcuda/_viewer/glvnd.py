"""Keeps a GLX window from locking the program out of EGL.

When a thread makes a GLX context current, and no other thread has any context current, NVIDIA's
driver rewrites libglvnd's entry points to lead straight to itself. For as long as that context
stays current, eglMakeCurrent then fails on every thread.
"""

import contextlib
import ctypes
import functools
import os
import sys
import threading
from collections.abc import Iterator

from .. import _core


@functools.cache
def _forbid_rewriting() -> bool:
    """Returns False if it may be too late, since libglvnd reads the variable only once."""
    if sys.platform != "linux":
        return True
    os.environ.setdefault("__GLVND_DISALLOW_PATCHING", "1")
    try:
        ctypes.CDLL("libEGL.so.1", os.RTLD_NOLOAD)
    except OSError:
        return True
    return False


def _hold_a_context(is_held: threading.Event, is_done: threading.Event) -> None:
    try:
        with contextlib.suppress(_core.Error):  # Then the program cannot use EGL either.
            context = _core.HeadlessContext()
            is_held.set()
            is_done.wait()
            context.release()
    finally:
        is_held.set()


@contextlib.contextmanager
def entry_points_left_alone() -> Iterator[None]:
    """Make a GLX context current inside this, if the thread may have none yet."""
    is_held, is_done = threading.Event(), threading.Event()
    other = threading.Thread(target=_hold_a_context, args=[is_held, is_done], daemon=True)
    with contextlib.ExitStack() as at_the_end:
        if not _forbid_rewriting() and threading.main_thread().is_alive():
            other.start()
            at_the_end.callback(other.join)
            at_the_end.callback(is_done.set)
            is_held.wait()
        yield
