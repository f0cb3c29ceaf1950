"""The options of a copy, and their checks."""

import dataclasses
import operator
from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypeAlias

from . import _colors, _core
from ._objects import Rendering

Srgb: TypeAlias = Literal["encode", "decode"]
Resize: TypeAlias = Literal["nearest", "linear", "area", "peak"] | _core.Filter


@dataclasses.dataclass(slots=True)
class Copy:
    """One copy of a batch, between an array and GL's side, either way.

    GL's side is an image, a list of images, a framebuffer or a buffer, or a view or a frame. It may
    be glcuda's, moderngl's, pyglet's, VisPy's, pyrender's or MuJoCo's, or a GLObject. For an image:

    axes: the array's, from N, D, H, W and C; by default HW, HWC, DHW or DHWC, or CHW or NCHW
        where only that fits. N goes with layers, a list, or the tiles of an atlas, which count
        along x and then upwards.
    flip, bgr: the array's first row is the top one; its first channel is blue.
    origin, size, level: the region, as (x, y) or (x, y, z). With only `origin` it has the array's
        size; with neither it is the whole level. `tile` is the size of an atlas's tiles, if they
        are resized.
    vmin, vmax: the array's values that stand for 0 and 1. One that is left out is what it is
        without the other: 0, and 255, 65535 or 1.
    scale, offset: one number, or one each for red, green, blue and alpha, to apply on the way.
    grey: the array's one channel goes to red, green and blue.
    srgb, resize: what to do with the sRGB curve, and how to fit unequal sizes. "area" takes the
        mean of the values that a texel covers, and "peak" the one of greatest magnitude.
    colormap: a table of colours for the source's one channel, or its name in cmap or Matplotlib.
    nan_color: the colour of a texel that has a NaN. With a colour map, the default is magenta.
    mipmaps: rebuilds the texture's smaller levels. It is on by default where the texture's
        library draws with them.

    A buffer holds the array's elements in row-major order, from `byte_offset`. `dtype` says what
    type the buffer holds, and the array is converted to or from it. An array of halves or doubles
    needs that, unless the buffer was given a type when it was registered.

    The array may be in host memory, and the call then waits for the copy. `fallback` is for the
    resource that glcuda makes at the first copy with another library's object.
    """

    source: Any
    target: Any
    _: dataclasses.KW_ONLY
    axes: str = ""
    flip: bool = False
    bgr: bool = False
    origin: tuple[int, ...] | None = None
    level: int | None = None
    size: tuple[int, ...] | None = None
    tile: tuple[int, int] | None = None
    vmin: float | None = None
    vmax: float | None = None
    scale: float | Sequence[float] | None = None
    offset: float | Sequence[float] | None = None
    grey: bool = False
    srgb: Srgb | None = None
    resize: Resize | None = None
    byte_offset: int = 0
    colormap: Any = None
    nan_color: Sequence[float] | None = None
    mipmaps: bool | None = None
    dtype: object = None
    fallback: _core.Fallback = _core.Fallback.never


def choice(name: str, given: object, choices: tuple[object, ...]) -> int:
    if not isinstance(given, (str, type(None))) or given not in choices:
        raise ValueError(f"glcuda: {name} is {given!r}; use one of {choices}")
    return choices.index(given)


def _number(name: str, given: Any) -> float:
    try:
        return float(given)
    except (TypeError, ValueError):
        raise TypeError(f"glcuda: {name} is {given!r}; give a number") from None


def _numbers(name: str, given: Any) -> list[float]:
    numbers = given.tolist() if hasattr(given, "tolist") else given
    numbers = [] if given is None else numbers if isinstance(numbers, Iterable) else [numbers]
    if len(numbers := [_number(name, number) for number in numbers]) > 4:
        raise ValueError(f"glcuda: {name} has {len(numbers)} numbers; give one for each channel")
    return numbers


def position(name: str, given: Any, bits: int) -> int:
    if not hasattr(given, "__index__"):
        raise TypeError(f"glcuda: {name} is {given!r}; give an integer")
    if not 0 <= (number := operator.index(given)) < 2**bits:
        raise ValueError(f"glcuda: {name} cannot be {number}")
    return number


def set_region(request: _core.Request, one: Copy) -> None:
    if one.origin is not None:
        if not isinstance(one.origin, Iterable):
            raise TypeError(f"glcuda: origin is {one.origin!r}; give (x, y) or (x, y, z)")
        request.origin = (*one.origin, 0)[:3]
    request.size, request.tile = one.size, one.tile
    request.level = None if one.level is None else position("level", one.level, 31)
    request.byte_offset = position("byte_offset", one.byte_offset, 63)


def conversion_of(one: Copy, rendering: Rendering | None) -> _core.Conversion:
    resize = one.resize.name if isinstance(one.resize, _core.Filter) else one.resize
    choice("resize", resize, (None, *_core.Filter.__members__))
    conversion = _core.Conversion()
    conversion.resize = _core.Filter[resize] if resize else None
    conversion.vmin = None if one.vmin is None else _number("vmin", one.vmin)
    conversion.vmax = None if one.vmax is None else _number("vmax", one.vmax)
    conversion.scale = _numbers("scale", one.scale)
    conversion.offset = _numbers("offset", one.offset)
    conversion.grey = bool(one.grey)
    conversion.srgb = choice("srgb", one.srgb, (None, "encode", "decode"))
    conversion.colormap = None if one.colormap is None else _colors.table_of(one.colormap)
    conversion.nan_color = None if one.nan_color is None else _colors.color_of(one.nan_color)
    if rendering is None:
        return conversion

    blends_ids = rendering.table is not None and resize not in (None, "nearest")
    if conversion.scale or conversion.offset or conversion.colormap or blends_ids:
        raise ValueError(
            "glcuda: a renderer's depth and segmentation take no scale, offset or colormap, and "
            "segmentation is resized only by nearest. Read it first, and change the array."
        )
    conversion.decoding, conversion.colormap = rendering.decoding, rendering.table
    conversion.scale, conversion.offset = [rendering.scale], [rendering.offset]
    if rendering.table is not None:
        conversion.vmin, conversion.vmax = 0, 1
    return conversion
