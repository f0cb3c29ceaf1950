"""Which elements each pixel of the window covers."""

import functools
import math
from typing import Any

import numpy as np


@functools.lru_cache(maxsize=8)
def _spans(axes: tuple[tuple[float, float, int, int], ...]) -> Any:
    spans = []
    for origin, step, size, count in axes:
        if step > 1:  # Every element belongs to just one pixel, whatever the rounding.
            edges = np.floor(origin + step * np.arange(count + 1) + 0.5)
            first, end = edges[:-1], edges[1:]
        else:
            first = np.floor(origin + step * (np.arange(count) + 0.5))
            end = first + 1
        spans.append(np.stack([first, end], 1).clip(0, size))
    return np.concatenate(spans).astype(np.uint32)


class Camera:
    def __init__(self) -> None:
        self.is_fitted = True  # Until the user pans or zooms, it follows the window and the array.
        self.origin = [0.0, 0.0]  # The place in the picture of the window's top left corner.
        self.step = [1.0, 1.0]  # Elements for each pixel.
        self._fitted_step = [1.0, 1.0]

    def fit(self, extent: tuple[int, int], pixels: tuple[int, int]) -> None:
        """Shows all of the picture. One that would be a thin strip is stretched."""
        steps = [max(size, 1) / room for size, room in zip(extent, pixels, strict=True)]
        if max(steps) < 8 * min(steps):
            steps = [max(steps)] * 2
        else:  # A stretched element is read once for each of its pixels, so there is a limit.
            steps = [max(step, min(1.0, math.prod(extent) / 2e8)) for step in steps]
        self._fitted_step = steps
        if self.is_fitted:
            self.step = steps
            self.origin = [(extent[i] - pixels[i] * steps[i]) / 2 for i in (0, 1)]

    def pan(self, across: float, down: float) -> None:
        self.is_fitted = False
        self.origin = [self.origin[0] - across * self.step[0], self.origin[1] - down * self.step[1]]

    def zoom(self, factor: float, x: float, y: float) -> None:
        """About a pixel. A stretched picture first grows along its squeezed axis only."""
        self.is_fitted = False
        if factor > 1:
            coarsest = max(max(self.step) / factor, min(1 / 128, *self.step))
            steps = [min(step, coarsest) for step in self.step]
        else:
            steps = [min(self.step[i] / factor, 2 * self._fitted_step[i]) for i in (0, 1)]
        self.origin = [
            self.origin[i] + at * (self.step[i] - steps[i]) for i, at in enumerate((x, y))
        ]
        self.step = steps

    def element_at(self, x: float, y: float) -> tuple[int, int]:
        column, row = (
            self.origin[i] + (math.floor(at) + 0.5) * self.step[i] for i, at in enumerate((x, y))
        )
        return math.floor(column), math.floor(row)

    def in_view(
        self, extent: tuple[int, int], pixels: tuple[int, int]
    ) -> tuple[int, int, int, int]:
        """The corner and the size of the elements that the pixels cover."""
        spans = self.spans(extent, pixels).tolist()
        left, top = spans[0][0], spans[pixels[0]][0]
        return left, top, spans[pixels[0] - 1][1] - left, spans[-1][1] - top

    def spans(self, extent: tuple[int, int], pixels: tuple[int, int]) -> Any:
        """For each column of pixels, and then each row: where its elements begin and end."""
        return _spans(tuple(zip(self.origin, self.step, extent, pixels, strict=True)))
