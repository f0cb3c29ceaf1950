"""Copies into new memory."""

import math
from collections.abc import Sequence
from typing import Any

from . import _arrays, _core, _options
from ._copy import copy
from ._objects import gl_side


def _image_shape(sizes: dict[str, int], axes: str, options: dict[str, Any]) -> list[int]:
    origin = (*(options.get("origin") or ()), 0, 0, 0)
    size = options.get("size") or [sizes[axis] - origin[i] for i, axis in enumerate("WHD")]
    if options.get("origin") is not None:
        options["size"] = tuple(size)
    sizes.update(zip("WHD", (*size, 1), strict=False))
    count = sizes.get("N", sizes["D"])
    if tile := options.get("tile"):
        count = (sizes["W"] // tile[0]) * (sizes["H"] // tile[1])
        sizes["W"], sizes["H"] = tile
    if unknown := set(axes) - set("NDHWC"):
        raise ValueError(f"glcuda: axes are N, D, H, W and C, not {', '.join(sorted(unknown))}")
    return [count if axis == "N" else sizes[axis] for axis in axes]


def read(
    source: Any,
    *,
    dtype: object = None,
    axes: str = "",
    channels: int | None = None,
    shape: Sequence[int] | None = None,
    stream: object = None,
    **options: Any,
) -> _core.View:
    """Copies from GL's side into a new array, for any framework's `from_dlpack`.

    By default it has the source's own type, channels and size. `options` are those of `Copy`.
    Freeing the array waits for the GPU, as cudaFree does.
    """
    if not (side := gl_side(source)):
        raise TypeError(
            f"glcuda: cannot read a {type(source).__name__}. glcuda.GLObject describes the objects "
            "of a library that glcuda does not know."
        )
    if not isinstance(axes, str):
        raise TypeError(f'glcuda: axes is {axes!r}; give letters, such as "CHW"')
    first = side[0] if isinstance(side, list) else side
    level = options.get("level")
    own_shape, own_type = _core.describe(first, level and _options.position("level", level, 31))
    described = getattr(first, "described", None)
    own_type = getattr(described, "dtype", own_type)
    if _core.is_image(first):
        sizes = dict(zip("DHWC", own_shape, strict=True))
        own_channels = 4 if options.get("colormap") is not None else sizes["C"]
        own_channels = getattr(described, "channels", own_channels)
        sizes["C"] = _options.position("channels", channels or own_channels, 31)
        batch = "N" if isinstance(side, list) or "tile" in options else "D" * (sizes["D"] > 1)
        axes = axes or batch + "HW" + "C" * (sizes["C"] > 1)
        if isinstance(side, list):
            sizes["N"] = len(side)
        own_shape = _image_shape(sizes, axes, options)
    else:
        own_bits, bits = (_arrays.dlpack_type(t)[1] for t in (own_type, dtype or own_type))
        if dtype is not None or "byte_offset" in options:
            skipped = 8 * options.get("byte_offset", 0)
            own_shape = [(math.prod(own_shape) * own_bits - skipped) // bits]
    result = _core.allocate_beside(first, dtype or own_type, shape or own_shape, stream)
    # As an array it must not be taken for GL's side.
    copy(side, _Array(result), stream=stream, axes=axes, **options)
    return result


class _Array:
    def __init__(self, view: _core.View) -> None:
        self.__dlpack__, self.__dlpack_device__ = view.__dlpack__, view.__dlpack_device__
