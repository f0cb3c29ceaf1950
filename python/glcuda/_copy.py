"""Copies between any framework's arrays and GL's images and buffers."""

import sys
import threading
import time
from collections import deque
from collections.abc import Iterable
from typing import Any

from . import _arrays, _core, _options, _streams, _video
from ._objects import GLObject, Rendering, gl_side
from ._options import Copy
from ._video import Yuv

# A framework may reuse a dropped array's memory at once, unaware of the stream that still reads it.
_in_flight: deque[tuple[_core.Marker, object]] = deque()
_in_flight_lock = threading.RLock()


def release_finished() -> None:
    with _in_flight_lock:
        while _in_flight and _in_flight[0][0].reached():
            _in_flight.popleft()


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
        self.must_hold = False  # Whether the arrays must be kept alive until the copy has run.
        self.must_wait = False  # Whether an array is in pinned memory, which the host may use next.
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
        array, side, to_gl = self.sides(one.source, one.target)
        if not isinstance(one.axes, str):
            raise TypeError(f'glcuda: axes is {one.axes!r}; give letters, such as "CHW"')
        if isinstance(array, Yuv):
            request = self.video_request(array, one.axes, side, to_gl)
        else:
            request = _core.Request(self.capsule(array, to_gl), side, to_gl)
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
        _in_flight.append((marker, arrays))

    def submit(self) -> None:
        if _in_flight:
            release_finished()
        marker = _core.copy(
            self.requests, self.stream, self.others, self.must_hold or self.must_wait
        )
        if marker:
            self.hold_until(marker, [request.arrays() for request in self.requests])
        for tensor, plain in self.written:
            if plain is tensor:  # So that autograd refuses to use what it saved of the old values.
                self.torch.autograd.graph.increment_version(tensor)
            else:
                (tensor if tensor.grad_fn is not None else tensor.detach()).copy_(plain)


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


def copy(source: Any, target: Any, *, stream: object = None, **options: Any) -> None:
    """Copies an array to GL's side or back, converting, in stream order. See `Copy`."""
    batch = Batch(stream)
    batch.add(Copy(source, target, **options))
    batch.submit()
