"""Arrays that outlive their mapping or frame keep their values, or raise."""

import ctypes
import gc

import numpy as np
import pytest
from support import export, needs_frameworks, words

import glcuda

ENDED = "has ended|has been deleted"


class DeviceNDArrayBase:
    """What glcuda knows of a Numba array, so that the search is tested without a GPU."""

    __module__ = "numba.cuda"

    def __init__(self, view, offset=0):
        self.gpu_data = ctypes.c_void_p(view.__cuda_array_interface__["data"][0] + offset)

    @property
    def device_ctypes_pointer(self):
        return ctypes.c_void_p(self.gpu_data.value)


def is_ended(array):
    try:
        return not array.device_ctypes_pointer
    except glcuda.Error as error:
        return error.reason == glcuda.Reason.not_mapped


def test_only_the_arrays_of_the_ended_turn_are_found_even_after_a_collection(gl):
    outer, inner = (glcuda.RegisteredBuffer(gl.buffer(reserve=64)) for _ in range(2))
    shared, queue = glcuda.SharedBuffer(64), glcuda.FrameQueue(64)
    with outer.map() as kept_open:
        others = DeviceNDArrayBase(kept_open)
        with glcuda.map(inner, shared) as (view, lasting):
            old, of_shared = DeviceNDArrayBase(view), DeviceNDArrayBase(lasting)
            gc.collect()
            young = DeviceNDArrayBase(view, 63)
        assert list(map(is_ended, (old, young, of_shared, others))) == [True, True, False, False]
    assert is_ended(others)
    frame = (producer := queue.cuda_producer()).acquire()
    of_frame = DeviceNDArrayBase(frame)
    frame.publish()
    producer.close()
    assert is_ended(of_frame)
    of_temporary = DeviceNDArrayBase(inner.map())
    assert is_ended(of_temporary)


def test_an_array_that_was_ended_does_not_make_the_next_mapping_register_anew(gl):
    registered = glcuda.RegisteredBuffer(gl.buffer(reserve=64))
    addresses, kept = set(), []
    for _ in range(3):
        with registered.map() as view:
            kept += view, export(view), DeviceNDArrayBase(view)
            addresses.add(view.device_ptr_and_size()[0])
    assert len(addresses) == 1


def ways():
    import cupy
    import jax
    import torch
    from numba import cuda

    from glcuda.torch import as_tensor

    return {
        "torch": torch.from_dlpack,
        "torch slice": lambda view: torch.from_dlpack(view).view(2, -1)[1],
        "torch interface": lambda view: torch.as_tensor(view, device="cuda"),
        "torch quickly": lambda view: as_tensor(view)[1:],
        "cupy": cupy.from_dlpack,
        "cupy slice": lambda view: cupy.from_dlpack(view)[::-2],
        "cupy interface": lambda view: cupy.asarray(view)[3:],
        "numba": cuda.as_cuda_array,
        "numba slice": lambda view: cuda.as_cuda_array(view)[2:],
        "jax": jax.numpy.from_dlpack,
    }


@needs_frameworks
@pytest.mark.parametrize("collects", [False, True])
def test_frames_in_a_list_never_become_the_last_one(gl, collects):
    buffer = gl.buffer(reserve=64)
    registered = glcuda.RegisteredBuffer(buffer, dtype="int32")
    for name, take in ways().items():
        frames = []
        for word in (1, 2, 3):
            buffer.write(words(word, 16))
            with registered.map() as view:
                frames.append(take(view))
                assert int(frames[-1][0]) == word, name
                if collects:
                    gc.collect(1)
        if name.startswith("cupy"):
            assert [int(frame[0]) for frame in frames] == [1, 2, 3], name
            continue
        for frame in frames:
            with pytest.raises(RuntimeError, match=ENDED):
                int(frame[0])


@needs_frameworks
def test_a_kept_array_of_any_framework_leaves_the_registration_as_it_is(gl):
    registered = glcuda.RegisteredBuffer(gl.buffer(reserve=64), dtype="int32")
    addresses, kept = set(), []
    for way in [*ways().values()] * 2:
        with registered.map() as view:
            kept.append(way(view))
            addresses.add(view.device_ptr_and_size()[0])
    assert len(addresses) == 1


@needs_frameworks
def test_the_common_loop_is_silent_and_right(gl, recwarn):
    buffer = gl.buffer(words(0, 16))
    registered = glcuda.RegisteredBuffer(buffer, dtype="int32")
    for name in ("torch", "torch interface", "cupy"):
        for _ in range(3):
            with registered.map() as view:
                array = ways()[name](view)
                array += 1
    assert buffer.read() == words(9, 16)
    assert not [warning for warning in recwarn if "glcuda" in str(warning.message)]


@needs_frameworks
def test_backward_raises_for_a_tensor_of_an_ended_mapping_and_a_clone_is_right(gl):
    import torch

    buffer = gl.buffer(np.float32([2] * 4))
    registered = glcuda.RegisteredBuffer(buffer, dtype="float32")
    weight = torch.ones(4, device="cuda", requires_grad=True)
    with registered.map() as view:
        stale = (weight * torch.from_dlpack(view)).sum()
        cloned = (weight * torch.from_dlpack(view).clone()).sum()
    buffer.write(bytes(16))
    cloned.backward()
    assert weight.grad.tolist() == [2] * 4
    with pytest.raises(RuntimeError, match=ENDED):
        stale.backward()


@needs_frameworks
def test_with_an_older_pytorch_a_kept_tensor_gets_a_copy(gl, monkeypatch):
    monkeypatch.setattr(glcuda._loans, "storage_ender", lambda: None)
    buffer = gl.buffer(words(4, 16))
    with glcuda.RegisteredBuffer(buffer, dtype="int32").map() as view:
        tensors = [ways()[name](view) for name in ("torch slice", "torch quickly")]
    buffer.write(words(5, 16))
    gl.finish()
    assert [int(tensor[0]) for tensor in tensors] == [4, 4]


@needs_frameworks
def test_a_launch_with_a_kept_numba_array_raises_and_records_reach_a_kernel(gl):
    from numba import cuda

    @cuda.jit
    def paint(vertices):
        vertices[cuda.threadIdx.x]["colour"][3] = 255

    vertex = np.dtype([("position", "f4", 3), ("colour", "u1", 4)])
    buffer = gl.buffer(bytes(64))
    with glcuda.RegisteredBuffer(buffer, dtype=vertex).map() as view:
        paint[1, 4](vertices := cuda.as_cuda_array(view))
    assert buffer.read() == (bytes(15) + b"\xff") * 4
    with pytest.raises(glcuda.Error, match=ENDED):
        paint[1, 4](vertices)


@needs_frameworks
def test_the_tensor_of_a_shared_buffer_lasts(gl):
    import torch

    from glcuda.torch import as_tensor

    shared = glcuda.SharedBuffer(4, "int32")
    with shared.map() as view:
        tensors = torch.from_dlpack(shared), as_tensor(view)
    with shared.map():
        tensors[0].fill_(3)
    assert tensors[1].tolist() == [3] * 4
