"""Draws snapshots into a texture, with the GL context of one window."""

import ctypes
import dataclasses
import math
from collections.abc import Callable
from typing import Any

import moderngl
import numpy as np

from . import shaders
from .layout import Layout, Video
from .snapshots import Snapshot

_STORAGE_BUFFER, _COPY_READ, _COPY_WRITE, _MAX_BLOCK_SIZE = 0x90D2, 0x8F36, 0x8F37, 0x90DE
_READ_FRAMEBUFFER, _DRAW_FRAMEBUFFER, _COLOR_BIT, _NEAREST = 0x8CA8, 0x8CA9, 0x4000, 0x2600
# These release the GIL. moderngl's own calls keep it, and would hold the program up meanwhile.
_SLOW_CALLS = ("glDispatchCompute", "glBlitFramebuffer", "glFinish", "glGetBufferSubData")
_LUMA_WEIGHTS = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722), "bt2020": (0.2627, 0.0593)}


@dataclasses.dataclass(frozen=True)
class Findings:
    """What a drawing found out on the GPU."""

    least: float
    most: float
    nans: int
    infinities: int
    probed: bytes


def _from_yuv(video: Video) -> Any:
    """The matrix from stored words to red, green, blue and alpha."""
    red, blue = _LUMA_WEIGHTS[video.matrix]
    to_yuv = np.array([red, 1 - red - blue, blue])
    to_yuv = np.array(
        [to_yuv, (np.eye(3)[2] - to_yuv) / (2 - 2 * blue), (np.eye(3)[0] - to_yuv) / (2 - 2 * red)]
    )
    step = 2 ** (video.bits - 8)
    gains = np.full(3, 2**video.bits - 1) if video.full_range else np.array([219, 224, 224]) * step
    to_words = np.eye(4)
    to_words[:3, :3] = to_yuv * gains[:, None]
    to_words[:3, 3] = np.array([0 if video.full_range else 16, 128, 128]) * step
    to_words[:3] *= 2**video.empty_bits
    return np.linalg.inv(to_words)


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
        theirs = moderngl._store.default_context  # The program's own must stay the default.
        self._gl: Any = moderngl.create_context(
            430, standalone=True, context=_Loader(get_proc_address)
        )
        moderngl._store.default_context = theirs

        limit = ctypes.c_int64()
        self._call("glGetInteger64v", _MAX_BLOCK_SIZE, ctypes.addressof(limit))
        self._window_bytes = 1 << min(limit.value.bit_length() - 1, 30)
        self._whole = self._gl.buffer(reserve=48 + 64)  # The statistics, and the probed elements.
        self._parts = self._gl.buffer(reserve=48 * shaders.GROUPS)
        self._spans, self._upload = self._gl.buffer(reserve=8), self._gl.buffer(reserve=4)
        self._programs: dict[tuple[str, int], list[Any]] = {}
        self._colors: Any = None
        self._screen: Any = None
        self._written_spans: Any = None
        self._data = 0
        self._is_examined = False

    def _call(self, name: str, *arguments: int) -> None:
        if (function := self._functions.get(name)) is None:
            kind = ctypes.CFUNCTYPE if name in _SLOW_CALLS else ctypes.PYFUNCTYPE
            function = kind(None, *[ctypes.c_int64] * len(arguments))(self._address_of(name))
            self._functions[name] = function
        function(*arguments)

    def _run(self, program: Any, columns: int, rows: int = 1) -> None:
        self._call("glUseProgram", program.glo)
        self._call("glDispatchCompute", columns, rows, 1)
        self._gl.memory_barrier()

    def resize(self, size: tuple[int, int]) -> bool:
        """Returns whether the texture is a new one."""
        if self._screen is not None and self._screen.size == size:
            return False
        if self._screen is not None:
            self._screen.color_attachments[0].release()
            self._screen.release()
        self._screen = self._gl.framebuffer(self._gl.texture(size, 4))
        return True

    def load(self, snapshot: Snapshot, colors_changed: bool) -> None:
        if isinstance(snapshot.data, np.ndarray):
            self._upload.orphan(snapshot.data.nbytes // 4 * 4 + 4)
            self._upload.write(snapshot.data)
            self._data = self._upload.glo
        else:
            self._data = snapshot.data.gl_handle()
        if colors_changed:
            if self._colors is not None:
                self._colors.release()
            colors = snapshot.style.colors
            self._colors = self._gl.texture((len(colors) // 16, 1), 4, colors, dtype="f4")
        self._is_examined = False

    def _bind(self, layout: Layout) -> list[Any]:
        size = max(-(-layout.nbytes // 4) * 4, 4)
        starts = range(0, size, self._window_bytes)
        for i, start in enumerate(starts):
            length = min(size - start, self._window_bytes)
            binding = shaders.FIRST_DATA_BINDING + i
            self._call("glBindBufferRange", _STORAGE_BUFFER, binding, self._data, start, length)
        for binding, buffer in enumerate((self._whole, self._parts, self._spans)):
            buffer.bind_to_storage_buffer(binding)
        if (key := (layout.dtype, len(starts))) not in self._programs:
            sources = shaders.sources(*key, self._window_bytes)
            self._programs[key] = [self._gl.compute_shader(source) for source in sources]
        for program in self._programs[key]:
            program["count"] = layout.count
            program["channels"] = layout.channels, max(layout.stride("C"), 1)
        return self._programs[key]

    def draw(
        self, snapshot: Snapshot, spans: Any, pixels: tuple[int, int], first: int, probed: list[int]
    ) -> None:
        """Queues the picture's work. `probed` are elements whose bytes `findings` will give."""
        layout, style = snapshot.layout, snapshot.style
        if spans is not self._written_spans:
            self._spans.orphan(spans.nbytes)
            self._spans.write(spans)
            self._written_spans = spans
        statistics, picture = self._bind(layout)
        if not self._is_examined:
            for joins_parts, groups in ((False, shaders.GROUPS), (True, 1)):
                statistics["joins_parts"] = joins_parts
                self._run(statistics, groups)
            self._is_examined = True

        picture["pixels"], picture["first"] = pixels, first
        picture["sizes"] = tuple(layout.size(axis) for axis in "WHN")
        picture["strides"] = tuple(layout.stride(axis) for axis in "WHN")
        picture["grid"] = layout.columns, layout.gap
        picture["given"] = tuple(
            math.nan if end is None else end for end in (style.vmin, style.vmax)
        )
        picture["opaque"] = {"uint8": 255, "uint16": 65535}.get(layout.dtype, 1)
        picture["chroma"] = (layout.video.width, layout.video.height) if layout.video else (0, 0)
        if layout.video:
            picture["from_yuv"] = tuple(_from_yuv(layout.video).T.ravel())
        self._colors.use(0)
        self._screen.color_attachments[0].bind_to_image(0, read=False)
        self._run(picture, -(-pixels[0] // 32), -(-pixels[1] // 8))

        self._call("glBindBuffer", _COPY_READ, self._data)
        self._call("glBindBuffer", _COPY_WRITE, self._whole.glo)
        size = layout.itemsize
        for i, element in enumerate(probed):
            self._call(
                "glCopyBufferSubData", _COPY_READ, _COPY_WRITE, element * size, 48 + i * size, size
            )

    def write_rows(self, top: int, size: tuple[int, int], rgba: bytes) -> None:
        self._screen.color_attachments[0].write(rgba, (0, top, *size))

    def present(self) -> None:
        """The texture has the top row first, and the window the bottom one."""
        width, height = self._screen.size
        self._call("glBindFramebuffer", _READ_FRAMEBUFFER, self._screen.glo)
        self._call("glBindFramebuffer", _DRAW_FRAMEBUFFER, 0)
        self._call(
            "glBlitFramebuffer", 0, 0, width, height, 0, height, width, 0, _COLOR_BIT, _NEAREST
        )

    def findings(self) -> Findings:
        self._call("glFinish")
        stored = ctypes.create_string_buffer(self._whole.size)
        self._call("glBindBuffer", _COPY_READ, self._whole.glo)
        self._call("glGetBufferSubData", _COPY_READ, 0, len(stored), ctypes.addressof(stored))
        found = stored.raw
        least, most, _, _, nans, infinities = np.frombuffer(found, np.float64, 6)
        return Findings(float(least), float(most), int(nans), int(infinities), found[48:])

    def read(self) -> bytes:
        return bytes(self._screen.color_attachments[0].read())
