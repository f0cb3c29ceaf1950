"""Copies into new memory."""

import math
from collections.abc import Sequence

from . import _arrays, _core, _options
from ._copy import copy
from ._objects import gl_side
from ._options import Resize, Srgb


def _image_shape(
    sizes: dict[str, int], axes: str, size: Sequence[int], tile: Sequence[int] | None
) -> list[int]:
    sizes.update(zip("WHD", (*size, 1), strict=False))
    count = sizes.get("N", sizes["D"])
    if tile:
        count = (sizes["W"] // tile[0]) * (sizes["H"] // tile[1])
        sizes["W"], sizes["H"] = tile
    if unknown := set(axes) - set("NDHWC"):
        raise ValueError(f"glcuda: axes are N, D, H, W and C, not {', '.join(sorted(unknown))}")
    return [count if axis == "N" else sizes[axis] for axis in axes]


def read(
    source: object,
    *,
    channels: int | None = None,
    shape: Sequence[int] | None = None,
    stream: object = None,
    axes: str = "",
    flip: bool = False,
    bgr: bool = False,
    origin: tuple[int, ...] | None = None,
    level: int | None = None,
    size: tuple[int, ...] | None = None,
    tile: tuple[int, int] | None = None,
    vmin: float | None = None,
    vmax: float | None = None,
    scale: float | Sequence[float] | None = None,
    offset: float | Sequence[float] | None = None,
    grey: bool = False,
    srgb: Srgb | None = None,
    resize: Resize | None = None,
    byte_offset: int = 0,
    colormap: object = None,
    nan_color: Sequence[float] | None = None,
    dtype: object = None,
    fallback: _core.Fallback = _core.Fallback.never,
) -> _core.View:
    """Copies from GL's side into a new array, for any framework's `from_dlpack`.

    By default it has the source's own type, channels and size. The other options are those of
    `Copy`, but `dtype` is that of the result.
    Freeing the array waits for the GPU, as cudaFree does.
    """
    if not (side := gl_side(source, fallback)):
        raise TypeError(
            f"glcuda: cannot read a {type(source).__name__}. glcuda.GLObject describes the objects "
            "of a library that glcuda does not know."
        )
    if not isinstance(axes, str):
        raise TypeError(f'glcuda: axes is {axes!r}; give letters, such as "CHW"')
    first = side[0] if isinstance(side, list) else side

    own_shape, own_type = _core.describe(first, level and _options.position("level", level, 31))
    described = getattr(first, "described", None)
    own_type = getattr(described, "dtype", own_type)
    if _core.is_image(first):
        sizes = dict(zip("DHWC", own_shape, strict=True))
        own_channels = 4 if colormap is not None else sizes["C"]
        own_channels = getattr(described, "channels", own_channels)
        sizes["C"] = _options.position("channels", channels or own_channels, 31)
        batch = "N" if isinstance(side, list) or tile else "D" * (sizes["D"] > 1)
        axes = axes or batch + "HW" + "C" * (sizes["C"] > 1)
        if isinstance(side, list):
            sizes["N"] = len(side)
        start = (*(origin or ()), 0, 0, 0)
        region = size or tuple(sizes[axis] - start[i] for i, axis in enumerate("WHD"))
        size = region if origin is not None else size
        own_shape = _image_shape(sizes, axes, region, tile)
    else:
        own_bits, bits = (_arrays.dlpack_type(t)[1] for t in (own_type, dtype or own_type))
        if dtype is not None or byte_offset:
            skipped = 8 * byte_offset
            own_shape = [(math.prod(own_shape) * own_bits - skipped) // bits]
    result = _core.allocate_beside(first, dtype or own_type, shape or own_shape, stream)
    # As an array it must not be taken for GL's side.
    copy(
        side,
        _Array(result),
        stream=stream,
        axes=axes,
        flip=flip,
        bgr=bgr,
        origin=origin,
        level=level,
        size=size,
        tile=tile,
        vmin=vmin,
        vmax=vmax,
        scale=scale,
        offset=offset,
        grey=grey,
        srgb=srgb,
        resize=resize,
        byte_offset=byte_offset,
        colormap=colormap,
        nan_color=nan_color,
        dtype=None if _core.is_image(first) else result.dtype,
    )
    return result


class _Array:
    def __init__(self, view: _core.View) -> None:
        self.__dlpack__, self.__dlpack_device__ = view.__dlpack__, view.__dlpack_device__
