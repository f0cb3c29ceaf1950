"""How an array's elements are laid out as a picture."""

import dataclasses
import functools
import math

_COLOR_COUNTS = (1, 3, 4)


def _infer_axes(shape: tuple[int, ...]) -> str:
    if len(shape) <= 2:
        return "HW"[2 - len(shape) :]
    first, last = shape[-3] in _COLOR_COUNTS, shape[-1] in _COLOR_COUNTS
    ambiguous = (first and last and not shape[-3] == shape[-1] == 1) or (
        shape[-1] == 2 and not first
    )
    if ambiguous:
        lead = "D" * (len(shape) - 4) + "N" * (len(shape) > 3)
        raise ValueError(
            f"glcuda: an array of shape {shape} can be shown in several ways. Give axes, such as "
            f'"{lead}HWC" or "{lead}CHW". N makes a grid, and each D is stepped through.'
        )
    image = "CHW" if first else "HWC" if last else "HW"
    outer = len(shape) - len(image)
    return "D" * (outer - 1) + "N" * (outer > 0) + image


def checked_axes(shape: tuple[int, ...], axes: str) -> str:
    if not axes:
        return _infer_axes(shape)
    if (
        len(axes) != len(shape)
        or set(axes) - set("DNHWC")
        or any(axes.count(axis) > 1 for axis in "NHWC")
    ):
        raise ValueError(
            f"glcuda: axes {axes!r} do not name the shape {shape}. Give a letter for each axis: H, "
            "W, C for colours, N for a grid, and D for any that are to be stepped through."
        )
    if "C" in axes and shape[axes.index("C")] > 4:
        raise ValueError(
            f"glcuda: a colour has at most 4 channels, not {shape[axes.index('C')]}. Name that "
            "axis N to see a grid, or D to step through it."
        )
    return axes


@dataclasses.dataclass(frozen=True)
class Video:
    """The U and V of a snapshot, which follow its Y as two planes."""

    width: int
    height: int
    matrix: str
    full_range: bool
    bits: int
    empty_bits: int  # Below a sample, in its word.


@dataclasses.dataclass(frozen=True)
class Layout:
    """Describes a snapshot: an array's elements side by side, in row-major order."""

    shape: tuple[int, ...]
    axes: str
    dtype: str
    itemsize: int
    video: Video | None = None

    def size(self, axis: str) -> int:
        return self.shape[self.axes.index(axis)] if axis in self.axes else 1

    def stride(self, axis: str) -> int:
        return math.prod(self.shape[self.axes.index(axis) + 1 :]) if axis in self.axes else 0

    @functools.cached_property
    def count(self) -> int:
        return math.prod(self.shape)

    @functools.cached_property
    def chroma_count(self) -> int:
        return self.video.width * self.video.height * self.size("N") if self.video else 0

    @functools.cached_property
    def nbytes(self) -> int:
        return (self.count + 2 * self.chroma_count) * self.itemsize

    @functools.cached_property
    def channels(self) -> int:
        return 3 if self.video else self.size("C")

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
        steps = iter(chosen)
        return tuple(next(steps) if axis == "D" else at[axis] for axis in self.axes)

    def first_element(self, chosen: list[int]) -> int:
        steps = iter(chosen)
        return self.element(tuple(next(steps) if axis == "D" else 0 for axis in self.axes))

    def element(self, index: tuple[int, ...]) -> int:
        return sum(at * math.prod(self.shape[axis + 1 :]) for axis, at in enumerate(index))

    def channel_elements(self, index: tuple[int, ...]) -> list[int]:
        """Where each channel of that texel is in the snapshot."""
        first = self.element(index)
        if not (video := self.video):
            return [first + c * self.stride("C") for c in range(self.channels)]
        *batch, y, x = index
        x //= 2 if video.width < self.size("W") else 1
        y //= 2 if video.height < self.size("H") else 1
        u = self.count + (sum(batch) * video.height + y) * video.width + x
        return [first, u, u + self.chroma_count]
