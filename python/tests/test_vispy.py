import numpy as np
import pytest
from support import DeviceArray, on_host, random_bytes, refused, start_cuda
from vispy import app, gloo

import glcuda


@pytest.fixture
def canvas():
    start_cuda()
    made = app.Canvas(size=(8, 8), app="egl")
    made.set_current()
    yield made
    made.close()


def texels(texture):
    with gloo.FrameBuffer(texture):
        return gloo.read_pixels((0, 0, *texture.shape[1::-1]))[::-1]


@pytest.mark.parametrize("wrap", [lambda texture: texture, glcuda.GLImage])
def test_the_texture_itself_is_written_and_no_other(canvas, wrap):
    gloo.VertexBuffer(np.zeros(4, np.float32))  # VisPy's counter now differs from GL's names.
    textures = [gloo.Texture2D(np.zeros((5, 7, 4), np.uint8)) for _ in range(4)]
    for texture in textures[::-1]:
        texels(texture)
    image = random_bytes(5, 7, 4)
    glcuda.copy(DeviceArray(image), wrap(textures[0]))
    np.testing.assert_array_equal(texels(textures[0]), image)
    assert not any(texels(other).any() for other in textures[1:])


def test_commands_that_are_queued_come_before_a_copy(canvas):
    first, second = random_bytes(5, 7, 4), random_bytes(6, 3, 4)
    texture = gloo.Texture2D(first)
    np.testing.assert_array_equal(on_host(glcuda.read(texture)), first)
    texture.set_data(second)
    np.testing.assert_array_equal(on_host(glcuda.read(texture)), second)


def test_points_are_drawn_from_a_buffer_that_a_copy_wrote(canvas):
    program = gloo.Program(
        "attribute vec2 at; void main() { gl_Position = vec4(at, 0, 1); gl_PointSize = 1.0; }",
        "void main() { gl_FragColor = vec4(1); }",
    )
    program["at"] = buffer = gloo.VertexBuffer(np.full((2, 2), 9, np.float32))
    glcuda.copy(DeviceArray(np.float32([[-0.875, -0.875], [0.125, 0.625]])), buffer)
    target = gloo.Texture2D((8, 8, 4))
    with gloo.FrameBuffer(target):
        gloo.set_viewport(0, 0, 8, 8)
        gloo.clear("black")
        program.draw("points")
    assert np.argwhere(texels(target)[..., 0]).tolist() == [[0, 0], [6, 4]]


def test_a_view_of_a_buffer_is_only_that_part(canvas):
    buffer = gloo.VertexBuffer(np.zeros(4, np.float32))
    glcuda.copy(DeviceArray(np.float32([1, 2])), buffer[1:3])
    assert on_host(glcuda.read(buffer, dtype="float32")).tolist() == [0, 1, 2, 0]
    with refused("out_of_range"):
        glcuda.copy(DeviceArray(np.float32([1, 2, 3])), buffer[1:3])
    interleaved = gloo.VertexBuffer(np.zeros(4, [("at", "f4", 2), ("size", "f4")]))
    with pytest.raises(ValueError, match="one field"):
        glcuda.read(interleaved["at"])


def test_a_texture_of_another_or_a_closed_canvas_is_refused_by_name(canvas):
    other = app.Canvas(size=(8, 8), app="egl")
    other.set_current()
    texture = gloo.Texture2D(random_bytes(2, 2, 4))
    glcuda.read(texture)
    canvas.set_current()
    with refused("wrong_gl_context", "VisPy's Texture2D"):
        glcuda.read(texture)
    other.close()
    with refused("object_deleted", "closed"):
        glcuda.read(texture)
