"""MuJoCo's own renderer into PyTorch: one camera, or 64 in one hand-over."""

import os
import time
from collections.abc import Callable

os.environ.setdefault("MUJOCO_GL", "egl")

import mujoco
import numpy as np
import torch

import glcuda

MODEL = """<mujoco><visual><global offwidth="1920" offheight="1080"/></visual><worldbody>
<light pos="0 0 3" castshadow="false"/><geom type="plane" size="2 2 .1"/>
<geom type="box" size=".3 .2 .4" rgba="1 .2 0 1"/><geom size=".2" pos=".6 0 .2" rgba="0 .4 1 1"/>
</worldbody></mujoco>"""

gl = mujoco.GLContext(1920, 1080)
gl.make_current()
model = mujoco.MjModel.from_xml_string(MODEL)
data, scene, camera = mujoco.MjData(model), mujoco.MjvScene(model, 100), mujoco.MjvCamera()
context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_100)
mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, context)
mujoco.mj_forward(model, data)


def seconds(step: Callable[[], object]) -> float:
    times = []
    for _ in range(15):
        start = time.perf_counter()
        step()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def run(side: int, width: int, height: int) -> None:
    tiles = [
        mujoco.MjrRect(x * width, y * height, width, height)
        for y in range(side)
        for x in range(side)
    ]
    colour = torch.empty(len(tiles), height, width, 3, dtype=torch.uint8, device="cuda")
    depth = torch.empty(len(tiles), height, width, device="cuda")
    host_colour, host_depth = colour.cpu(), depth.cpu()

    screen, size = glcuda.GLFramebuffer(context.offFBO), (side * width, side * height)
    copies = [
        glcuda.Copy(screen.color(), colour, axes="NHWC", size=size),
        glcuda.Copy(
            screen.depth(), depth, axes="NHW", size=size, vmin=1, vmax=0
        ),  # It is reversed.
    ]

    for index, tile in enumerate(tiles):
        camera.azimuth, camera.elevation, camera.distance = 5.0 * index, -30, 3
        mujoco.mjv_updateScene(model, data, mujoco.MjvOption(), None, camera, 7, scene)
        mujoco.mjr_render(tile, scene, context)

    def read_pixels() -> None:
        for tile, rgb, z in zip(tiles, host_colour.numpy(), host_depth.numpy(), strict=True):
            mujoco.mjr_readPixels(rgb, z, tile, context)
        colour.copy_(host_colour)
        depth.copy_(host_depth)

    theirs = seconds(read_pixels)
    colour.zero_(), depth.zero_()
    ours = seconds(lambda: glcuda.copy_many(copies))
    assert torch.equal(colour.cpu(), host_colour) and host_colour.float().std() > 10
    assert torch.equal(depth.cpu(), host_depth) and host_depth.std() > 0
    print(f"{len(tiles)} of {width}x{height}: {1e3 * ours:.2f} ms, {theirs / ours:.2f}x as fast")


run(1, 1920, 1080)
run(8, 128, 128)
