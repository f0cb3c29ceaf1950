"""The viewer's process. It draws on the arrays' GPUs, and has no CUDA context.

Whatever happens to a GL driver here ends only this process. It ends when its parent does.
"""

import contextlib
import functools
import os
import sys
from multiprocessing import connection
from typing import Any

from .connection import Connection
from .loop import Loop
from .pane import Pane


class Server:
    def __init__(self, pipe: Any, parent: int) -> None:
        self._parent, self._loop = parent, Loop()
        self._panes: dict[int, Pane] = {}
        self._connection = Connection(pipe, self._deliver, functools.partial(os._exit, 0))

    def run(self) -> None:
        self._loop.tickers.append(self._tick)
        self._loop.run()

    def _deliver(self, number: int, *call: Any) -> None:
        self._loop.submit(functools.partial(self._guarded, number, self._call, number, *call))

    def _call(self, number: int, method: str, *arguments: Any) -> None:
        tell = functools.partial(self._connection.send, number)
        if method == "open":
            self._panes[number] = Pane(tell, self._loop.wake, *arguments)
        elif (pane := self._panes.get(number)) and method == "answer":
            if arguments[0] == "close":
                del self._panes[number]
            tell("answer", getattr(pane, arguments[0])(*arguments[1:]))
        elif pane:
            getattr(pane, method)(*arguments)

    def _guarded(self, number: int, action: Any, *arguments: Any) -> Any:
        """An error ends one pane, and the user's process hears of it."""
        try:
            return action(*arguments)
        except Exception as error:
            self._connection.send(number, "failed", str(error) or repr(error))
            with contextlib.suppress(Exception):
                self._panes.pop(number).close()
            return 0

    def _tick(self) -> float:
        """A fork of the parent keeps the pipe open, so the parent's own end is watched for too."""
        if sys.platform != "win32" and os.getppid() != self._parent:
            os._exit(0)
        panes = list(self._panes.items())
        return float(min([0.5, *(self._guarded(number, pane.tick) for number, pane in panes)]))


def serve(handle: int, parent: int) -> None:
    if sys.platform == "win32":
        Server(connection.PipeConnection(handle), parent).run()
    else:
        os.set_inheritable(handle, False)
        Server(connection.Connection(handle), parent).run()
