import ctypes
from types import SimpleNamespace

import numpy as np
import pytest
from support import DeviceArray, export, fill, new_stream, read, read_shared, refused, stall, words

import glcuda


def test_bytes_cross_both_ways(gl, stream, fallback):
    buffer = gl.buffer(words(1, 16))
    registered = glcuda.RegisteredBuffer(buffer, fallback=fallback)
    with registered.map(stream) as view:
        assert registered.is_mapped()
        assert read(*view.device_ptr_and_size(), stream) == words(1, 16)
        stall(stream)
        fill(*view.device_ptr_and_size(), 2, stream)
    assert buffer.read() == words(2, 16)
    assert (registered.transport() == glcuda.Transport.staged) == (
        fallback == glcuda.Fallback.always
    )


def test_the_pycuda_names_work(gl, stream):
    buffer, texture = gl.buffer(reserve=64), gl.texture((8, 4), 4)
    registered = glcuda.RegisteredBuffer(buffer.glo, glcuda.graphics_map_flags.WRITE_DISCARD)
    assert registered.gl_handle() == buffer.glo
    mapping = registered.map(stream)
    other = new_stream()
    stall(stream)
    fill(*mapping.device_ptr_and_size(), 3, stream)
    mapping.unmap(other)
    assert buffer.read() == words(3, 16)
    with refused("not_mapped"):
        mapping.unmap()
    registered.unregister()
    with refused("not_registered"):
        registered.map()

    image = glcuda.RegisteredImage(texture.glo, 0x0DE1, glcuda.graphics_map_flags.READ_ONLY)
    with image.map() as view:
        assert view.array(0, 0) != 0 and view.texture() != 0
        assert view.extent() == (8, 4, 1)
        with refused("wrong_access"):
            view.surface()
        with refused("wrong_type", "glcuda.copy"):
            export(view)


def test_a_cube_map_is_viewed_by_face(gl):
    with glcuda.RegisteredImage(gl.texture_cube((4, 4), 4)).map() as view:
        assert view.surface(layer=0) != view.surface(layer=5)
        assert view.texture(layer=0) != view.texture(layer=5)
        with refused("unsupported_target", "face by face"):
            view.texture()


@pytest.mark.parametrize(
    "wrap",
    [
        int,
        lambda handle: SimpleNamespace(cuda_stream=handle),
        lambda handle: SimpleNamespace(ptr=handle),
        lambda handle: SimpleNamespace(handle=ctypes.c_void_p(handle)),
        lambda handle: SimpleNamespace(__cuda_stream__=lambda: (0, handle)),
    ],
)
def test_each_kind_of_stream_is_understood(gl, stream, wrap):
    with glcuda.RegisteredBuffer(gl.buffer(reserve=4)).map(wrap(stream)) as view:
        assert view.__cuda_array_interface__["stream"] == stream


@pytest.mark.parametrize("stream_like", ["default", 1.5, -1])
def test_other_things_are_not_streams(gl, stream_like):
    registered = glcuda.RegisteredBuffer(gl.buffer(reserve=4))
    with pytest.raises(TypeError, match="not a CUDA stream"):
        registered.map(stream_like)
    assert not registered.is_mapped()


def test_a_view_has_the_chosen_type_and_shape(gl):
    registered = glcuda.RegisteredBuffer(gl.buffer(reserve=96), dtype=np.float32, shape=(-1, 3))
    with registered.map() as view:
        described, tensor = view.__cuda_array_interface__, export(view.view("int16", (2, 4, 6)))
        assert (described["shape"], described["typestr"]) == ((8, 3), "<f4")
        assert (tensor.shape[: tensor.ndim], tensor.dtype[:2]) == ([2, 4, 6], [0, 16])
        assert tensor.data == described["data"][0] and tensor.flags == 0
    with refused("out_of_range", "96 bytes"):
        registered.map(shape=(9, 3))
    with refused("wrong_type", "does not divide"):
        registered.map(shape=(-1, 5))
    with pytest.raises(TypeError, match="sized type"):
        registered.map(dtype=float)
    assert not registered.is_mapped()


def test_a_read_only_view_says_so(gl):
    with glcuda.RegisteredBuffer(gl.buffer(reserve=4), glcuda.Access.read_only).map() as view:
        assert export(view).flags == 1 and view.__cuda_array_interface__["data"][1]
        assert 'dltensor"' in repr(view.__dlpack__())  # For frameworks older than DLPack 1.0.


def test_a_consumer_stream_is_ordered_after_the_mapping_and_before_gl(gl, stream):
    buffer, consumer = gl.buffer(reserve=64), new_stream()
    with glcuda.RegisteredBuffer(buffer).map(stream) as view:
        stall(stream)
        fill(*view.device_ptr_and_size(), 4, stream)
        tensor = export(view, stream=consumer)
        assert read(tensor.data, 64, consumer) == words(4, 16)
        stall(consumer)
        fill(tensor.data, 64, 5, consumer)
    assert buffer.read() == words(5, 16)


def test_several_resources_map_together_or_not_at_all(gl, stream, fallback):
    buffers = [gl.buffer(reserve=8) for _ in range(3)]
    first, *rest = (glcuda.RegisteredBuffer(buffer, fallback=fallback) for buffer in buffers)
    with glcuda.map(first, rest, stream=stream) as views:
        for word, view in enumerate(views):
            fill(*view.device_ptr_and_size(), word, stream)
    assert [buffer.read() for buffer in buffers] == [words(word, 2) for word in range(3)]
    with rest[1].map(), refused("already_mapped"):
        glcuda.map(first, rest)
    assert not first.is_mapped()
    with glcuda.map(first, first) as (one, again):
        assert one.device_ptr_and_size() == again.device_ptr_and_size()
    assert not first.is_mapped()


def test_a_shared_buffer_is_one_memory_for_both(gl, stream, fallback):
    shared = glcuda.SharedBuffer((4, 4), "uint32", fallback=fallback)
    for word in (6, 7, 8):
        with shared.map(stream) as view:
            assert export(view, stream=stream).data == export(shared).data
            fill(*view.device_ptr_and_size(), word, stream)
        assert read_shared(gl, shared, 64) == words(word, 16)
    again = glcuda.SharedBuffer.adopt(shared, fallback=fallback)
    assert again.__cuda_array_interface__["shape"] == (4, 4)
    assert read_shared(gl, again, 64) == words(8, 16)


def test_ordinary_memory_is_not_adopted(gl):
    array = DeviceArray(np.zeros(64, np.uint8))
    assert not glcuda.can_adopt(array) and glcuda.can_adopt(glcuda.SharedBuffer(64))
    with refused("not_shareable", "memory_pool"):
        glcuda.SharedBuffer.adopt(array)


def test_a_wrong_object_is_named(gl):
    with refused("no_such_object", "buffer 987654"):
        glcuda.RegisteredBuffer(987654)
    with pytest.raises(TypeError, match="RegisteredImage"):
        glcuda.RegisteredBuffer(gl.texture((1, 1), 4))
    with refused("unsupported_format", "DEPTH"):
        glcuda.RegisteredImage(gl.depth_texture((1, 1)))
