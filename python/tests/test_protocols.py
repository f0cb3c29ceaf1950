"""Objects and arrays of libraries that glcuda does not know."""

import dataclasses
import types

import numpy as np
import pytest
import support
from support import DeviceArray, on_host, random_bytes, refused

import glcuda

IMAGE = random_bytes(5, 7, 3)


def test_an_object_describes_itself(gl):
    texture = gl.texture((8, 8), 3, bytes(192))

    class Sprite:
        def __glcuda__(self):
            return glcuda.GLObject("texture", texture.glo, origin=(1, 2), size=(7, 5), flip=True)

    glcuda.copy(DeviceArray(IMAGE), sprite := Sprite())
    expected = np.zeros((8, 8, 3), np.uint8)
    expected[2:7, 1:] = IMAGE[::-1]
    assert texture.read() == expected.tobytes()
    np.testing.assert_array_equal(on_host(glcuda.read(sprite, channels=3)), IMAGE)


@pytest.mark.parametrize(
    "use", [glcuda.read, glcuda.GLImage, glcuda.RegisteredImage, glcuda.RegisteredBuffer]
)
def test_nothing_is_guessed_from_an_id(gl, use):
    with pytest.raises(TypeError, match=r"SimpleNamespace.*GLObject"):
        use(types.SimpleNamespace(id=gl.texture((7, 5), 3).glo))


def test_an_address_with_a_pitch_is_an_array(gl):
    padded, texture = DeviceArray(np.pad(IMAGE, ((0, 0), (0, 2), (0, 0)))), gl.texture((7, 5), 3)
    array = glcuda.DeviceArray(padded.address, (5, 7, 3), "uint8", (27, 3, 1))
    glcuda.copy(array, texture)
    assert texture.read() == IMAGE.tobytes()
    glcuda.copy(texture, array, flip=True)
    np.testing.assert_array_equal(padded.get(), np.pad(IMAGE[::-1], ((0, 0), (0, 2), (0, 0))))
    with refused("wrong_access"):
        glcuda.copy(texture, dataclasses.replace(array, read_only=True))
    with refused("out_of_range"):
        glcuda.copy(dataclasses.replace(array, strides=(1 << 30, 3, 1)), texture)


@pytest.mark.parametrize("shape", [(5, 7, 1), (5, 7, 1, 1), (5, 7, 3, 1)])
def test_trailing_axes_of_one_are_ignored(gl, shape):
    image, texture = random_bytes(*shape), gl.texture((7, 5), shape[2])
    glcuda.copy(DeviceArray(image), texture)
    assert texture.read() == image.tobytes()


class OldExporter:
    """As the arrays of PyTorch before 2.9 and of CuPy before 13.4, which know no `max_version`."""

    def __init__(self, view):
        self.view, self.__dlpack_device__ = view, view.__dlpack_device__

    def __dlpack__(self, stream=None):
        return self.view.__dlpack__(stream=stream)


def test_the_old_dlpack_protocol_is_taken_and_given(gl):
    source, target = gl.texture((7, 5), 3, IMAGE.tobytes()), gl.texture((7, 5), 3)
    glcuda.copy(OldExporter(glcuda.read(source, channels=3)), target)
    assert target.read() == IMAGE.tobytes()
    with glcuda.RegisteredBuffer(gl.buffer(b"1234"), glcuda.Access.read_only).map() as view:
        assert '"dltensor"' in repr(view.__dlpack__(stream=1))


@support.needs_frameworks
def test_the_arrays_of_warp_are_written_and_read(gl):
    import warp

    texture = gl.texture((7, 5), 3, dtype="f4")
    vectors = warp.array(IMAGE.astype(np.float32), dtype=warp.vec3, device="cuda")
    glcuda.copy(vectors, texture)
    assert texture.read() == IMAGE.astype(np.float32).tobytes()
    with warp.ScopedStream(warp.Stream("cuda")):
        glcuda.copy(texture, vectors, flip=True)
        np.testing.assert_array_equal(vectors.numpy(), IMAGE[::-1])


def test_an_array_with_a_mask_is_refused(gl):
    array = DeviceArray(IMAGE)
    masked = types.SimpleNamespace(
        __cuda_array_interface__={**array.__cuda_array_interface__, "mask": array}
    )
    with pytest.raises(TypeError, match="mask"):
        glcuda.copy(masked, gl.texture((7, 5), 3))


def test_a_target_is_asked_for_its_own_memory_and_not_for_a_copy(gl):
    own, spare = (glcuda.SharedBuffer(shape=IMAGE.shape, dtype="uint8") for _ in range(2))

    class Copier:
        def __dlpack__(self, *, copy=None, **options):
            return (own if copy is False else spare).__dlpack__(**options)

    glcuda.copy(gl.texture((7, 5), 3, IMAGE.tobytes()), Copier())
    np.testing.assert_array_equal(on_host(own), IMAGE)


@pytest.mark.parametrize(
    ("shape", "limit"), [((2**32, 2**32), 2**39), ((1, 2**31), 2**31 - 1), ((10**6, 10**6), 2**39)]
)
def test_a_broadcast_array_past_a_limit_is_refused_with_that_limit(gl, shape, limit):
    memory = DeviceArray(IMAGE)
    with refused("out_of_range", str(limit)):
        array = glcuda.DeviceArray(memory.address, shape, "uint8", (0, 0))
        glcuda.copy(array, gl.texture((7, 5), 1), resize="area")
