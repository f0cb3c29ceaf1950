"""The one thread that draws every picture."""

import atexit
import math
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

Result = TypeVar("Result")


class Loop:
    """Calls each of `tickers` until it returns None, and waits as long as the results allow."""

    def __init__(self) -> None:
        self.tickers: list[Callable[[bool], float | None]] = []  # The argument says to close.
        self._tasks: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = queue.SimpleQueue()
        self._woken, self._is_idle, self._is_stopping = threading.Event(), False, False
        self._thread = threading.Thread(target=self._run, name="glcuda.show", daemon=True)
        self._thread.start()
        atexit.register(self.stop)

    def submit(self, task: Callable[[], Result]) -> "Future[Result]":
        future: Future[Result] = Future()
        if self._is_stopping:
            future.set_exception(RuntimeError("glcuda: the viewer has ended with the program"))
            return future
        self._tasks.put((task, future))
        self.wake()
        return future

    def notify(self) -> None:
        """Says that a ticker has new work. Unless the thread sleeps for long, it will notice."""
        if self._is_idle:
            self._is_idle = False
            self.wake()

    def stop(self) -> None:
        if self._thread.is_alive():
            self._is_stopping = True
            self.wake()
            self._thread.join(10)

    def wake(self) -> None:
        self._woken.set()

    def _run(self) -> None:
        while True:
            is_last = self._is_stopping
            self._woken.clear()
            while not self._tasks.empty():
                task, future = self._tasks.get()
                try:
                    future.set_result(task())
                except Exception as error:
                    future.set_exception(error)
            self._is_idle = True  # Before the tickers look, so that nothing later is missed.
            waits = {ticker: ticker(is_last) for ticker in self.tickers}
            self.tickers = [ticker for ticker, wait in waits.items() if wait is not None]
            if is_last:
                return None
            seconds = min((wait for wait in waits.values() if wait is not None), default=math.inf)
            self._is_idle = self._is_idle and seconds > 0.1
            self._woken.wait(min(seconds, 60))
