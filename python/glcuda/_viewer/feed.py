"""Takes snapshots on the caller's thread, on one GPU, and passes them to the viewer's thread."""

import threading
from collections.abc import Callable
from typing import Any

from .. import _arrays, _core, _video
from .._copy import Batch
from .._options import Copy
from .snapshots import Item, Snapshot, Style, layout_of, packed

_RGBA8, _RGBA32F = 0x8058, 0x8814


class DeviceFeed:
    """Each snapshot replaces the last in one frame of a queue, until the viewer takes that frame.

    So the caller never waits, and there are at most three frames: one that is being written, one
    on its way, and one on screen.
    """

    def __init__(self) -> None:
        self.put_count = self.taken = 0  # `taken` is the count at the last snapshot that was taken.
        self.capacity, self.nbytes = 256, 0  # Of a frame, and of the last snapshot.
        self.items: tuple[Item, ...] = ()
        self._lock, self._is_closed = threading.Lock(), False
        self._stream = _core.OwnStream()  # It follows every copy, in whichever stream.
        self._queue = _core.FrameQueue(self.capacity, depth=3, fallback=_core.Fallback.if_needed)
        self._producer = self._queue.cuda_producer(self._stream)
        self._consumer: _core.QueueEnd | None = None
        self._frame: Any = None
        self._memory: Any = None  # Of that frame.
        self._converters: dict[str, tuple[object, _core.View]] = {}
        # The snapshots in that frame and on the way, without their data.
        self._written: Snapshot | None = None
        self._sent: Snapshot | None = None

    @property
    def is_large(self) -> bool:
        """Whether its memory is worth giving back when far smaller arrays follow."""
        return self.capacity > 64 << 20

    def has_news(self) -> bool:
        return self._written is not None or self._sent is not None

    def put(self, arrays: dict[str, Any], axes: str, style: Style) -> bool:
        """Queues a copy of the arrays. Returns False, having done nothing, during a capture."""
        with self._lock:
            return self._is_closed or self._put(arrays, axes, style)

    def _put(self, arrays: dict[str, Any], axes: str, style: Style) -> bool:
        batch, layouts, capsules, videos = Batch(None), {}, {}, {}
        for label, array in arrays.items():
            if isinstance(array, _video.Yuv):
                own, planes = _video.planes_of(array, axes, lambda one: batch.capsule(one, True))
                luma, videos[label] = _core.examine(planes[0]), array
                kind = (1, 8) if luma.type[1] == 8 else (2, 32)
                layouts[label] = layout_of((*luma.shape, 3), *kind, own + "C")
            else:
                capsules[label] = batch.capsule(array, True)
                facts = _core.examine(capsules[label])
                layouts[label] = layout_of(tuple(facts.shape), *facts.type, axes)
        items, _, nbytes = packed(layouts)
        memory = self._room_for(nbytes)
        if any(_core.is_being_captured(memory, one) for one in (batch.stream, *batch.others)):
            return False

        batch.others.append(self._stream)
        for item in items:
            if item.label in videos:
                image = self._converted(videos[item.label], axes, item)
                address = memory.device_ptr_and_size()[0] + item.offset
                pixels = _arrays.DeviceArray(address, item.layout.shape, item.layout.dtype)
                batch.add(Copy(image, pixels, axes=item.layout.axes))
            elif item.layout.count > 0:
                request = _core.Request(capsules[item.label], memory, True)
                request.byte_offset, request.has_dtype = item.offset, True
                batch.requests.append(request)
        batch.submit()
        self.put_count, self.nbytes = self.put_count + 1, nbytes
        self.items, self._written = items, Snapshot(items, style, None, self, self.put_count)
        return True

    def _room_for(self, nbytes: int) -> Any:
        if nbytes > self.capacity:
            if self._frame is not None:
                self._frame.release()
            self._frame = self._memory = self._written = None
            self._queue.resize(capacity := -(-nbytes // 256) * 256)
            self.capacity = capacity
        if self._frame is None:
            self._frame = self._producer.try_acquire()
            self._memory = _core.memory_of(self._frame)
        return self._memory

    def _converted(self, video: _video.Yuv, axes: str, item: Item) -> _core.View:
        """`copy` converts video only to an image, so one is kept for each label."""
        layout = item.layout
        if self._converters.get(item.label, (None,))[0] != layout:
            size = [max(layout.size(axis), 1) for axis in "WHN"]
            gl_format = _RGBA8 if layout.dtype == "uint8" else _RGBA32F
            if len(self._converters) > len(self.items):
                self._converters.clear()
            self._converters[item.label] = layout, _core.image_beside(self._memory, size, gl_format)
        batch, image = Batch(None), self._converters[item.label][1]
        batch.others.append(self._stream)
        batch.add(Copy(video, image, axes=axes))
        batch.submit()
        return image

    def take(self, make_way: Callable[[], None], patience: float) -> Snapshot | None:
        """For the viewer's thread: the next snapshot, or None if the GPU has not finished it.

        `make_way` is called before a new one is sent. It must wait for GL's earlier commands.
        """
        self._consumer = self._consumer or self._queue.gl_consumer()
        if self._sent is None:
            make_way()
            self._consumer.try_acquire()  # That frees the frames which GL has finished with.
            with self._lock:
                if self._written is None:
                    return None
                self._frame.publish()
                self._sent, self._written = self._written, None
                self._frame = self._memory = None
        if (frame := self._consumer.acquire(patience)) is None:
            return None
        snapshot, self._sent = self._sent, None
        snapshot.data, self.taken = frame, snapshot.number
        return snapshot

    def close(self) -> None:
        """Lets go of the frames, once a call of `put` that is under way has returned."""
        with self._lock:
            if not self._is_closed:
                self._queue.close()
                del self._queue, self._producer
            self._converters.clear()
            self._frame = self._memory = self._written = self._sent = None
            self._consumer, self._is_closed = None, True
