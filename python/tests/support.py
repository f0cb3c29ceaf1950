"""The CUDA side of the tests that need no framework: plain driver calls, through ctypes."""

import contextlib
import ctypes
import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import moderngl
import numpy as np
import pytest

import glcuda

driver = ctypes.CDLL("libcuda.so.1")
ON_GPU = not hasattr(driver, "glcuda_test_double")
GPU_REQUIRED = os.environ.get("GLCUDA_REQUIRE_GPU") == "1"


needs_frameworks = pytest.mark.skipif(
    not GPU_REQUIRED
    and not (
        ON_GPU
        and all(
            map(importlib.util.find_spec, ["torch", "cupy", "numba", "jax", "OpenGL", "mujoco"])
        )
    ),
    reason="needs a GPU, PyTorch, CuPy, Numba, JAX, PyOpenGL and MuJoCo",
)


def call(name, *arguments):
    converted = (ctypes.c_uint64(a) if isinstance(a, int) else a for a in arguments)
    assert getattr(driver, name)(*converted) == 0, name


def made_by(name, *arguments):
    handle = ctypes.c_uint64()
    call(name, ctypes.byref(handle), *arguments)
    return handle.value


def start_cuda():
    call("cuInit", 0)
    call("cuCtxPushCurrent_v2", made_by("cuDevicePrimaryCtxRetain", 0))


def start_gl():
    return moderngl.create_context(
        standalone=True, require=430, backend="egl", libgl="libGL.so.1", libegl="libEGL.so.1"
    )


def new_stream():
    return made_by("cuStreamCreate", 1)  # Non-blocking.


def stall(stream):
    call("cuLaunchHostFunc", stream, ctypes.CDLL(None).usleep, 50_000)


def fill(address, size, word, stream):
    call("cuMemsetD32Async", address, word, size // 4, stream)


def read(address, size, stream):
    data = ctypes.create_string_buffer(size)
    call("cuMemcpyDtoHAsync_v2", data, address, size, stream)
    call("cuStreamSynchronize", stream)
    return data.raw


def read_shared(gl, shared, size):
    """GL cannot map imported memory, which is how moderngl would read it."""
    relay = gl.buffer(reserve=size)
    gl.copy_buffer(relay, gl.external_buffer(shared.gl_handle(), size))
    return relay.read()


def words(word, count):
    return np.full(count, word, np.uint32).tobytes()


class DeviceArray:
    """A NumPy array's copy on the device, with the CUDA array interface and nothing else."""

    def __init__(self, host, read_only=False):
        self.host = np.ascontiguousarray(host)
        self.address = made_by("cuMemAlloc_v2", host.nbytes)
        call("cuMemcpyHtoDAsync_v2", self.address, self.host.ctypes.data, host.nbytes, 0)
        call("cuStreamSynchronize", 0)
        self.__cuda_array_interface__ = {
            "version": 3,
            "shape": host.shape,
            "typestr": host.dtype.str,
            "data": (self.address, read_only),
        }

    def get(self, stream=0):
        data = read(self.address, self.host.nbytes, stream)
        return np.frombuffer(data, self.host.dtype).reshape(self.host.shape)


def on_host(view):
    """What `glcuda.read` gave, as a NumPy array."""
    data = read(*view.device_ptr_and_size(), 0)
    return np.frombuffer(data, view.dtype).reshape(view.shape)


def random_bytes(*shape):
    return np.random.default_rng(shape).integers(256, size=shape, dtype=np.uint8)


class Tensor(ctypes.Structure):
    """DLManagedTensorVersioned."""

    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("manager", ctypes.c_void_p * 2),
        ("flags", ctypes.c_uint64),
        ("data", ctypes.c_uint64),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("dtype", ctypes.c_uint8 * 4),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
    )


def export(view, **options):
    """What a framework would get. It holds the capsule, and so the memory."""
    capsule = view.__dlpack__(max_version=(1, 0), **options)
    pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    tensor = Tensor.from_address(pointer_of(capsule, b"dltensor_versioned"))
    tensor.capsule = capsule
    return tensor


@contextlib.contextmanager
def refused(reason, match=None):
    with pytest.raises(glcuda.Error, match=match) as caught:
        yield caught
    assert caught.value.reason == glcuda.Reason[reason]


def run_python(*arguments, status=0, cwd=Path(__file__).parent):
    """Runs a new interpreter that can import this module, and gives what it printed."""
    done = subprocess.run(
        [sys.executable, *arguments],
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr
