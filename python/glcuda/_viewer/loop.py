"""Runs one process's share of the viewer's work, on one thread."""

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
        self.tickers: list[Callable[[], float | None]] = []
        self._tasks: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = queue.SimpleQueue()
        self._woken, self._is_stopping = threading.Event(), False

    def submit(self, task: Callable[[], Result]) -> "Future[Result]":
        future: Future[Result] = Future()
        if self._is_stopping:
            future.set_exception(RuntimeError("glcuda: the viewer has ended with the program"))
            return future
        self._tasks.put((task, future))
        self.wake()
        return future

    def stop(self) -> None:
        self._is_stopping = True
        self.wake()

    def wake(self) -> None:
        self._woken.set()

    def run(self) -> None:
        while not self._is_stopping:
            self._woken.clear()
            while not self._tasks.empty():
                task, future = self._tasks.get()
                try:
                    future.set_result(task())
                except Exception as error:
                    future.set_exception(error)
            waits = {ticker: ticker() for ticker in self.tickers}
            self.tickers = [ticker for ticker, wait in waits.items() if wait is not None]
            seconds = min((wait for wait in waits.values() if wait is not None), default=math.inf)
            if not self._is_stopping:
                self._woken.wait(min(seconds, 60))
