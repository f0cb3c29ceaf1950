"""Copies between any framework's arrays and GL's images and buffers."""

import sys
import time
from collections.abc import Iterable, Sequence
from typing import Any

from . import _arrays, _core, _in_flight, _kept, _options, _streams, _video
from ._objects import GLObject, Rendering, gl_side
from ._options import Copy, Resize, Srgb
from ._video import Yuv

_NEVER = _core.Fallback.never


def _can_be_array(side: Any) -> bool:
    return isinstance(side, (_core.SharedBuffer, _core.View)) and not _core.is_image(side)


def _description_of(side: Any) -> GLObject | None:
    """What its library says of GL's side, or of the first image of a list."""
    if type(side) is not list:
        return getattr(side, "described", None)
    each: list[GLObject | None] = [getattr(item, "described", None) for item in side]
    if any(each) and len({(one.flip, one.mipmaps) if one else (False, False) for one in each}) > 1:
        raise TypeError("glcuda: the list has images of libraries that differ. Use copy_many.")
    return next(filter(None, each), None)


class Batch:
    """Gathers the requests of one call, and what has to happen around them.

    A batch may have thousands, so what the usual one does not need is skipped without a call.
    """

    __slots__ = (
        "converted_back",
        "must_hold",
        "must_wait",
        "others",
        "requests",
        "stream",
        "tensor",
        "torch",
        "torch_has_joined",
        "written",
    )

    def __init__(self, stream: object) -> None:
        self.stream, *self.others = _streams.current_streams() if stream is None else [stream]
        self.requests: list[_core.Request] = []
        self.written: list[tuple[Any, Any]] = []  # Tensors, and what stood in for each.
        self.converted_back: list[tuple[Any, Any]] = []  # The same, for stand-ins of another type.
        self.must_hold = False  # Whether the arrays must be kept alive until the copy has run.
        self.must_wait = False  # Whether an array is in host memory, which the host may use next.
        self.torch: Any = sys.modules.get("torch")
        self.tensor: Any = getattr(self.torch, "Tensor", ())
        self.torch_has_joined = stream is None

    def capsule(self, array: Any, to_gl: bool) -> object:
        if isinstance(array, self.tensor):
            # DLPack cannot say that a tensor is lazily negated or conjugated.
            lazy = array.is_neg() or array.is_conj()
            plain = array.detach().resolve_neg().resolve_conj() if lazy else array
            if not to_gl:
                # Autograd must learn that the old values' gradient no longer flows.
                if array.grad_fn is not None and self.torch.is_grad_enabled():
                    plain = self.torch.empty_like(plain)
                self.written.append((array, plain))
            self.must_wait |= not array.is_cuda
            if self.torch_has_joined:
                return self.torch.utils.dlpack.to_dlpack(plain)
            array, self.torch_has_joined = plain, array.is_cuda
        elif not to_gl and type(array).__module__.startswith("jax"):
            raise TypeError("glcuda: a JAX array is immutable; glcuda.read makes a new one")
        else:  # PyTorch's own stream waits for the copy, and this array's may not.
            self.must_hold = True
            self.must_wait |= _arrays.is_on_host(array)
        capsule, own_stream = _arrays.capsule_of(array, self.stream, written=not to_gl)
        if own_stream is not None and own_stream != self.stream and own_stream not in self.others:
            self.others.append(own_stream)
        return capsule

    def converted(self, array: Any, dtype: object, to_gl: bool) -> Any:
        """The array if it has the buffer's type, or else one that has, made by its framework."""
        own = _core.examine(_arrays.capsule_of(array, self.stream)[0]).type
        if own == (wanted := _arrays.dlpack_type(dtype)):
            return array
        name = _arrays.type_name(*wanted)
        if isinstance(array, self.tensor):
            stand_in = array.detach().to(getattr(self.torch, name))
            if not to_gl:
                self.converted_back.append((array, stand_in))
            return stand_in
        if not hasattr(array, "astype"):
            raise TypeError(
                f"glcuda: cannot convert a {type(array).__name__} from {_arrays.type_name(*own)} "
                f"to {name}, since it has no astype(). Convert it first."
            )
        stand_in = array.astype(name)
        if not to_gl:
            self.converted_back.append((array, stand_in))
        return stand_in

    def sides(self, source: Any, target: Any, fallback: _core.Fallback) -> tuple[Any, Any, bool]:
        """The array, GL's side, and whether that is the target. glcuda's buffers can be either."""
        first = None if isinstance(source, self.tensor) else gl_side(source, fallback)
        second = (
            gl_side(target, fallback)
            if first is None or not isinstance(target, self.tensor)
            else None
        )
        if second is not None and (first is None or _can_be_array(first)):
            return source, second, True
        if first is not None and (second is None or _can_be_array(second)):
            return target, first, False
        raise TypeError(
            "glcuda: copy needs one array and one image, buffer, framebuffer, view or frame, not "
            f"a {type(source).__name__} and a {type(target).__name__}. glcuda.GLObject describes "
            "the objects of a library that glcuda does not know."
        )

    def video_request(self, video: Yuv, axes: str, side: Any, to_gl: bool) -> _core.Request:
        axes, (y, u, v) = _video.planes_of(video, axes, lambda plane: self.capsule(plane, to_gl))
        request = _core.Request(y, side, to_gl)
        request.axes = axes
        request.chroma = _core.Chroma(
            u,
            v,
            matrix=_options.choice("matrix", video.matrix, ("bt601", "bt709", "bt2020")),
            full_range=bool(video.full_range),
            bits=_options.position("bits", video.bits or 0, 8),
            in_low_bits=bool(_options.choice("alignment", video.alignment, ("high", "low"))),
        )
        return request

    def add(self, one: Any) -> None:  # A Copy. mypy would refuse the chained comparisons below.
        if one.fallback is not _NEVER and not isinstance(one.fallback, _core.Fallback):
            raise TypeError(f"glcuda: fallback is {one.fallback!r}; give a glcuda.Fallback")
        array, side, to_gl = self.sides(one.source, one.target, one.fallback)
        if not isinstance(one.axes, str):
            raise TypeError(f'glcuda: axes is {one.axes!r}; give letters, such as "CHW"')
        if isinstance(array, Yuv):
            request = self.video_request(array, one.axes, side, to_gl)
        else:
            if one.dtype is not None and not (type(side) is list or _core.is_image(side)):
                array = self.converted(array, one.dtype, to_gl)
            request = _core.Request(self.capsule(array, to_gl), side, to_gl)
            if one.dtype is not None:
                request.has_dtype = True
            if one.axes:
                request.axes = one.axes
            if isinstance(array, _core.SharedBuffer) and not array.is_mapped():
                request.array_owner = array

        flip, mipmaps, rendering = one.flip, one.mipmaps, None
        if type(side) in (_core.Part, list) and (described := _description_of(side)) is not None:
            if to_gl and isinstance(described, Rendering):
                raise TypeError("glcuda: a renderer can only be copied from")
            flip = bool(flip) != described.flip
            mipmaps = described.mipmaps and to_gl and not one.level if mipmaps is None else mipmaps
            if isinstance(described, Rendering) and described.dtype != "uint8":
                rendering = described
        if flip or one.bgr or mipmaps:
            request.flip, request.bgr, request.mipmaps = bool(flip), bool(one.bgr), bool(mipmaps)
        if one.byte_offset or not one.origin is one.size is one.tile is one.level is None:
            _options.set_region(request, one)
        if (
            one.grey
            or rendering
            or not one.vmin is one.vmax is one.scale is one.offset is None
            or not one.srgb is one.resize is one.colormap is one.nan_color is None
        ):
            request.conversion = _options.conversion_of(one, rendering)
        self.requests.append(request)

    def hold_until(self, marker: _core.Marker, arrays: object) -> None:
        while self.must_wait and not marker.reached():
            time.sleep(0)
        if self.must_wait:
            _in_flight.hold_pinned_memory()
        else:
            _in_flight.hold(marker, arrays)

    def submit(self) -> None:
        _in_flight.release_finished()
        marker = _core.copy(
            self.requests, self.stream, self.others, self.must_hold or self.must_wait
        )
        if marker:
            self.hold_until(marker, [request.arrays() for request in self.requests])
        _kept.drop_released(4)
        for tensor, plain in self.written:
            if plain is tensor:  # So that autograd refuses to use what it saved of the old values.
                self.torch.autograd.graph.increment_version(tensor)
            else:
                (tensor if tensor.grad_fn is not None else tensor.detach()).copy_(plain)
        for array, stand_in in self.converted_back:
            is_leaf = isinstance(array, self.tensor) and array.grad_fn is None
            (array.detach() if is_leaf else array)[...] = stand_in


def copy_many(copies: Iterable[Copy], *, stream: object = None) -> None:
    """Makes all of the copies in one hand-over: first those from GL's side, then those to it."""
    batch = Batch(stream)
    for one in copies:
        if not isinstance(one, Copy):
            raise TypeError(
                f"glcuda: copy_many takes glcuda.Copy objects, not a {type(one).__name__}"
            )
        batch.add(one)
    batch.submit()


def copy(
    source: object,
    target: object,
    *,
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
    mipmaps: bool | None = None,
    dtype: object = None,
    fallback: _core.Fallback = _core.Fallback.never,
) -> None:
    """Copies an array to GL's side or back, converting, in stream order. `Copy` has the options."""
    batch = Batch(stream)
    batch.add(
        Copy(
            source,
            target,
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
            mipmaps=mipmaps,
            dtype=dtype,
            fallback=fallback,
        )
    )
    batch.submit()
