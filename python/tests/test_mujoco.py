import mujoco
import numpy as np
import pytest
from support import DeviceArray, on_host, random_bytes, refused, start_cuda

import glcuda
import glcuda.mujoco

MODEL = """<mujoco>
<asset><texture name="poster" type="2d" builtin="flat" width="256" height="256"/>
<material name="poster" texture="poster"/></asset>
<worldbody><light pos="0 0 3" castshadow="false"/><camera name="eye" pos="0 -2 2" euler="45 0 0"/>
<geom type="plane" size="1 1 .1" material="poster"/><site pos="-.5 0 .3" size=".1"/>
<geom type="box" size=".3 .2 .4" rgba="1 .2 0 1"/><geom size=".2" pos=".6 0 .2" rgba="0 .4 1 1"/>
</worldbody></mujoco>"""


def renderer_of(model):
    start_cuda()
    data, renderer = mujoco.MjData(model), mujoco.Renderer(model, 30, 40)
    mujoco.mj_forward(model, data)
    renderer.update_scene(data, "eye")
    return renderer


@pytest.fixture
def renderer():
    with renderer_of(mujoco.MjModel.from_xml_string(MODEL)) as made:
        yield made


@pytest.mark.parametrize("mode", [None, "depth", "segmentation"])
def test_a_frame_is_what_render_returns(renderer, mode):
    if mode:
        getattr(renderer, f"enable_{mode}_rendering")()
    found, expected = on_host(glcuda.read(renderer)), renderer.render()
    assert found.dtype == expected.dtype and len(np.unique(expected)) > 4
    np.testing.assert_allclose(found, expected, rtol=1e-3)  # MuJoCo rounds the far plane.


def test_two_renderers_are_each_their_own(renderer):
    with renderer_of(mujoco.MjModel.from_xml_string(MODEL.replace("1 .2 0", "0 1 0"))) as other:
        frames = [on_host(glcuda.read(one)) for one in (renderer, other, renderer)]
        np.testing.assert_array_equal(frames[1], other.render())
    np.testing.assert_array_equal(frames[2], renderer.render())
    assert (frames[0] != frames[1]).any()


def test_a_texture_is_drawn_as_if_mujoco_had_loaded_it(renderer):
    image, before = random_bytes(2, 2, 3).repeat(128, 0).repeat(128, 1), renderer.render()
    glcuda.copy(DeviceArray(image), glcuda.mujoco.texture(renderer, "poster"))
    found = renderer.render()
    model = mujoco.MjModel.from_xml_string(MODEL)
    model.texture("poster").data[:] = image
    with renderer_of(model) as loaded:
        np.testing.assert_allclose(found.astype(int), loaded.render(), atol=1)
    assert (found != before).any()


def test_misuse_is_refused_by_name(renderer):
    with pytest.raises(TypeError, match="only be copied from"):
        glcuda.copy(DeviceArray(random_bytes(30, 40, 3)), renderer)
    renderer.close()
    with refused("object_deleted", "closed"):
        glcuda.read(renderer)


def test_a_kept_texture_is_its_own_renderers(renderer):
    poster, before = glcuda.mujoco.texture(renderer, "poster"), renderer.render()
    with renderer_of(mujoco.MjModel.from_xml_string(MODEL)) as other:
        glcuda.copy(DeviceArray(random_bytes(256, 256, 3)), poster)
        np.testing.assert_array_equal(other.render(), before)
    assert (renderer.render() != before).any()
