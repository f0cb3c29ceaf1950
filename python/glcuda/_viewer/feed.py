"""Takes snapshots on the caller's thread, and keeps the newest until it is asked for."""

import dataclasses
import itertools
import threading
from typing import Any

from .. import _arrays, _core, _video
from .._copy import Batch
from .._options import Copy
from .._streams import torch_stream
from .snapshots import Item, Snapshot, Style, layout_of, packed

_RGBA8, _RGBA32F = 0x8058, 0x8814
_numbers = itertools.count(1)


class Slot:
    """Device memory for one snapshot."""

    def __init__(self, nbytes: int, device: int | None) -> None:
        self.number, self.device = next(_numbers), device
        self.memory = _core.SnapshotMemory(max(nbytes, 1))
        self.size, self.view = self.memory.size(), self.memory.view()

    def suits(self, nbytes: int, device: int | None) -> bool:
        """Large memory is given back when far smaller arrays follow."""
        return device == self.device and nbytes <= self.size <= max(4 * nbytes, 64 << 20)


@dataclasses.dataclass(slots=True)
class Taken:
    snapshot: Snapshot
    data: Any  # A Slot, or a NumPy array of bytes.
    kind: object = None  # The shape, type, GPU and axes of a dense tensor, or else None.


class Feed:
    """Each snapshot replaces the last in one slot, until that slot is lent to the viewer's process.

    So the caller never waits, and there are at most three slots of one size: one that is being
    written, one on its way, and one on screen.
    """

    def __init__(self) -> None:
        self.newest: Taken | None = None
        self.has_garbage = False  # Whether `tidy` may have something to free.
        self._lock, self._is_closed = threading.Lock(), False
        self._slots: list[Slot] = []
        self._lent: set[int] = set()  # The numbers of the slots that must not be written.
        self._converters: dict[str, tuple[object, _core.View]] = {}

    def put_from_host(self, snapshot: Snapshot, data: Any) -> None:
        with self._lock:
            if not self._is_closed:
                self.newest, self.has_garbage = Taken(snapshot, data), bool(self._slots)

    def put(
        self, arrays: dict[str, Any], axes: str, style: Style, device: int | None, kind: object
    ) -> bool:
        """Queues a copy of the arrays. Returns False, having done nothing, during a capture."""
        batch, layouts = Batch(None), []
        sources: list[object] = []
        for label, array in arrays.items():
            if isinstance(array, _video.Yuv):
                own, planes = _video.planes_of(array, axes, lambda one: batch.capsule(one, True))
                luma = _core.examine(planes[0])
                dtype = (1, 8) if luma.type[1] == 8 else (2, 32)
                layouts.append((label, layout_of((*luma.shape, 3), *dtype, own + "C")))
                sources.append(array)
            else:
                sources.append(batch.capsule(array, True))
                facts = _core.examine(sources[-1])
                layouts.append((label, layout_of(tuple(facts.shape), *facts.type, axes)))
        items, nbytes = packed(tuple(layouts))
        with self._lock:
            if self._is_closed:
                return True
            if (slot := self._free_slot(nbytes, device)) is None:
                self._slots.append(slot := Slot(nbytes, device))
            if not slot.memory.begin_writing(batch.stream, batch.others):
                return False
            try:
                for item, source in zip(items, sources, strict=True):
                    if isinstance(source, _video.Yuv):
                        batch.add(self._converted(source, axes, item, slot))
                    elif item.layout.count > 0:
                        request = _core.Request(source, slot.view, True)
                        request.byte_offset, request.has_dtype = item.offset, True
                        batch.requests.append(request)
                batch.submit()
            finally:
                slot.memory.end_writing(batch.stream)
            self.newest = Taken(Snapshot(items, nbytes, style), slot, kind if nbytes else None)
        return True

    def put_again(self, address: int, kind: object, style: Style) -> bool:
        """The quick way for a dense tensor of the newest snapshot's kind. False for any other."""
        with self._lock:
            if (last := self.newest) is None or last.kind != kind:
                return False
            snapshot, device = last.snapshot, last.data.device
            slot = last.data
            if slot.number in self._lent:
                slot = self._free_slot(snapshot.nbytes, device)
            if slot is None or not slot.memory.write(
                address, snapshot.nbytes, torch_stream(device)
            ):
                return False
            if style is not snapshot.style:
                snapshot = snapshot._replace(style=style)
            self.newest = Taken(snapshot, slot, kind)
            return True

    def _free_slot(self, nbytes: int, device: int | None) -> Slot | None:
        suitable = [slot for slot in self._slots if slot.suits(nbytes, device)]
        self.has_garbage |= len(suitable) < len(self._slots)
        return next((slot for slot in suitable if slot.number not in self._lent), None)

    def _converted(self, video: _video.Yuv, axes: str, item: Item, slot: Slot) -> Copy:
        """`copy` converts video only to an image, so each label has one. This is the copy back."""
        layout = item.layout
        if self._converters.get(item.label, (None,))[0] != (layout, slot.device):
            size = [max(layout.size(axis), 1) for axis in "WHN"]
            gl_format = _RGBA8 if layout.dtype == "uint8" else _RGBA32F
            if self.newest and len(self._converters) > len(self.newest.snapshot.items):
                self._converters.clear()
            image = _core.image_beside(slot.view, size, gl_format)
            self._converters[item.label] = (layout, slot.device), image
        batch, image = Batch(None), self._converters[item.label][1]
        batch.add(Copy(video, image, axes=axes))
        batch.submit()
        address = slot.view.device_ptr_and_size()[0] + item.offset
        pixels = _arrays.DeviceArray(address, layout.shape, layout.dtype)
        return Copy(image, pixels, axes=layout.axes)

    def lend(self, still_shown: int) -> Taken | None:
        """Gives the newest snapshot, and takes back every other slot but the one of that number."""
        with self._lock:
            data = self.newest.data if self.newest else None
            self._lent = {still_shown, data.number} if isinstance(data, Slot) else {still_shown}
            return self.newest

    def slot_numbers(self) -> set[int]:
        """Of the slots that later snapshots like the newest may be in."""
        with self._lock:
            return {slot.number for slot in self._slots if self._is_useful(slot)}

    def _is_useful(self, slot: Slot) -> bool:
        newest = self.newest
        if newest is None or not isinstance(newest.data, Slot):
            return False
        return slot is newest.data or slot.suits(newest.snapshot.nbytes, newest.data.device)

    def tidy(self, lent: Taken | None) -> None:
        """Frees the slots that are of no more use. The viewer's process keeps what it imported."""
        with self._lock:
            garbage = [slot for slot in self._slots if not self._is_useful(slot)]
            in_use = lent.data if lent else None
            ready = [slot for slot in garbage if slot is not in_use and slot.memory.is_written()]
            self._slots = [slot for slot in self._slots if slot not in ready]
            self.has_garbage = len(ready) < len(garbage)
        for slot in ready:
            slot.memory.free()

    def close(self) -> None:
        """Later snapshots are dropped, and `tidy` frees every slot."""
        with self._lock:
            self._converters.clear()
            self.newest, self._is_closed, self.has_garbage = None, True, True
