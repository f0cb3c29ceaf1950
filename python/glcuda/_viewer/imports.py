"""GL buffers on the device memory of the user's process."""

import ctypes
from collections.abc import Callable
from typing import Any

from .snapshots import Exported

_COPY_WRITE, _DEVICE_UUID, _DEDICATED, _OPAQUE_FD = 0x8F37, 0x9597, 0x9581, 0x9586


class Imports:
    def __init__(self, gl: Any, call: Callable[..., None]) -> None:
        """`gl` is moderngl's context, and `call` calls a GL function by its name."""
        self._gl, self._call = gl, call
        self._names: dict[int, tuple[ctypes.c_uint, ctypes.c_uint]] = {}
        self.device_uuid = b""  # Of the GPU whose memory can be imported, if there is one.
        if "GL_EXT_memory_object_fd" in gl.extensions:
            uuid = ctypes.create_string_buffer(16)
            call("glGetUnsignedBytei_vEXT", _DEVICE_UUID, 0, ctypes.addressof(uuid))
            self.device_uuid = uuid.raw

    def buffer_of(self, exported: Exported) -> int:
        if exported.descriptor is not None:
            self.keep_only(self._names.keys() - {exported.number})
            self._import(exported, exported.descriptor)
        return self._names[exported.number][0].value

    def _import(self, exported: Exported, descriptor: int) -> None:
        buffer, memory, yes = ctypes.c_uint(), ctypes.c_uint(), ctypes.c_int(1)
        self._gl.clear_errors()
        self._call("glCreateMemoryObjectsEXT", 1, ctypes.addressof(memory))
        # Without this flag, GL does not see all of the memory.
        self._call("glMemoryObjectParameterivEXT", memory.value, _DEDICATED, ctypes.addressof(yes))
        self._call("glImportMemoryFdEXT", memory.value, exported.size, _OPAQUE_FD, descriptor)
        self._call("glGenBuffers", 1, ctypes.addressof(buffer))
        self._call("glBindBuffer", _COPY_WRITE, buffer.value)
        self._call("glBufferStorageMemEXT", _COPY_WRITE, exported.size, memory.value, 0)
        self._names[exported.number] = buffer, memory
        if (error := self._gl.error) != "GL_NO_ERROR":
            raise OSError(f"GL cannot import {exported.size} bytes of device memory: {error}")
        exported.descriptor = None  # GL has taken it.

    def keep_only(self, numbers: set[int]) -> None:
        for number in self._names.keys() - numbers:
            buffer, memory = self._names.pop(number)
            self._call("glDeleteBuffers", 1, ctypes.addressof(buffer))
            self._call("glDeleteMemoryObjectsEXT", 1, ctypes.addressof(memory))
