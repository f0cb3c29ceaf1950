import numpy as np
import pytest
from support import DeviceArray, export, read, refused, run_python

import glcuda

RGB = np.random.default_rng(0).integers(256, size=(5, 7, 3), dtype=np.uint8)


def texels(texture):
    return np.frombuffer(texture.read(), np.uint8).reshape(texture.height, texture.width, 4)


def test_planar_floats_go_up_flipped_and_come_back_as_bgr(gl, stream, fallback):
    texture = gl.texture((7, 5), 4)
    image = glcuda.GLImage(texture, fallback=fallback)
    planes = DeviceArray(RGB.transpose(2, 0, 1) / np.float32(255))
    glcuda.copy(planes, image, stream=stream, axes="CHW", flip=True)
    np.testing.assert_array_equal(texels(texture)[::-1, :, :3], RGB)
    back = DeviceArray(np.zeros_like(RGB))
    glcuda.copy(image, back, stream=stream, bgr=True)
    np.testing.assert_array_equal(back.get(stream), RGB[::-1, :, ::-1])


def test_a_batch_fills_regions_of_a_moderngl_texture(gl):
    texture = gl.texture((14, 6), 4, bytes(14 * 6 * 4))
    tile = DeviceArray(RGB)
    glcuda.copy_many(glcuda.Copy(tile, texture, origin=at) for at in [(0, 0), (7, 1)])
    expected = np.zeros((6, 14, 3), np.uint8)
    expected[:5, :7] = expected[1:, 7:] = RGB
    np.testing.assert_array_equal(texels(texture)[..., :3], expected)


def test_depth_is_read_as_floats(gl):
    depth = gl.depth_renderbuffer((7, 5), samples=4)
    gl.framebuffer(depth_attachment=depth).clear(depth=0.25)
    array = DeviceArray(np.zeros((5, 7), np.float32))
    glcuda.copy(depth, array)
    np.testing.assert_allclose(array.get(), 0.25, atol=1e-6)


def test_bad_copies_are_refused_before_anything_is_written(gl):
    texture = gl.texture((7, 5), 4, bytes(140))
    with refused("out_of_range"):
        glcuda.copy_many(glcuda.Copy(DeviceArray(array), texture) for array in (RGB, RGB[1:]))
    with refused("invalid_argument", "host memory"):
        glcuda.copy(glcuda.DeviceArray(RGB.ctypes.data, RGB.shape), texture)
    with refused("invalid_argument", "CHW"):
        glcuda.copy(DeviceArray(RGB.transpose(2, 1, 0)), texture)
    with refused("wrong_access"):
        glcuda.copy(texture, DeviceArray(RGB, read_only=True))
    with pytest.raises(TypeError, match="one array and one image"):
        glcuda.copy(texture, texture)
    assert not texels(texture).any()


def test_the_default_context_of_moderngl_converts_and_keeps_its_freedom(monkeypatch):
    monkeypatch.setenv("MESA_GL_VERSION_OVERRIDE", "3.3")
    monkeypatch.setenv("MESA_EXTENSION_OVERRIDE", "-GL_ARB_compute_shader")
    script = """
from support import *
start_cuda()
gl = moderngl.create_context(
    standalone=True, backend="egl", libgl="libGL.so.1", libegl="libEGL.so.1")
texture, depth = gl.texture((2, 2), 3), gl.depth_texture((2, 2))
glcuda.copy(DeviceArray(np.float32([[0, 0], [1, 1]])), texture, flip=True, grey=True)
texture.build_mipmaps()
gl.framebuffer(depth_attachment=depth).clear(depth=1.0)
found = read(*glcuda.read(depth).device_ptr_and_size(), 0)
print(gl.version_code, gl.error, texture.read().hex(), found == np.ones(4, "f4").tobytes())
"""
    assert run_python("-c", script).split() == ["330", "GL_NO_ERROR", "ff" * 6 + "00" * 6, "True"]


def values(view, dtype):
    return np.frombuffer(read(*view.device_ptr_and_size(), 0), dtype)


def test_an_array_is_drawn_from_a_buffer_in_one_call(gl):
    buffer = gl.buffer(bytes(16))
    glcuda.copy(DeviceArray(np.float32([[1, 2], [3, 4]])[:1]), buffer, byte_offset=8)
    assert np.frombuffer(buffer.read(), "f4").tolist() == [0, 0, 1, 2]
    assert values(glcuda.read(buffer, dtype="float32"), "f4").tolist() == [0, 0, 1, 2]
    with refused("out_of_range", "105 bytes, and the buffer 16"):
        glcuda.copy(DeviceArray(RGB), buffer)


def test_a_batch_goes_to_a_list_and_comes_from_an_atlas(gl):
    batch = np.arange(6 * 2 * 2 * 3, dtype=np.uint8).reshape(6, 2, 2, 3)
    textures = [gl.texture((3, 2), 2) for _ in batch]
    atlas = gl.framebuffer(gl.texture((9, 4), 2))
    array = DeviceArray(batch)
    glcuda.copy_many(glcuda.Copy(array, target, axes="NCHW") for target in (textures, atlas))
    assert textures[4].read() == batch[4].transpose(1, 2, 0).tobytes()
    assert atlas.read((3, 2, 3, 2), components=2) == textures[4].read()
    tiles = glcuda.read(atlas, tile=(3, 2), axes="NCHW")
    assert export(tiles).shape[:4] == [6, 2, 2, 3]
    np.testing.assert_array_equal(values(tiles, np.uint8), batch.ravel())


def test_values_are_ranged_and_resized_on_request(gl):
    texture = gl.texture((4, 1), 1)
    glcuda.copy(DeviceArray(np.int64([[-1, 1]])), texture, vmin=-1, vmax=1, resize="linear")
    assert list(texture.read()) == [0, 64, 191, 255]
    with pytest.raises(ValueError, match="cubic"):
        glcuda.copy(DeviceArray(RGB), texture, resize="cubic")


def test_nv12_agrees_with_opencv_both_ways(gl):
    import cv2

    rgb = RGB[:3, :4].repeat(2, 0).repeat(2, 1)
    planes = cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420).ravel()
    nv12 = np.concatenate([planes[:48], planes[48:].reshape(2, 12).T.ravel()]).reshape(9, 8)
    texture, back = gl.texture((8, 6), 4), DeviceArray(np.zeros_like(nv12))
    glcuda.copy(glcuda.Yuv(DeviceArray(nv12), matrix="bt601"), texture)
    expected = cv2.cvtColor(nv12, cv2.COLOR_YUV2RGBA_NV12)
    np.testing.assert_allclose(texels(texture).astype(int), expected, atol=1)
    glcuda.copy(DeviceArray(rgb), texture)
    glcuda.copy(texture, glcuda.Yuv(back, matrix="bt601"))
    np.testing.assert_allclose(back.get().astype(int), nv12, atol=1)


def test_a_shared_image_is_a_texture(gl, fallback):
    with glcuda.SharedImage((7, 5), fallback=fallback) as image:
        glcuda.copy(DeviceArray(RGB), image)
        texture = gl.external_texture(image.gl_handle(), (7, 5), 4, 0, "f1")
        np.testing.assert_array_equal(texels(texture)[..., :3], RGB)
    with refused("not_registered"):
        image.map()
