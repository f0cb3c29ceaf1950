"""Takes an array as it is now, on the caller's thread, and hands it to the viewer's thread."""

import contextlib
import ctypes
import dataclasses
import functools
import sys
import threading
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from .. import _arrays, _core, _in_flight, _options, _video
from .._copy import Batch
from .layout import Layout, Video, checked_axes

# DLPack's codes of the 8-bit floats that can be shown.
_SMALL_FLOATS = {10: "float8_e4m3fn", 12: "float8_e5m2"}
_NO_SCOPE = contextlib.nullcontext()


class Style(NamedTuple):
    vmin: float | None
    vmax: float | None
    colors: bytes


class Item(NamedTuple):
    """One of the arrays that a window shows side by side."""

    label: str
    layout: Layout
    offset: int  # In bytes, from the snapshot's start.


@dataclasses.dataclass
class Snapshot:
    items: tuple[Item, ...]
    style: Style
    data: Any  # A frame of the queue, or a NumPy array.


def _packed(layouts: dict[str, Layout]) -> tuple[tuple[Item, ...], list[str], int]:
    """The items, the order of their bytes, and the total. Wide elements go first, to be aligned."""
    order, offsets, total = sorted(layouts, key=lambda label: -layouts[label].itemsize), {}, 0
    for label in order:
        offsets[label], total = total, total + layouts[label].nbytes
    if len(layouts) > 1 and total >= 2**31:
        raise ValueError(
            f"glcuda: cannot show arrays of {total} bytes together. The limit is 2^31."
        )
    return tuple(Item(label, layouts[label], offsets[label]) for label in layouts), order, total


