"""The pipe between the user's process and the viewer's. Each end has a thread that reads it."""

import contextlib
import socket
import sys
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from .snapshots import Exported


class Connection:
    """A message is a pane's number, the name of a method, and arguments.

    The last argument may be a NumPy array of bytes or an `Exported`, which travel beside it.
    """

    def __init__(self, pipe: Any, deliver: Callable[..., None], on_end: Callable[[], None]) -> None:
        self._pipe = pipe
        # multiprocessing's own send_handle may wait for a reply, which the reader would take.
        if sys.platform != "win32":
            self._socket = socket.fromfd(pipe.fileno(), socket.AF_UNIX, socket.SOCK_STREAM)
            self._socket.setblocking(True)  # The program may have set a default timeout.
        threading.Thread(target=self._read, args=[deliver, on_end], daemon=True).start()

    def close(self) -> None:
        """For the thread that sends, once `on_end` has been called."""
        self._pipe.close()
        if sys.platform != "win32":
            self._socket.close()

    def send(self, *message: Any) -> None:
        """For one thread only. If the other process has gone, `on_end` tells of that."""
        last = message[-1]
        with contextlib.suppress(OSError):
            if isinstance(last, np.ndarray):
                self._pipe.send((message[:-1], True))
                self._pipe.send_bytes(last)
            else:
                self._pipe.send((message, False))
                if isinstance(last, Exported) and last.descriptor is not None:
                    socket.send_fds(self._socket, [b"."], [last.descriptor])

    def _read(self, deliver: Callable[..., None], on_end: Callable[[], None]) -> None:
        with contextlib.suppress(OSError, EOFError):
            while True:
                deliver(*self._receive())
        on_end()

    def _receive(self) -> Any:
        message, has_bytes = self._pipe.recv()
        if has_bytes:
            return *message, np.frombuffer(self._pipe.recv_bytes(), np.uint8)
        if isinstance(last := message[-1], Exported) and last.descriptor is not None:
            last.descriptor = None  # That number was the other process's.
            last.descriptor = next(iter(socket.recv_fds(self._socket, 1, 1)[1]), None)
        return message
