"""Copies between any framework's arrays and GL's images and buffers."""

import dataclasses
import operator
import sys
import threading
from collections import deque
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from . import _convert, _core, _moderngl


@dataclasses.dataclass(slots=True)
class Yuv:
    """A video frame, or a batch of them, as an array for `copy`: NV12 in uint8, P010 in uint16.

    `y` is (height, width) and `uv` (height / 2, width / 2, 2) or (height / 2, width). Without `uv`,
    `y` is both planes, one below the other. Rows may be padded.
    """

    y: Any
    uv: Any = None
    _: dataclasses.KW_ONLY
    matrix: Literal["bt601", "bt709", "bt2020"] = "bt709"
    full_range: bool = False


@dataclasses.dataclass(slots=True)
class Copy:
    """One copy of a batch, between an array and GL's side, either way.

    GL's side is an image, a list of images, a framebuffer or a buffer, of glcuda's or moderngl's,
    or a view or a frame. For an image:

    axes: the array's, from N, D, H, W and C; by default HW, HWC or DHWC. N goes with layers, a
        list, or the tiles of an atlas, which count along x and then upwards.
    flip, bgr: the array's first row is the top one; its first channel is blue.
    origin, size, level: the region, as (x, y) or (x, y, z). With only `origin` it has the array's
        size; with neither it is the whole level. `tile` is the size of an atlas's tiles, if they
        are resized.
    vmin, vmax: the array's values that stand for 0 and 1.
    scale, offset: one number, or one each for red, green, blue and alpha, to apply on the way.
    grey: the array's one channel goes to red, green and blue.
    srgb, resize: what to do with the sRGB curve, and how to fit unequal sizes.

    A buffer holds the array's elements as they are, in row-major order, from `byte_offset`.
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
    srgb: Literal["encode", "decode"] | None = None
    resize: Literal["nearest", "linear"] | _core.Filter | None = None
    byte_offset: int = 0


# A framework may reuse a dropped array's memory at once, unaware of the stream that still reads it.
_in_flight: deque[tuple[_core.Marker, object]] = deque()
_in_flight_lock = threading.RLock()


def release_finished() -> None:
    with _in_flight_lock:
        while _in_flight and _in_flight[0][0].reached():
            _in_flight.popleft()


def gl_side(thing: Any) -> Any:
    """What the module takes for a thing of GL's, or None."""
    if (known := getattr(thing, "_glcuda_image", None)) is not None:
        return known
    if isinstance(thing, (_core.Resource, _core.View)):
        return thing
    if isinstance(thing, _core.GLFramebuffer):
        return thing.color()
    if isinstance(thing, (list, tuple)):
        sides = [gl_side(item) for item in thing]
        return None if any(side is None for side in sides) else sides
    return _moderngl.resource_of(thing)


def _can_be_array(side: Any) -> bool:
    return isinstance(side, (_core.SharedBuffer, _core.View)) and not _core.is_image(side)


def _choice(name: str, given: object, choices: tuple[object, ...]) -> int:
    if given not in choices:
        raise ValueError(f"glcuda: {name} is {given!r}; use one of {choices}")
    return choices.index(given)


def _numbers(name: str, given: Any) -> list[float]:
    numbers = given.tolist() if hasattr(given, "tolist") else given
    numbers = [] if given is None else numbers if isinstance(numbers, Iterable) else [numbers]
    if len(numbers := [float(number) for number in numbers]) > 4:
        raise ValueError(f"glcuda: {name} has {len(numbers)} numbers; give one for each channel")
    return numbers


def _conversion(one: Copy) -> _core.Conversion:
    resize = one.resize.name if isinstance(one.resize, _core.Filter) else one.resize
    _choice("resize", resize, (None, "nearest", "linear"))
    conversion = _core.Conversion()
    if one.vmin is not None or one.vmax is not None:
        conversion.range = float(one.vmin or 0), 1.0 if one.vmax is None else float(one.vmax)
    conversion.scale = _numbers("scale", one.scale)
    conversion.offset = _numbers("offset", one.offset)
    conversion.grey = bool(one.grey)
    conversion.srgb = _choice("srgb", one.srgb, (None, "encode", "decode"))
    conversion.resize = _core.Filter[resize] if resize else None
    return conversion


def _require_position(name: str, number: int | None, bits: int) -> None:
    if number and not 0 <= operator.index(number) < 2**bits:
        raise ValueError(f"glcuda: {name} cannot be {number}")