@functools.lru_cache(maxsize=64)
def _layout(shape: tuple[int, ...], code: int, bits: int, axes: str) -> Layout:
    name = _SMALL_FLOATS.get(code) or _arrays.type_name(code, bits)
    if (code > 6 and code not in _SMALL_FLOATS) or name == "complex32":
        raise TypeError(f"glcuda: cannot show {bits}-bit elements of DLPack's type {code}")
    layout = Layout(shape, checked_axes(shape, axes), name, bits // 8)
    if layout.count >= 2**31:
        raise ValueError(
            f"glcuda: cannot show {layout.count} elements. Show a part, of under 2^31."
        )
    return layout


def is_on_device(array: Any) -> bool:
    if _arrays.is_torch(array) and array.is_cuda:  # Its __dlpack_device__ is slow.
        return True
    if isinstance(array, _video.Yuv):
        return True
    if hasattr(array, "__dlpack_device__"):
        return not _arrays.is_on_host(array)
    return isinstance(array, _arrays.DeviceArray) or hasattr(array, "__cuda_array_interface__")


def _host_bytes(array: Any, axes: str) -> tuple[Layout, Any]:
    """A broadcast array may be far larger than memory, so the limit comes before the copy."""
    if _arrays.is_torch(array):  # NumPy lacks some of its types.
        array = array.detach().resolve_conj().resolve_neg()
        layout = _layout(
            tuple(array.shape), *_core.examine(_arrays.capsule_of(array, 0)[0]).type, axes
        )
        array = array.contiguous()
        return layout, np.frombuffer(ctypes.string_at(array.data_ptr(), layout.nbytes), np.uint8)
    data = np.asarray(array.numpy() if hasattr(array, "numpy") else array)
    if data.dtype.kind in "OSUMmV":
        raise TypeError(f"glcuda: cannot show a {type(array).__name__}; it is no array of numbers")
    layout = _layout(data.shape, *_arrays.dlpack_type(data.dtype.name), axes)
    return layout, np.array(data, data.dtype.newbyteorder("="), order="C").reshape(-1).view(
        np.uint8
    )


def host_snapshot(arrays: dict[str, Any], axes: str, style: Style) -> Snapshot:
    copies = {label: _host_bytes(array, axes) for label, array in arrays.items()}
    items, order, _ = _packed({label: layout for label, (layout, _) in copies.items()})
    parts = [copies[label][1] for label in order]
    return Snapshot(items, style, parts[0] if len(parts) == 1 else np.concatenate(parts))


@functools.cache
def _has_one_gpu(torch_cuda: Any) -> bool:
    return bool(torch_cuda.device_count() == 1)


def device_of(array: Any) -> tuple[int | None, contextlib.AbstractContextManager[object]]:
    """The array's GPU, if its framework says, and what makes that one current for a moment."""
    array = array.y if isinstance(array, _video.Yuv) else array
    if _arrays.is_torch(array) and array.is_cuda:
        cuda, index = sys.modules["torch"].cuda, array.get_device()
        return index, _NO_SCOPE if _has_one_gpu(cuda) else cuda.device(index)
    if (cupy := sys.modules.get("cupy")) and isinstance(array, cupy.ndarray):
        return array.device.id, array.device
    return None, _NO_SCOPE


class DeviceFeed:
    """Snapshots on one GPU, in a queue that keeps only the newest.

    Of its four frames, the viewer holds the one on screen, and for a moment the next one as well.
    """

    def __init__(self) -> None:
        self.published, self._capacity = 0, 256
        self._lock, self._is_closed = threading.Lock(), False
        self._queue = _core.FrameQueue(
            self._capacity,
            policy=_core.QueuePolicy.newest_only,
            depth=4,
            fallback=_core.Fallback.if_needed,
        )
        self._producer = self._queue.cuda_producer(_core.OwnStream())
        self._consumer: _core.QueueEnd | None = None
        self._descriptions: deque[tuple[int, tuple[Item, ...], Style]] = deque(maxlen=4096)
        self.taken = 0  # One more than the number of the newest frame that the viewer has had.

    def put(self, arrays: dict[str, Any], axes: str, style: Style) -> bool:
        """Queues a copy of the arrays. Returns False, having done nothing, during a capture."""
        with self._lock:
            return self._is_closed or self._put(arrays, axes, style)

    def _put(self, arrays: dict[str, Any], axes: str, style: Style) -> bool:
        batch, layouts, planes = Batch(None), {}, {}
        for label, array in arrays.items():
            if isinstance(array, _video.Yuv):
                layouts[label], planes[label] = self._video_planes(array, axes, batch)
            else:
                planes[label] = [batch.capsule(array, True)]
                facts = _core.examine(planes[label][0])
                layouts[label] = _layout(tuple(facts.shape), *facts.type, axes)
        items, order, nbytes = _packed(layouts)
        capsules = [capsule for label in order for capsule in planes[label]]
        if nbytes > self._capacity:
            self._queue.resize(capacity := -(-nbytes // 256) * 256)
            self._capacity = capacity

        # The viewer may take the frame before the call returns, so it is described first.
        is_new = not self._descriptions or self._descriptions[-1][1:] != (items, style)
        if is_new:
            self._descriptions.append((self.published, items, style))
        streams, mark = [batch.stream, *batch.others], batch.must_hold or batch.must_wait
        self.published += 1
        try:
            is_queued, marker = _core.publish_copies(self._producer, capsules, streams, mark)
        except Exception:
            self._take_back(is_new)
            raise
        if not is_queued:
            self._take_back(is_new)
        elif marker:
            _in_flight.release_finished()
            batch.hold_until(marker, capsules)
        return is_queued

    def _take_back(self, description_too: bool) -> None:
        self.published -= 1
        if description_too:
            self._descriptions.pop()

    @staticmethod
    def _video_planes(video: _video.Yuv, axes: str, batch: Batch) -> tuple[Layout, list[object]]:
        axes, planes = _video.planes_of(video, axes, lambda plane: batch.capsule(plane, True))
        y, u, v = map(_core.examine, planes)
        halves = [(size + 1) // 2 for size in y.shape]
        if (
            y.type not in ((1, 8), (1, 16))
            or not y.type == u.type == v.type
            or u.shape != v.shape
            or u.shape[:-2] != y.shape[:-2]
            or any(u.shape[i] not in (y.shape[i], halves[i]) for i in (-2, -1))
        ):
            raise ValueError("glcuda: these planes make no video frame. See help(glcuda.Yuv).")
        _options.choice("matrix", video.matrix, ("bt601", "bt709", "bt2020"))
        word = y.type[1]
        if not 8 <= (bits := video.bits or min(word, 10)) <= word:
            raise ValueError(f"glcuda: samples of {bits} bits do not suit words of {word}")
        is_low = _options.choice("alignment", video.alignment, ("high", "low"))
        empty = 0 if is_low else word - bits
        chroma = Video(u.shape[-1], u.shape[-2], video.matrix, bool(video.full_range), bits, empty)
        return dataclasses.replace(_layout(tuple(y.shape), *y.type, axes), video=chroma), planes

    @property
    def items(self) -> tuple[Item, ...]:
        return self._descriptions[-1][1]

    def take(self) -> Snapshot | None:
        """For the viewer's thread: the newest frame that the GPU has finished, if it is new."""
        self._consumer = self._consumer or self._queue.gl_consumer()
        if (frame := self._consumer.try_acquire()) is None:
            return None
        number = frame.number()
        self.taken = number + 1
        for first, items, style in reversed(self._descriptions.copy()):
            if first <= number:
                return Snapshot(items, style, frame)
        frame.release()  # Thousands of newer ones have been published since.
        return None

    def close(self) -> None:
        """Lets go of the frames, once a call of `put` that is under way has returned."""
        with self._lock:
            if not self._is_closed:
                self._queue.close()
                del self._queue, self._producer
            self._consumer, self._is_closed = None, True
