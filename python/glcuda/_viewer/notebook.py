"""Shows pictures below a notebook's cell."""

import sys
import time
from collections.abc import Callable
from typing import Any


def running_shell() -> Any:
    """The notebook's kernel, or None. A terminal's IPython cannot show pictures."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    in_terminal = any(kind.__name__.startswith("Terminal") for kind in type(shell).__mro__)
    return None if in_terminal else shell


class InlinePicture:
    """One output in each cell that shows it, updated twice a second and when the cell ends."""

    def __init__(self, shell: Any, png: Callable[[], bytes | None]) -> None:
        self._shell, self._png = shell, png
        self._output: Any = None
        self._due, self._is_stale = 0.0, False

    @property
    def is_in_this_cell(self) -> bool:
        return self._output is not None

    def changed(self) -> None:
        self._is_stale = True
        if self._output is None or time.monotonic() >= self._due:
            self._update()

    def _update(self) -> None:
        from IPython.display import Image, display

        if not self._is_stale or (png := self._png()) is None:
            return
        if self._output is None:
            self._output = display(Image(png), display_id=True)
            self._shell.events.register("post_run_cell", self._end_cell)
        else:
            self._output.update(Image(png))
        self._due, self._is_stale = time.monotonic() + 0.5, False

    def _end_cell(self, _: object) -> None:
        self._shell.events.unregister("post_run_cell", self._end_cell)
        self._update()
        self._output = None