class _Batch:
    """Gathers the requests of one call, and what has to happen around them.

    A batch may have thousands, so what the usual one does not need is skipped without a call.
    """

    __slots__ = (
        "must_hold",
        "others",
        "requests",
        "stream",
        "tensor",
        "torch",
        "torch_has_joined",
        "written",
    )

    def __init__(self, stream: object) -> None:
        self.stream, *self.others = _convert.current_streams() if stream is None else [stream]
        self.requests: list[_core.Request] = []
        self.written: list[tuple[Any, Any]] = []  # Tensors, and what stood in for each.
        self.must_hold = False
        self.torch: Any = sys.modules.get("torch")
        self.tensor: Any = getattr(self.torch, "Tensor", ())
        self.torch_has_joined = stream is None

    def capsule(self, array: Any, upload: bool) -> object:
        if isinstance(array, self.tensor):
            # DLPack cannot say that a tensor is lazily negated or conjugated.
            lazy = array.is_neg() or array.is_conj()
            plain = array.detach().resolve_neg().resolve_conj() if lazy else array
            if not upload:
                self.written.append((array, plain))
            if self.torch_has_joined:
                return self.torch.utils.dlpack.to_dlpack(plain)
            array, self.torch_has_joined = plain, True
        elif not upload and type(array).__module__.startswith("jax"):
            raise TypeError("glcuda: a JAX array is immutable; glcuda.read makes a new one")
        else:  # PyTorch's own stream waits for the copy, and this one's may not.
            self.must_hold = True
        capsule, own_stream = _convert.capsule_of(array, self.stream)
        if own_stream is not None and own_stream != self.stream and own_stream not in self.others:
            self.others.append(own_stream)
        return capsule

    def sides(self, source: Any, target: Any) -> tuple[Any, Any, bool]:
        """The array, GL's side, and whether that is the target. glcuda's buffers can be either."""
        first = None if isinstance(source, self.tensor) else gl_side(source)
        second = gl_side(target) if first is None or not isinstance(target, self.tensor) else None
        if second is not None and (first is None or _can_be_array(first)):
            return source, second, True
        if first is not None and (second is None or _can_be_array(second)):
            return target, first, False
        raise TypeError(
            "glcuda: copy needs one array and one image, buffer, framebuffer, view or frame, not "
            f"a {type(source).__name__} and a {type(target).__name__}"
        )

    def add(self, one: Any) -> None:  # A Copy. mypy would refuse the chained comparisons below.
        array, side, upload = self.sides(one.source, one.target)
        if isinstance(array, Yuv):
            request = _core.Request(self.capsule(array.y, upload), side, upload)
            request.chroma = _core.Chroma(
                capsule=None if array.uv is None else self.capsule(array.uv, upload),
                matrix=_choice("matrix", array.matrix, ("bt601", "bt709", "bt2020")),
                full_range=bool(array.full_range),
            )
        else:
            request = _core.Request(self.capsule(array, upload), side, upload)
        if one.axes or one.flip or one.bgr:
            request.axes, request.flip, request.bgr = one.axes, bool(one.flip), bool(one.bgr)
        if one.byte_offset or not one.origin is one.size is one.tile is one.level is None:
            _require_position("level", one.level, 31)
            _require_position("byte_offset", one.byte_offset, 63)
            request.origin = None if one.origin is None else (*one.origin, 0)[:3]
            request.size, request.tile = one.size, one.tile
            request.level, request.byte_offset = one.level, one.byte_offset
        if one.grey or not (
            one.vmin is one.vmax is one.scale is one.offset is one.srgb is one.resize is None
        ):
            request.conversion = _conversion(one)
        self.requests.append(request)

    def submit(self) -> None:
        if _in_flight:
            release_finished()
        if marker := _core.copy(self.requests, self.stream, self.others, self.must_hold):
            _in_flight.append((marker, [request.arrays() for request in self.requests]))
        for tensor, plain in self.written:
            if plain is not tensor:
                tensor.detach().copy_(plain)
            # So that autograd refuses to use what it saved of the old values.
            self.torch.autograd.graph.increment_version(tensor)


def copy_many(copies: Iterable[Copy], *, stream: object = None) -> None:
    """Makes all of the copies in one hand-over: first those from GL's side, then those to it."""
    batch = _Batch(stream)
    for one in copies:
        batch.add(one)
    batch.submit()


def copy(source: Any, target: Any, *, stream: object = None, **options: Any) -> None:
    """Copies an array to GL's side or back, converting, without blocking. See `Copy`."""
    batch = _Batch(stream)
    batch.add(Copy(source, target, **options))
    batch.submit()
