"""Draws snapshots into a texture, in the current GL context."""

import ctypes
import dataclasses
import math
from collections.abc import Callable
from typing import Any

import moderngl
import numpy as np

from . import shaders
from .imports import Imports
from .layout import Layout
from .snapshots import Exported, Snapshot, Style

_STORAGE_BUFFER, _MAX_BLOCK_SIZE = 0x90D2, 0x90DE
_TEXTURE_2D, _RGBA, _UNSIGNED_BYTE = 0x0DE1, 0x1908, 0x1401


@dataclasses.dataclass(frozen=True)
class Findings:
    """What a drawing found out on the GPU."""

    low: float
    high: float
    takes_means: bool
    nans: int
    infinities: int
    probed: bytes  # 16 for each element. One of under 4 bytes is given as a float32.


@dataclasses.dataclass(frozen=True)
class Job:
    """How to draw one item of a snapshot."""

    layout: Layout
    offset: int
    first: int  # The first element of the slice.
    corner: tuple[int, int]
    pixels: tuple[int, int]
    spans: Any
    box: tuple[int, int, int, int] | None  # The part of the picture that gives the range.
    fits_range: bool
    swaps_means_and_peaks: bool
    probed: list[int]  # Elements whose values `findings` will give.


class _Loader:
    """What moderngl asks of a context that it did not make."""

    def __init__(self, get_proc_address: Callable[[str], int]) -> None:
        self.load_opengl_function = get_proc_address

    def release(self) -> None:
        pass


