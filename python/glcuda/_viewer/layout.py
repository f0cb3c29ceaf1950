"""How an array's elements are laid out as a picture."""

import dataclasses
import functools
import math

_LARGEST_KERNEL = 7


def _infer_axes(shape: tuple[int, ...]) -> str:
    if len(shape) <= 2:
        return "HW"[2 - len(shape) :]
    if len(shape) == 4 and shape[2] == shape[3] <= _LARGEST_KERNEL:  # A convolution's weights.
        return "NCHW" if shape[1] == 3 else "NNHW"
    # Four planes in front are heads or a latent far more often than they are RGBA.
    first, last = shape[-3] in (1, 3), shape[-1] in (1, 3, 4)
    if first and last and not shape[-3] == shape[-1] == 1:
        lead = "D" * (len(shape) - 4) + "N" * (len(shape) > 3)
        raise ValueError(
            f"glcuda: an array of shape {shape} can be shown in several ways. Give axes, such as "
            f'"{lead}HWC" or "{lead}CHW". N makes a grid, and each D is stepped through.'
        )
    image = "CHW" if first else "HWC" if last else "HWN" if shape[-1] == 2 else "HW"
    if image == "HW" and shape[-3] == 4:
        image = "NHW"
    outer = len(shape) - len(image)
    return "D" * (outer - 1) + "N" * (outer > 0) + image


def checked_axes(shape: tuple[int, ...], given: str) -> str:
    if not given:
        return _infer_axes(shape)
    axes = given.upper().replace("B", "N")
    if (
        len(axes) != len(shape)
        or set(axes) - set("DNHWC")
        or any(axes.count(axis) > 1 for axis in "HWC")
        or axes.count("N") > 2
    ):
        raise ValueError(
            f"glcuda: axes {given!r} do not name the shape {shape}. Give a letter for each axis: "
            "H, W, C for colours, N for one or two that make a grid, and D for any that are to be "
            "stepped through."
        )
    if "C" in axes and shape[axes.index("C")] > 4:
        raise ValueError(
            f"glcuda: a colour has at most 4 channels, not {shape[axes.index('C')]}. Name that "
            "axis N to see a grid, or D to step through it."
        )
    return axes


@dataclasses.dataclass(frozen=True)
class Layout:
    """Describes a snapshot: an array's elements side by side, in row-major order."""

    shape: tuple[int, ...]
    axes: str
    dtype: str
    itemsize: int

    def size(self, axis: str) -> int:
        """Two N axes count as one."""
        return math.prod(
            size for size, own in zip(self.shape, self.axes, strict=True) if own == axis
        )

    def stride(self, axis: str) -> int:
        """Of the last axis with that letter."""
        return math.prod(self.shape[self.axes.rindex(axis) + 1 :]) if axis in self.axes else 0

    @property
    def outer_grid(self) -> tuple[int, int]:
        """How many images the last N axis has, and the stride of the first N axis."""
        if "N" not in self.axes:
            return 1, 0
        inner = max(self.shape[self.axes.rindex("N")], 1)
        return inner, math.prod(self.shape[self.axes.index("N") + 1 :])

    def switched(self) -> "Layout":
        """With colours as planes, or else three or four planes as colours, where that can be."""
        axes = self.axes
        if self.size("C") > 1 and axes.count("N") < 2:
            axes = axes.replace("C", "N")
        elif "C" not in axes and self.outer_grid[0] in (2, 3, 4):
            axes = "C".join(axes.rsplit("N", 1))
        return dataclasses.replace(self, axes=axes)

    @functools.cached_property
    def count(self) -> int:
        return math.prod(self.shape)

    @functools.cached_property
    def nbytes(self) -> int:
        return self.count * self.itemsize

    @functools.cached_property
    def channels(self) -> int:
        return self.size("C")

    @property
    def slices(self) -> list[int]:
        """The sizes of the axes that are stepped through."""
        return [size for size, axis in zip(self.shape, self.axes, strict=True) if axis == "D"]

    @functools.cached_property
    def gap(self) -> int:
        """Between the images of a grid, in elements."""
        return max(self.size("W"), self.size("H")) // 32 + 1

    @functools.cached_property
    def columns(self) -> int:
        if self.axes.count("N") == 2 and self.size("N") < 4 * self.outer_grid[0] ** 2:
            return self.outer_grid[0]  # A row for each index of the first N.
        across = math.sqrt(self.size("N") * self.size("H") / max(self.size("W"), 1))
        return max(1, min(self.size("N"), math.ceil(across)))

    @functools.cached_property
    def extent(self) -> tuple[int, int]:
        """The width and height of the whole picture, in elements."""
        if self.count == 0:
            return 0, 0
        rows = math.ceil(self.size("N") / self.columns)
        width, height = self.size("W") + self.gap, self.size("H") + self.gap
        return self.columns * width - self.gap, rows * height - self.gap

    def index_at(self, x: int, y: int, chosen: list[int]) -> tuple[int, ...] | None:
        """The index of the first channel at a place in the picture, if an element is there."""
        column, x = divmod(x, self.size("W") + self.gap)
        row, y = divmod(y, self.size("H") + self.gap)
        at = {"N": row * self.columns + column, "H": y, "W": x, "C": 0}
        if not 0 <= column < self.columns or any(not 0 <= at[a] < self.size(a) for a in at):
            return None
        parts = divmod(at["N"], self.outer_grid[0])[-self.axes.count("N") :]
        several = {"D": iter(chosen), "N": iter(parts)}
        return tuple(next(several[axis]) if axis in several else at[axis] for axis in self.axes)

    def first_element(self, chosen: list[int]) -> int:
        steps = iter(chosen)
        return self.element(tuple(next(steps) if axis == "D" else 0 for axis in self.axes))

    def element(self, index: tuple[int, ...]) -> int:
        return sum(at * math.prod(self.shape[axis + 1 :]) for axis, at in enumerate(index))

    def channel_elements(self, index: tuple[int, ...]) -> list[int]:
        """Where each channel of that texel is in the snapshot."""
        first = self.element(index)
        return [first + c * self.stride("C") for c in range(self.channels)]
