"""Several of MuJoCo's cameras into batches of colour, depth and segmentation, on the GPU."""

import os

os.environ.setdefault("MUJOCO_GL", "egl")

import mujoco
import torch

import glcuda

model = mujoco.MjModel.from_xml_string("""<mujoco><worldbody>
<light pos="0 0 3" castshadow="false"/><geom type="plane" size="2 2 .1"/>
<geom type="box" size=".3 .2 .4" rgba="1 .2 0 1"/><geom size=".2" pos=".6 0 .2" rgba="0 .4 1 1"/>
<camera pos="0 -2 2" euler="45 0 0"/><camera pos="0 0 3"/>
</worldbody></mujoco>""")
data = mujoco.MjData(model)
mujoco.mj_forward(model, data)

colours = torch.empty(model.ncam, 3, 480, 640, device="cuda")
depths = torch.empty(model.ncam, 480, 640, device="cuda")
segments = torch.empty(model.ncam, 480, 640, 2, dtype=torch.int32, device="cuda")

with mujoco.Renderer(model, 480, 640) as renderer:
    for camera in range(model.ncam):
        renderer.update_scene(data, camera)
        renderer.disable_segmentation_rendering()
        glcuda.copy(renderer, colours[camera], axes="CHW")
        renderer.enable_depth_rendering()
        glcuda.copy(renderer, depths[camera])
        renderer.enable_segmentation_rendering()
        glcuda.copy(renderer, segments[camera])

height = 3 - depths[1, 240, 320].item()
assert abs(height - 0.4) < 1e-3 and segments[1, 240, 320, 0] == 1 and colours.std() > 0.1
print(f"The upper camera finds the box to be {height:.3f} m high.")
