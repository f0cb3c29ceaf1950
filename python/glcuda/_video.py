"""Finds the Y, U and V of a video frame in the arrays that hold it."""

import dataclasses
from collections.abc import Callable
from typing import Any, Literal

from . import _contexts, _core


@dataclasses.dataclass(slots=True)
class Yuv:
    """A video frame, or a batch of them, as an array for `copy`, in uint8 or uint16.

    `y` is (height, width). The shape and strides of `uv` give the layout. It has the height and the
    width of `y`, or half of either, and is one of these:

    - (rows, columns, 2), or (2, rows, columns), with any strides
    - (rows, 2 * columns), in which U and V take turns, as in NV12 and in the chroma of YUYV
    - a pair of arrays, `(u, v)`
    - left out, if `y` is a whole NV12 or P010 frame, with the chroma below the luma

    Samples in uint16 have `bits` bits, 10 by default. They lie in the "high" end of their word, as
    in P010, or in the "low" end, as in FFmpeg's planar formats.
    """

    y: Any
    uv: Any = None
    _: dataclasses.KW_ONLY
    matrix: Literal["bt601", "bt709", "bt2020"] = "bt709"
    full_range: bool = False
    bits: int | None = None
    alignment: Literal["high", "low"] = "high"


@dataclasses.dataclass
class _Plane:
    """An array whose axes have names. Strides count elements."""

    capsule: object
    facts: _core.TensorFacts
    sizes: dict[str, int]
    strides: dict[str, int]
    start: int = 0

    def changed(self, start: int = 0, x_step: int = 1, **sizes: int) -> "_Plane":
        strides = {**self.strides, "W": self.strides["W"] * x_step}
        return _Plane(
            self.capsule, self.facts, {**self.sizes, **sizes}, strides, self.start + start
        )

    def to_capsule(self, axes: str) -> object:
        facts = self.facts
        address = facts.address + self.start * facts.type[1] // 8
        shape, strides = ([each[axis] for axis in axes] for each in (self.sizes, self.strides))
        return _core.wrap(
            address, facts.read_only, shape, strides, facts.type, self.capsule, facts.on_host
        )


def _refuse(why: str) -> _core.Error:
    return _contexts.error(_core.Reason.invalid_argument, f"cannot use {why}")


def _named(capsule: object, axes: str) -> _Plane:
    facts = _core.examine(capsule)
    shape = facts.shape
    while len(shape) > len(axes) and shape[-1] == 1:
        shape.pop()
    if len(shape) != len(axes):
        raise _refuse(
            f"an array of shape {tuple(facts.shape)} as a plane of YUV, whose axes are {axes}. "
            "See help(glcuda.Yuv)."
        )
    return _Plane(
        capsule,
        facts,
        dict(zip(axes, shape, strict=True)),
        dict(zip(axes, facts.strides, strict=False)),
    )


def _pairs(plane: _Plane) -> tuple[_Plane, _Plane]:
    if plane.sizes["W"] % 2 != 0:
        raise _refuse("an array as pairs of U and V: its rows have an odd number of elements.")
    u = plane.changed(x_step=2, W=plane.sizes["W"] // 2)
    return u, u.changed(plane.strides["W"])


def planes_of(
    video: Yuv, axes: str, capsule_of: Callable[[Any], object]
) -> tuple[str, list[object]]:
    """Gives the axes, HW or NHW, and capsules of Y, U and V that have them."""
    capsule = capsule_of(video.y)
    shape = _core.examine(capsule).shape
    if video.uv is None and not axes and shape[2:] == [2]:
        raise _refuse(
            "one array of pairs as YUV, since it may be YUYV or UYVY. Give "
            "Yuv(a[..., 0], a[..., 1]) for the first, and Yuv(a[..., 1], a[..., 0]) for the second."
        )
    axes = axes.replace("C", "") if axes.endswith("C") else axes
    axes = axes or ("HW" if len(shape) - (shape[-1:] == [1] and len(shape) > 2) <= 2 else "NHW")
    if sorted(axes) not in (["H", "W"], ["H", "N", "W"]):
        raise _refuse(f"YUV whose axes are {axes}. They are H and W, and N for a batch.")
    y = _named(capsule, axes)

    if video.uv is None:
        if y.sizes["H"] % 3 != 0 or y.sizes["W"] % 2 != 0:
            raise _refuse(
                "one array as YUV: it needs 3/2 of the frame's rows, each of an even number of "
                "elements. For any layout but NV12 and P010, give uv."
            )
        height = y.sizes["H"] // 3 * 2
        u, v = _pairs(y.changed(height * y.strides["H"], H=height // 2))
        y = y.changed(H=height)
    elif isinstance(video.uv, (tuple, list)):
        if len(video.uv) != 2:
            raise _refuse(f"{len(video.uv)} arrays as U and V. Give two.")
        u, v = (_named(capsule_of(plane), axes) for plane in video.uv)
    else:
        capsule = capsule_of(video.uv)
        shape = _core.examine(capsule).shape
        if len(shape) == len(axes) or shape[len(axes) :] == [1]:
            u, v = _pairs(_named(capsule, axes))
        else:
            planar = shape[-1:] != [2] and shape[-3:-2] == [2]
            u = _named(capsule, axes[:-2] + "C" + axes[-2:] if planar else axes + "C")
            if u.sizes["C"] != 2:
                raise _refuse(f"an array of shape {tuple(shape)} as U and V. See help(glcuda.Yuv).")
            v = u.changed(u.strides["C"])
    order = "NHW" if "N" in axes else "HW"
    return order, [plane.to_capsule(order) for plane in (y, u, v)]
