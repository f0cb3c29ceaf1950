import numpy as np
import pyrender
import pytest
import trimesh
from support import DeviceArray, on_host, random_bytes, refused, run_python, start_cuda

import glcuda
import glcuda.pyrender

FLAT = pyrender.RenderFlags.FLAT


@pytest.fixture
def renderer():
    start_cuda()
    made = pyrender.OffscreenRenderer(40, 30)
    yield made
    made.delete()


def scene_with(image, camera=None):
    """A slanting square, so small on the screen that it is drawn from its smaller levels."""
    texture = pyrender.Texture(source=image, source_channels="RGBA")
    material = pyrender.MetallicRoughnessMaterial(baseColorTexture=texture, doubleSided=True)
    square = pyrender.Primitive(
        [[-1, -1, -4], [1, -1, -4], [1, 0.5, -3], [-1, 0.5, -3]],
        texcoord_0=[[0, 0], [1, 0], [1, 1], [0, 1]],
        indices=[[0, 1, 2], [0, 2, 3]],
        material=material,
    )
    scene = pyrender.Scene(bg_color=[0.1, 0.2, 0.3, 0.5])
    scene.add(pyrender.Mesh([square]))
    box = trimesh.creation.box((0.3, 0.3, 0.3)).apply_translation((0.6, 0.6, -2))
    scene.add(pyrender.Mesh.from_trimesh(box))
    scene.add(camera or pyrender.PerspectiveCamera(1.0))
    return scene, material.baseColorTexture


@pytest.mark.parametrize("far", [None, 20])
@pytest.mark.parametrize("flags", [FLAT, FLAT | pyrender.RenderFlags.RGBA])
def test_a_frame_is_what_render_returns(renderer, flags, far):
    scene, _ = scene_with(random_bytes(8, 8, 4), pyrender.PerspectiveCamera(1.0, zfar=far))
    colour, depth = map(on_host, map(glcuda.read, glcuda.pyrender.draw(renderer, scene, flags)))
    their_colour, their_depth = renderer.render(scene, flags)
    assert their_colour.std() > 10 and 0 == their_depth.min() < their_depth.max()
    np.testing.assert_array_equal(colour, their_colour)
    np.testing.assert_allclose(depth, their_depth, rtol=1e-4)


def test_a_texture_is_drawn_as_if_pyrender_had_loaded_it(renderer):
    image = np.full((256, 256, 4), 255, np.uint8)
    image[:128, :, :2] = 0
    expected = renderer.render(scene_with(image)[0], FLAT)[0]
    scene, texture = scene_with(np.zeros_like(image))
    with refused("no_such_object", "Render its scene"):
        glcuda.copy(DeviceArray(image), texture)
    before = glcuda.read(glcuda.pyrender.draw(renderer, scene, FLAT)[0])
    glcuda.copy(DeviceArray(image), texture)
    np.testing.assert_array_equal(renderer.render(scene, FLAT)[0], expected)
    assert (on_host(before) != expected).any()


def test_the_renderer_itself_is_read_after_its_own_render(renderer):
    with refused("no_storage", "drawn nothing"):
        glcuda.read(renderer)
    scene, texture = scene_with(random_bytes(8, 8, 4))
    expected = renderer.render(scene, FLAT)[0]
    np.testing.assert_array_equal(on_host(glcuda.read(renderer)), expected)
    renderer.render(scene, FLAT)
    np.testing.assert_array_equal(on_host(glcuda.read(texture)), texture.source)


def test_a_deleted_renderer_is_refused_by_name():
    renderer = pyrender.OffscreenRenderer(4, 4)
    renderer.delete()
    with refused("object_deleted", "OffscreenRenderer"):
        glcuda.read(renderer)


def test_a_kept_frame_is_refused_while_another_renderer_is_current():
    # Deleting one renderer ends EGL for the other, so the two get a process of their own.
    script = """
from test_pyrender import *
start_cuda()
first, second = pyrender.OffscreenRenderer(40, 30), pyrender.OffscreenRenderer(40, 30)
colour, _ = glcuda.pyrender.draw(first, scene_with(random_bytes(8, 8, 4))[0], FLAT)
glcuda.pyrender.draw(second, scene_with(random_bytes(4, 4, 4))[0], FLAT)
with refused("wrong_gl_context"):
    glcuda.read(colour)
print("refused", flush=True)
import os
os._exit(0)
"""
    assert run_python("-c", script).endswith("refused\n")


def test_a_texture_is_refused_while_an_unknown_renderer_without_its_like_is_current():
    script = """
from test_pyrender import *
start_cuda()
first, second = pyrender.OffscreenRenderer(40, 30), pyrender.OffscreenRenderer(40, 30)
scene, texture = scene_with(random_bytes(8, 8, 4))
first.render(scene, FLAT)
second.render(scene_with(random_bytes(4, 4, 4))[0], FLAT)
with refused("wrong_gl_context"):
    glcuda.read(texture)
first.render(scene, FLAT)
print((on_host(glcuda.read(texture)) == texture.source).all(), flush=True)
import os
os._exit(0)
"""
    assert run_python("-c", script).endswith("True\n")
