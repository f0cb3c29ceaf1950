"""What the user has chosen with the mouse and the keys, and the drawings that follow from it."""

import math

from .camera import Camera
from .painter import Job
from .snapshots import Item

HELP = (
    "Drag: pan.  Wheel: zoom.  R: reset the view and the range.",
    "F: fit the range to what is in view.",
    "C: switch between colours and planes.",
    "M: switch between means and peaks.",
    "Left, Right: step through slices.  Up, Down: choose the axis.",
    "Space: pause.  S: save a PNG.",
    "H or ?: this list.  Esc or Q: close.",
)
_SWITCHES = {
    "space": "paused",
    "f": "fits_range",
    "c": "switches_colours",
    "m": "swaps_means",
    "h": "shows_help",
}


def grid_of(items: tuple[Item, ...]) -> tuple[int, int]:
    """The columns and the rows of a window's cells, which have an item each."""
    columns = len(items) if len(items) <= 4 else math.ceil(math.sqrt(len(items)))
    return columns, math.ceil(len(items) / columns)


class Controls:
    def __init__(self) -> None:
        self.paused = self.fits_range = self.switches_colours = False
        self.swaps_means = self.shows_help = False
        self.chosen: list[int] = []  # The index along each axis that is stepped through.
        self.hovered = 0  # The item that the caption is about.
        self.index: tuple[int, ...] | None = None  # Of the element under the cursor.
        self._slices: list[int] = []
        self._stepped_axis = 0
        self._cursor: tuple[float, float] | None = None
        self._cell = (1, 1)
        self._cameras: list[Camera] = []  # One for each item. They all move together.
        self._extents: list[tuple[int, int]] = []

    def on_move(self, cursor: tuple[float, float] | None, dragging: bool) -> None:
        for camera in self._cameras:
            if dragging and cursor and self._cursor:
                camera.pan(cursor[0] - self._cursor[0], cursor[1] - self._cursor[1])
        self._cursor = cursor

    def on_scroll(self, up: float) -> None:
        for camera in self._cameras:
            if self._cursor:
                camera.zoom(2 ** (up / 2), *self._within_cell(self._cursor))

    def on_key(self, key: str | None) -> None:
        if key in _SWITCHES:
            setattr(self, _SWITCHES[key], not getattr(self, _SWITCHES[key]))
        elif key == "r":
            self._extents, self.fits_range = [], False
        elif key in ("left", "right") and self.chosen:
            self.chosen[self._stepped_axis] += 1 if key == "right" else -1
        elif key in ("up", "down") and self.chosen:
            self._stepped_axis += 1 if key == "down" else -1
            self._stepped_axis %= len(self.chosen)

    def _within_cell(self, cursor: tuple[float, float]) -> tuple[float, float]:
        return cursor[0] % self._cell[0], cursor[1] % self._cell[1]

    def jobs(self, items: tuple[Item, ...], pixels: tuple[int, int]) -> list[Job]:
        layouts = [
            item.layout.switched() if self.switches_colours else item.layout for item in items
        ]
        if (extents := [layout.extent for layout in layouts]) != self._extents:
            self._cameras, self._extents = [Camera() for _ in items], extents
        self._slices = max(
            (layout.slices for layout in layouts), key=lambda sizes: (len(sizes), sizes)
        )
        self.chosen = _clamped(self.chosen, self._slices)
        self._stepped_axis = min(self._stepped_axis, max(len(self.chosen) - 1, 0))
        columns, rows = grid_of(items)
        cell = self._cell = max(pixels[0] // columns, 1), max(pixels[1] // rows, 1)
        under = None
        if self._cursor and all(
            0 <= self._cursor[i] < cell[i] * (columns, rows)[i] for i in (0, 1)
        ):
            under = int(self._cursor[1] // cell[1] * columns + self._cursor[0] // cell[0])
        self.hovered, self.index = min(under or 0, len(items) - 1), None

        jobs = []
        for slot, (layout, camera) in enumerate(zip(layouts, self._cameras, strict=True)):
            camera.fit(layout.extent, cell)
            chosen, index = _clamped(self.chosen, layout.slices), None
            if self._cursor and slot == under and layout.count > 0:
                at = camera.element_at(*self._within_cell(self._cursor))
                index = self.index = layout.index_at(*at, chosen)
            box = camera.in_view(layout.extent, cell) if self.fits_range else (0, 0, *layout.extent)
            has_box = (self.fits_range or math.prod(layout.slices) > 1) and 0 < box[2] * box[
                3
            ] < 2**31
            jobs.append(
                Job(
                    layout=layout,
                    offset=items[slot].offset,
                    first=layout.first_element(chosen),
                    corner=(slot % columns * cell[0], slot // columns * cell[1]),
                    pixels=cell,
                    spans=camera.spans(layout.extent, cell),
                    box=box if has_box else None,
                    fits_range=self.fits_range,
                    swaps_means_and_peaks=self.swaps_means,
                    probed=[] if index is None else layout.channel_elements(index),
                )
            )
        return jobs

    def notes(self) -> list[str]:
        steps = [
            f"<{at}> of {size}" if axis == self._stepped_axis else f"{at} of {size}"
            for axis, (at, size) in enumerate(zip(self.chosen, self._slices, strict=True))
        ]
        notes = [f"slice {', '.join(steps)}"] * bool(steps)
        return notes + ["range of the view"] * self.fits_range + ["paused"] * self.paused


def _clamped(chosen: list[int], sizes: list[int]) -> list[int]:
    padded = [*chosen, *[0] * len(sizes)]
    return [max(min(at, size - 1), 0) for at, size in zip(padded, sizes, strict=False)]
