"""These also run with the oldest moderngl that glcuda supports."""

import gc
import os

import numpy as np
import pytest
from support import (
    DeviceArray,
    on_host,
    random_bytes,
    refused,
    run_python,
    start_cuda,
    start_gl,
)

import glcuda

IMAGE = random_bytes(5, 7, 4)


def test_each_kind_of_object_is_written_and_read(gl):
    colour = gl.renderbuffer((7, 5))
    for target in (gl.texture((7, 5), 4), gl.buffer(reserve=140), gl.framebuffer(colour)):
        glcuda.copy(DeviceArray(IMAGE), target)
        options = {"components": 4} if hasattr(target, "viewport") else {}
        assert target.read(**options) == IMAGE.tobytes() == on_host(glcuda.read(target)).tobytes()
    np.testing.assert_array_equal(on_host(glcuda.read(colour)), IMAGE)


def test_a_headless_context_becomes_a_moderngl_context(monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    script = """
from support import *
start_cuda()
gl = glcuda.HeadlessContext().to_moderngl()
glcuda.copy(DeviceArray(np.uint8([1, 2, 3, 4])), buffer := gl.buffer(reserve=4))
print(buffer.read().hex(), gl.error)
"""
    assert run_python("-c", script).split() == ["01020304", "GL_NO_ERROR"]


def test_a_shared_buffer_becomes_a_moderngl_buffer_or_names_the_version_that_can(gl):
    shared, relay = glcuda.SharedBuffer(140), gl.buffer(reserve=140)
    glcuda.copy(DeviceArray(IMAGE), shared)
    if hasattr(gl, "external_buffer"):
        gl.copy_buffer(relay, shared.to_moderngl(gl))
        assert relay.read() == IMAGE.tobytes()
    else:
        with pytest.raises(RuntimeError, match=r"5\.11"):
            shared.to_moderngl(gl)


@pytest.mark.parametrize("used_before", [False, True])
def test_a_texture_of_an_older_context_is_refused_by_name(gl, used_before):
    first = start_gl()
    old = first.texture((7, 5), 4)
    if used_before:
        glcuda.copy(DeviceArray(IMAGE), old)
    second = start_gl()
    new = second.texture((7, 5), 4, bytes(140))
    assert new.glo == old.glo
    with refused("wrong_gl_context"):
        glcuda.copy(DeviceArray(IMAGE), old)
    assert new.read() == bytes(140)
    gl.__enter__()


def test_a_cell_that_is_run_again_leaves_nothing_of_glcudas_behind(gl):
    start_cuda()
    contexts = []
    for _ in range(3):
        contexts.append(start_gl())
        texture = contexts[-1].texture((7, 5), 4)
        gc.collect()
        glcuda.copy(DeviceArray(IMAGE), texture)
    del texture
    left = []
    for context in contexts:
        context.__enter__()
        left.append(glcuda.collect())
    gl.__enter__()
    assert left[:2] == [0, 0]


def test_a_texture_that_is_drawn_with_mipmaps_gets_new_ones(gl):
    texture = gl.texture((8, 8), 4)
    glcuda.copy(DeviceArray(np.zeros((8, 8, 4), "u1")), texture)
    texture.build_mipmaps()
    glcuda.copy(DeviceArray(np.full((8, 8, 4), 7, "u1")), texture)
    assert texture.read(level=2) == bytes([7] * 16)


def test_a_windows_texture_is_refused_while_another_window_is_current(gl):
    first = start_gl()
    old = first.texture((7, 5), 4)
    first._screen = object()  # Like a window's context, it cannot be visited.
    new = start_gl().texture((7, 5), 3, bytes(105))
    assert new.glo == old.glo
    with refused("wrong_gl_context"):
        glcuda.copy(DeviceArray(IMAGE), old)
    assert new.read() == bytes(105)
    first.__enter__()
    glcuda.copy(DeviceArray(IMAGE), old)
    assert old.read() == IMAGE.tobytes()
    gl.__enter__()


def test_a_class_that_only_looks_like_moderngls_is_refused(gl):
    class Texture:
        glo = gl.texture((7, 5), 4).glo

    with pytest.raises(TypeError, match="GLObject"):
        glcuda.copy(DeviceArray(IMAGE), Texture())


@pytest.mark.skipif(
    not (os.environ.get("DISPLAY") or os.environ.get("GLCUDA_REQUIRE_GPU") == "1"),
    reason="needs a display",
)
def test_a_with_block_under_glx_goes_back_to_the_window():
    script = """
from support import *
import glfw
start_cuda()
other = moderngl.create_context(standalone=True)
texture = other.texture((1, 1), 4)
glfw.init()
glfw.make_context_current(glfw.create_window(9, 9, "", None, None))
window = glcuda._contexts.current_handle()
with other:
    glcuda.copy(np.uint8([[[1, 2, 3, 4]]]), texture, fallback=glcuda.Fallback.if_needed)
    print(texture.read().hex())
print(glcuda._contexts.current_handle() == window)
glfw.terminate()  # Under NVIDIA's GLX, moderngl's exit fails while the window is current.
"""
    assert run_python("-c", script).split() == ["01020304", "True"]
