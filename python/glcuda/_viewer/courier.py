"""The thread in the user's process that talks to the viewer's process, and starts it."""

import atexit
import signal
import sys
import threading
from collections.abc import Callable
from concurrent import futures
from typing import TypeVar

from .loop import Loop
from .server_process import ServerProcess

Result = TypeVar("Result")


class Courier(Loop):
    patience = 30.0  # The viewer's process is killed if it takes longer than this to answer.

    def __init__(self) -> None:
        super().__init__()
        self._server: ServerProcess | None = None
        self._thread = threading.Thread(target=self.run, name="glcuda.show", daemon=True)
        self._thread.start()
        atexit.register(self._end)

    def run(self) -> None:
        if sys.platform != "win32":  # The program may have asked for SIGPIPE to end it.
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGPIPE])
        super().run()

    def server(self) -> ServerProcess:
        """For this thread."""
        if self._server is None or not self._server.is_alive:
            self._server = ServerProcess(self)
        return self._server

    def result_of(
        self, future: "futures.Future[Result]", is_excused: Callable[[], bool] = bool
    ) -> Result:
        """Waits for it. The viewer's process is not blamed for a delay while `is_excused`."""
        delays = 0
        while not futures.wait([future], self.patience / 10).done:
            delays = 0 if is_excused() else delays + 1
            if delays % 10 == 9 and self._server:
                self._server.kill()
        return future.result()

    def _end(self) -> None:
        if self._thread.is_alive():  # It is not, in a fork.
            self.stop()
            if self._server:
                self._server.kill()
            self._thread.join(10)
