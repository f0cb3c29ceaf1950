"""The user's side of the viewer's process, which draws every picture."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from typing import Any

from .connection import Connection
from .loop import Loop

_PROGRAM = """
import sys
sys.path[:] = sys.argv[3:]
from glcuda._viewer import server
server.serve(*map(int, sys.argv[1:3]))
"""


class ServerProcess:
    """Passes each message to a method of one of `panes`, on the loop's thread."""

    def __init__(self, loop: Loop) -> None:
        self.panes: dict[int, Any] = {}
        self.is_alive = True
        self._loop = loop
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115, since it lasts with the process.
        ours, theirs = multiprocessing.Pipe()
        handle = theirs.fileno()
        inherit: dict[str, Any] = {"pass_fds": [handle]}
        if sys.platform == "win32":
            os.set_handle_inheritable(handle, True)
            inherit = {
                "startupinfo": subprocess.STARTUPINFO(lpAttributeList={"handle_list": [handle]})
            }
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-c", _PROGRAM, *map(str, (handle, os.getpid(), *sys.path))],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=self._errors,
                start_new_session=True,  # Ctrl-C is for the program.
                **inherit,
            )
        self.kill = self._process.kill
        self._connection = Connection(ours, self._deliver, self._end)
        self.send = self._connection.send

    def _deliver(self, number: int, method: str, *arguments: Any) -> None:
        def call() -> None:
            if pane := self.panes.get(number):
                getattr(pane, f"on_{method}")(*arguments)

        self._loop.submit(call)

    def _end(self) -> None:
        self.kill()
        why = f"the viewer's process ended with status {self._process.wait()}"
        with self._errors as errors:
            errors.seek(0)
            last_line = errors.read().decode(errors="replace").splitlines()[-1:]

        def tell() -> None:
            self.is_alive = False
            self._connection.close()
            for index, pane in enumerate(list(self.panes.values())):
                pane.on_failed(": ".join([why, *last_line]), is_first=index == 0)

        self._loop.submit(tell)
