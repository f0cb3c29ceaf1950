"""Copies that are unusual, and arguments that are wrong."""

import dataclasses

import numpy as np
import pytest
from support import DeviceArray, on_host, random_bytes, refused, stall

import glcuda

IMAGE = random_bytes(5, 7, 4)


def test_a_shared_buffer_as_the_array_is_mapped_with_the_rest(gl, stream, fallback):
    shared, relay = glcuda.SharedBuffer((5, 7, 4), fallback=fallback), gl.buffer(reserve=140)
    stall(stream)
    glcuda.copy(gl.texture((7, 5), 4, IMAGE.tobytes()), shared, stream=stream)
    gl.copy_buffer(relay, shared.to_moderngl(gl))
    assert relay.read() == IMAGE.tobytes()


def test_read_refuses_a_list_of_unequal_images_as_copy_does(gl):
    with refused("out_of_range"):
        glcuda.read([gl.texture((2, 2), 4), gl.texture((4, 4), 4)])


def test_a_volume_that_was_read_can_be_copied_back(gl):
    voxels = random_bytes(2, 6, 5)
    first, second = gl.texture3d((5, 6, 2), 1, voxels.tobytes()), gl.texture3d((5, 6, 2), 1)
    glcuda.copy(glcuda.read(first), second)
    assert second.read() == voxels.tobytes()


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        (np.uint8([[55, 155, 255]]), {"vmin": 55}, [0, 0.5, 1]),
        (np.uint16([[0, 500, 1000]]), {"vmax": 1000}, [0, 0.5, 1]),
        (1e12 + np.float64([[0, 1, 4]]), {"vmin": 1e12, "vmax": 1e12 + 4}, [0, 0.25, 1]),
        (np.int64([[0, 2**40, 2**41]]), {"vmin": 0, "vmax": 2**41}, [0, 0.5, 1]),
    ],
)
def test_a_range_gives_what_float64_gives(gl, values, options, expected):
    texture = gl.texture((3, 1), 1, dtype="f4")
    glcuda.copy(DeviceArray(values), texture, **options)
    np.testing.assert_allclose(on_host(glcuda.read(texture))[0], expected, atol=1e-7)


def test_an_array_that_contradicts_a_buffers_shape_is_refused(gl):
    points = glcuda.RegisteredBuffer(gl.buffer(reserve=48), dtype="float32", shape=(-1, 4))
    with refused("wrong_type", "shape"):
        glcuda.copy(DeviceArray(np.zeros((4, 3), np.float32)), points)


@pytest.mark.parametrize("option", [field.name for field in dataclasses.fields(glcuda.Copy)][2:])
def test_an_option_of_the_wrong_type_is_named(gl, option):
    texture, array = gl.texture((7, 5), 4), DeviceArray(IMAGE)
    for wrong in (object(), "text", -1, 1.5, 2**70, [None], ("a", "b"), (1,) * 9, {}):
        try:
            glcuda.copy(array, texture, **{option: wrong})
        except (TypeError, ValueError, glcuda.Error) as error:
            assert str(error).startswith("glcuda:"), (wrong, error)


def test_no_argument_gives_a_bare_cast_error(gl):
    texture, buffer = gl.texture((7, 5), 4), gl.buffer(reserve=16)
    calls = [
        glcuda.SharedBuffer,
        glcuda.SharedBuffer.adopt,
        glcuda.SharedImage,
        glcuda.FrameQueue,
        glcuda.FrameQueue.of_images,
        glcuda.FrameQueue.of_parts,
        glcuda.GLFramebuffer,
        glcuda.map,
        glcuda.copy_many,
        lambda wrong: glcuda.copy(wrong, texture),
        lambda wrong: glcuda.read(buffer, shape=wrong),
        lambda wrong: glcuda.read(texture, dtype=wrong),
        lambda wrong: glcuda.RegisteredBuffer(buffer, shape=wrong),
        lambda wrong: glcuda.RegisteredImage(texture.glo, wrong),
        lambda wrong: glcuda.FrameQueue(4).resize(wrong),
        lambda wrong: glcuda.FrameQueue.of_parts([glcuda.ImagePart(wrong)]),
    ]
    for call in calls:
        for wrong in (object(), "text", -1.5, [None], ("a", "b"), [[1.5]]):
            with pytest.raises((TypeError, ValueError, glcuda.Error)) as caught:
                call(wrong)
            assert "bad_cast" not in str(caught.value)