class Painter:
    def __init__(self, get_proc_address: Callable[[str], int]) -> None:
        self._address_of = get_proc_address
        self._functions: dict[str, Callable[..., None]] = {}
        self._gl: Any = moderngl.create_context(
            430, standalone=True, context=_Loader(get_proc_address)
        )
        self.imports = Imports(self._gl, self._call)

        limit = ctypes.c_int64()
        self._call("glGetInteger64v", _MAX_BLOCK_SIZE, ctypes.addressof(limit))
        self._window_bytes = 1 << min(limit.value.bit_length() - 1, 30)
        # GL moves a buffer that the host reads or rewrites to host memory, where shaders are very
        # slow. So the host reads copies of the statistics, and each upload makes a new buffer.
        self._found: list[Any] = []  # The statistics of each item, and its probed elements.
        self._reports: list[Any] = []
        self._parts = self._gl.buffer(reserve=shaders.STATISTICS_BYTES * shaders.GROUPS)
        self._spans = self._gl.buffer(reserve=8)
        self._upload: Any = None
        self._programs: dict[tuple[str, int, int], list[Any]] = {}
        self._colors: Any = None
        self._screen: Any = None
        self._written_spans: Any = None
        self._data = self._data_bytes = 0
        self._examined: dict[int, tuple[object, object]] = {}  # What the statistics are of.

    def _call(self, name: str, *arguments: int) -> None:
        if (function := self._functions.get(name)) is None:
            kind = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * len(arguments))
            function = self._functions[name] = kind(self._address_of(name))
        function(*arguments)

    def _run(self, program: Any, columns: int, rows: int = 1) -> None:
        program.run(columns, rows)
        self._gl.memory_barrier()

    def resize(self, size: tuple[int, int]) -> None:
        if self._screen is not None and self._screen.size != size:
            self._screen.color_attachments[0].release()
            self._screen.release()
            self._screen = None
        self._screen = self._screen or self._gl.framebuffer(self._gl.texture(size, 4))

    def clear(self) -> None:
        self._screen.clear(0.125, 0.125, 0.125, 1)

    def load(self, snapshot: Snapshot, data: Any, colors_changed: bool) -> None:
        if self._upload is not None:
            self._upload.release()
            self._upload = None
        if isinstance(data, Exported):
            self._data = self.imports.buffer_of(data)
        else:
            self._upload = self._gl.buffer(reserve=data.nbytes // 4 * 4 + 4)
            self._upload.write(data)
            self._data = self._upload.glo
        if colors_changed:
            if self._colors is not None:
                self._colors.release()
            colors = snapshot.style.colors
            self._colors = self._gl.texture((len(colors) // 16, 1), 4, colors, dtype="f4")
        self._data_bytes = snapshot.nbytes
        while len(self._found) < len(snapshot.items):
            self._found.append(self._gl.buffer(reserve=shaders.PROBE_OFFSET + 64))
            self._reports.append(self._gl.buffer(reserve=shaders.PROBE_OFFSET + 64))
        self._examined.clear()

    def _bind(self, slot: int, job: Job) -> list[Any]:
        layout, size = job.layout, max(-(-self._data_bytes // 4) * 4, 4)
        starts = range(0, size, self._window_bytes)
        for i, start in enumerate(starts):
            length = min(size - start, self._window_bytes)
            binding = shaders.FIRST_DATA_BINDING + i
            self._call("glBindBufferRange", _STORAGE_BUFFER, binding, self._data, start, length)
        for binding, buffer in enumerate((self._found[slot], self._parts, self._spans)):
            buffer.bind_to_storage_buffer(binding)
        if (key := (layout.dtype, layout.itemsize, len(starts))) not in self._programs:
            sources = shaders.sources(*key, self._window_bytes)
            self._programs[key] = [self._gl.compute_shader(source) for source in sources]
        for program in self._programs[key]:
            program["base"], program["first"] = job.offset // layout.itemsize, job.first
            program["count"] = layout.count
            program["channels"] = layout.channels, max(layout.stride("C"), 1)
            program["sizes"] = tuple(layout.size(axis) for axis in "WHN")
            program["strides"] = tuple(layout.stride(axis) for axis in "WHN")
            program["outer_grid"] = layout.outer_grid
            program["grid"] = layout.columns, layout.gap
        return self._programs[key]

    def _examine(self, statistics: Any, slot: int, job: Job) -> None:
        """Finds the statistics of the whole array and of the box, unless they are known."""
        wanted = job.layout, job.box and (job.box, job.first)
        known = self._examined.get(slot, (None, None))
        boxes = [(0, 0, 0, 0)] * (known[0] != job.layout or (known != wanted and not job.box))
        for box in [*boxes, job.box] if job.box and known != wanted else boxes:
            statistics["box"] = box
            for joins_parts, groups in ((False, shaders.GROUPS), (True, 1)):
                statistics["joins_parts"] = joins_parts
                self._run(statistics, groups)
        self._examined[slot] = wanted

    def draw(self, slot: int, job: Job, style: Style) -> None:
        """Queues the work for one item."""
        layout = job.layout
        if job.spans is not self._written_spans:
            self._spans.release()
            self._spans = self._gl.buffer(job.spans)
            self._written_spans = job.spans
        statistics, picture = self._bind(slot, job)
        self._examine(statistics, slot, job)

        picture["corner"], picture["pixels"] = job.corner, job.pixels
        picture["given"] = tuple(
            math.nan if end is None or job.fits_range else end for end in (style.vmin, style.vmax)
        )
        picture["fits_range"] = job.fits_range
        picture["swaps_means_and_peaks"] = job.swaps_means_and_peaks
        picture["full_scale"] = 255 if "int" in layout.dtype else 0
        picture["opaque"] = (
            65535 if layout.dtype == "uint16" else 255 if "int" in layout.dtype else 1
        )
        picture["probed"] = (*job.probed, 0, 0, 0, 0)[:4]
        picture["probed_count"] = len(job.probed)
        self._colors.use(0)
        self._screen.color_attachments[0].bind_to_image(0, read=False)
        self._run(picture, -(-job.pixels[0] // 32), -(-job.pixels[1] // 8))
        self._gl.copy_buffer(self._reports[slot], self._found[slot])

    def findings(self, slot: int) -> Findings:
        stored = self._reports[slot].read()
        numbers = np.frombuffer(stored, np.float64).tolist()
        (nans, infinities), (low, high, means) = numbers[4:6], numbers[16:19]
        return Findings(
            low, high, bool(means), int(nans), int(infinities), stored[shaders.PROBE_OFFSET :]
        )

    def finish(self) -> None:
        self._gl.finish()

    def read(self, into: Any) -> None:
        """Waits for the drawing, and puts it in the first rows of an array as wide as it."""
        self.finish()
        # glReadPixels can take hundreds of times as long, on a GPU with little graphics hardware.
        self._screen.color_attachments[0].use(1)
        self._call("glGetTexImage", _TEXTURE_2D, 0, _RGBA, _UNSIGNED_BYTE, into.ctypes.data)
