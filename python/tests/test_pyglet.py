import numpy as np
import pytest
from support import DeviceArray, on_host, random_bytes, refused, start_cuda, start_gl

import glcuda


@pytest.fixture(scope="module")
def window():
    import pyglet

    start_cuda()
    made = pyglet.window.Window(
        16, 8, config=pyglet.gl.Config(red_size=8, green_size=8, blue_size=8)
    )
    yield made
    made.close()
    # Otherwise pyglet's garbage deletes its names in whichever context a later test makes current.
    pyglet.gl.current_context = None


@pytest.fixture
def pyglet(window):
    import pyglet

    window.switch_to()
    return pyglet


def texels(texture):
    data = texture.get_image_data().get_bytes("RGBA", 4 * texture.width)
    return np.frombuffer(data, np.uint8).reshape(texture.height, texture.width, 4)


def test_a_texture_is_written_and_read(pyglet):
    texture, image = pyglet.image.Texture.create(7, 5), random_bytes(5, 7, 4)
    glcuda.copy(DeviceArray(image), texture)
    np.testing.assert_array_equal(texels(texture), image)
    np.testing.assert_array_equal(on_host(glcuda.read(texture)), image)


@pytest.mark.parametrize("wrap", [lambda region: region, glcuda.GLImage, glcuda.RegisteredImage])
def test_only_a_region_of_an_atlas_is_written(pyglet, wrap):
    atlas, image = pyglet.image.Texture.create(16, 16), random_bytes(2, 3, 4)
    region = wrap(atlas.get_region(4, 8, 8, 8).get_region(1, 2, 3, 2))
    glcuda.copy(DeviceArray(image), region)
    expected = np.zeros((16, 16, 4), np.uint8)
    expected[10:12, 5:8] = image
    np.testing.assert_array_equal(texels(atlas), expected)
    np.testing.assert_array_equal(on_host(glcuda.read(region)), image)
    with refused("out_of_range"):
        glcuda.copy(DeviceArray(image), region, origin=(1, 0))


def test_a_flipped_region_is_refused(pyglet):
    flipped = pyglet.image.Texture.create(4, 4).get_transform(flip_y=True)
    with pytest.raises(ValueError, match="flipped or rotated"):
        glcuda.read(flipped)


def test_a_buffer_is_written_and_mapped(pyglet):
    buffer, points = pyglet.graphics.vertexbuffer.BufferObject(16), np.float32([1, 2, 3, 4])
    glcuda.copy(DeviceArray(points), buffer)
    found = (pyglet.gl.GLfloat * 4)()
    buffer.bind()
    pyglet.gl.glGetBufferSubData(pyglet.gl.GL_ARRAY_BUFFER, 0, 16, found)
    assert list(found) == [1, 2, 3, 4]
    with glcuda.RegisteredBuffer(buffer, dtype="float32").map() as view:
        np.testing.assert_array_equal(on_host(view), points)


def test_the_headless_window_is_written_and_read(pyglet):
    image = random_bytes(8, 16, 3)
    glcuda.copy(DeviceArray(image), glcuda.GLFramebuffer(0))
    found = (pyglet.gl.GLubyte * image.size)()
    pyglet.gl.glReadPixels(0, 0, 16, 8, pyglet.gl.GL_RGB, pyglet.gl.GL_UNSIGNED_BYTE, found)
    assert bytes(found) == image.tobytes()


def test_a_deleted_texture_and_another_context_are_refused_by_name(pyglet):
    deleted, texture = (pyglet.image.Texture.create(2, 2) for _ in range(2))
    deleted.delete()
    with pytest.raises(ValueError, match="pyglet's Texture has been deleted"):
        glcuda.read(deleted)
    other = start_gl()
    with refused("wrong_gl_context", "pyglet's Texture"):
        glcuda.read(texture)
    other.release()


@pytest.mark.parametrize("kind", [glcuda.GLImage, glcuda.RegisteredImage])
def test_a_region_cannot_be_mapped(pyglet, kind):
    region = kind(pyglet.image.Texture.create(16, 16).get_region(4, 8, 8, 8))
    with refused("invalid_argument", "whole atlas"):
        region.map()
