"""Host arrays, records, planes with no axes, and types that a buffer does not hold."""

import gc
import threading
import weakref

import numpy as np
import pytest
from pictures import eventually
from support import DeviceArray, fill, on_host, random_bytes, refused, stall, words

import glcuda

IMAGE = random_bytes(5, 7, 4)
VERTEX = np.dtype([("position", "f4", 3), ("colour", "u1", 4)])


@pytest.mark.parametrize(
    "part",
    [np.s_[:5, :7, :4], np.s_[8::-2, 1::2, ::-1], np.s_[5:, 7:, 2:6]],
    ids=["corner", "backwards", "inside"],
)
def test_a_host_array_of_any_strides_goes_both_ways(gl, stream, fallback, part):
    whole, texture = random_bytes(10, 14, 6), gl.texture((7, 5), 4)
    array = whole[part][..., :4]
    expected = array.copy()
    stall(stream)
    glcuda.copy(array, texture, stream=stream, fallback=fallback)
    whole[...] = 0  # The call has returned, so the array is the program's again.
    assert texture.read() == expected.tobytes()
    glcuda.copy(texture, array, stream=stream)
    np.testing.assert_array_equal(array, expected)
    assert whole.sum() == expected.sum()


def test_host_arrays_in_one_batch_are_each_their_own(gl):
    buffers = [gl.buffer(reserve=64) for _ in range(3)]
    for first in (1, 4):
        arrays = [np.full(16, first + i, "u4") for i in range(3)]
        glcuda.copy_many(map(glcuda.Copy, arrays, buffers))
        assert [buffer.read() for buffer in buffers] == [words(first + i, 16) for i in range(3)]


def test_a_broadcast_host_array_is_a_source_and_no_target(gl):
    texture, colour = gl.texture((7, 5), 4), np.broadcast_to(np.uint8([1, 2, 3, 4]), (5, 7, 4))
    glcuda.copy(colour, texture)
    assert texture.read() == colour.tobytes()
    with refused("wrong_access", "read-only"):
        glcuda.copy(texture, colour)


def test_numpy_gets_the_numbers_of_a_view(gl, stream):
    result = glcuda.read(gl.texture((7, 5), 4, IMAGE))
    np.testing.assert_array_equal(np.asarray(result), IMAGE)
    np.testing.assert_array_equal(np.from_dlpack(result, device="cpu"), IMAGE)
    with glcuda.RegisteredBuffer(gl.buffer(reserve=8), dtype="uint32").map(stream) as view:
        stall(stream)
        fill(*view.device_ptr_and_size(), 9, stream)
        assert np.asarray(view).tolist() == [9, 9]
    with (
        glcuda.GLImage(gl.texture((7, 5), 4)).map() as view,
        pytest.raises(TypeError, match="read"),
    ):
        np.asarray(view)


@pytest.mark.parametrize("where", [DeviceArray, np.asarray])
def test_records_are_opaque_elements(gl, where):
    vertices, buffer = random_bytes(6 * 16).view(VERTEX), gl.buffer(reserve=96)
    points = glcuda.RegisteredBuffer(buffer, dtype=VERTEX)
    glcuda.copy(where(vertices), points)
    assert buffer.read() == vertices.tobytes()
    with points.map() as view:
        assert view.shape == (6, 16)
    assert glcuda.SharedBuffer(6, VERTEX).nbytes == 96


@pytest.mark.parametrize("shape", [(4, 5, 7), (1, 4, 5, 7)])
def test_planes_need_no_axes_where_only_they_fit(gl, shape):
    texture = gl.texture((7, 5), 4)
    glcuda.copy(DeviceArray(IMAGE.transpose(2, 0, 1).reshape(shape)), texture)
    assert texture.read() == IMAGE.tobytes()


def test_channels_come_last_where_both_readings_fit(gl):
    cube, texture = random_bytes(4, 4, 4), gl.texture((4, 4), 4)
    glcuda.copy(DeviceArray(cube), texture)
    assert texture.read() == cube.tobytes()


@pytest.mark.parametrize("dtype", ["float16", "float64"])
def test_halves_and_doubles_need_to_be_told_what_a_buffer_holds(gl, dtype):
    points, buffer = np.arange(4, dtype=dtype), gl.buffer(bytes(32))
    with refused("wrong_type", 'dtype="float32"'):
        glcuda.copy(DeviceArray(points), buffer)
    assert buffer.read() == bytes(32)
    glcuda.copy(DeviceArray(points), buffer, dtype=dtype)
    assert buffer.read(points.nbytes) == points.tobytes()
    np.testing.assert_array_equal(on_host(glcuda.read(buffer, dtype=dtype))[:4], points)
    glcuda.copy(points, buffer, dtype="float32")
    assert buffer.read(16) == points.astype("f4").tobytes()
    glcuda.copy(buffer, back := np.zeros(4, dtype), dtype="float32")
    np.testing.assert_array_equal(back, points)


def test_gl_sees_a_write_through_a_read_only_view(gl, stream):
    buffer = gl.buffer(bytes(16))
    with glcuda.RegisteredBuffer(buffer, glcuda.Access.read_only).map(stream) as view:
        fill(*view.device_ptr_and_size(), 5, stream)
    assert buffer.read() == words(5, 4)


def test_the_last_array_is_freed_with_no_further_call(gl):
    array, texture = DeviceArray(IMAGE), gl.texture((7, 5), 4)
    glcuda.copy(array, texture)
    alive = weakref.ref(array)
    del array
    assert texture.read() == IMAGE.tobytes()
    eventually(lambda: gc.collect() >= 0 and alive() is None)


def test_pinned_memory_is_freed_once_the_copies_stop(gl):
    texture = gl.texture((7, 5), 4)
    glcuda.copy(IMAGE, texture)
    eventually(lambda: "glcuda.copy" not in [thread.name for thread in threading.enumerate()])
    assert glcuda._core.free_pinned_memory() == 0
