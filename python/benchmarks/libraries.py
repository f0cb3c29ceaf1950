"""Whole frames in other GL libraries, beside each one's own way through the host. Needs a GPU."""

import functools
import os
from typing import Any

os.environ.update(MUJOCO_GL="egl", PYOPENGL_PLATFORM="egl", PYGLET_HEADLESS="1")

import mujoco
import numpy as np
import pyglet
import pyrender
import torch
import trimesh
from OpenGL.GL import glFinish
from timing import Job, compare, mean_time
from vispy import app, gloo

import glcuda
import glcuda.pyrender


def frame_time(job: Job) -> float:
    """Each frame is finished before the next, as when a program needs its result."""
    return mean_time(lambda: (job(), glFinish(), torch.cuda.synchronize()), runs=4)


def in_pyglet() -> None:
    window, texture = pyglet.window.Window(64, 64), pyglet.image.Texture.create(1920, 1080)
    image = torch.randint(256, (1080, 1920, 4), dtype=torch.uint8, device="cuda")

    def upload() -> None:
        stored = image.cpu().numpy().tobytes()
        texture.blit_into(pyglet.image.ImageData(1920, 1080, "RGBA", stored), 0, 0, 0)

    compare("pyglet, 1080p texture", frame_time, lambda: glcuda.copy(image, texture), host=upload)
    glcuda.copy(image.bitwise_not_(), texture)
    assert bytes(texture.get_image_data().get_bytes()) == image.cpu().numpy().tobytes()
    texture.delete()
    window.close()


def in_vispy() -> None:
    canvas = app.Canvas(size=(64, 64), app="egl")
    canvas.set_current()
    points = torch.rand(1_000_000, 3, device="cuda")
    ours, theirs = (gloo.VertexBuffer(np.zeros(points.shape, np.float32)) for _ in range(2))

    def upload() -> None:
        theirs.set_data(points.cpu().numpy())
        theirs.glir.flush(canvas.context.shared.parser)

    compare("VisPy, a million points", frame_time, lambda: glcuda.copy(points, ours), host=upload)
    assert torch.equal(*(torch.from_dlpack(glcuda.read(buffer)) for buffer in (ours, theirs)))
    canvas.close()


def in_pyrender() -> None:
    renderer, scene = pyrender.OffscreenRenderer(1280, 720), pyrender.Scene(ambient_light=[0.5] * 3)
    sphere = trimesh.creation.icosphere().apply_translation((0, 0, -3))
    scene.add(pyrender.Mesh.from_trimesh(sphere))
    scene.add(pyrender.PerspectiveCamera(1.0))
    colour = torch.empty(720, 1280, 3, dtype=torch.uint8, device="cuda")
    tensors = colour, torch.empty(720, 1280, device="cuda")

    def ours() -> None:
        glcuda.copy_many(map(glcuda.Copy, glcuda.pyrender.draw(renderer, scene), tensors))

    def theirs() -> Any:
        arrays = renderer.render(scene)
        renderer._platform.make_current()
        return [torch.from_numpy(np.ascontiguousarray(array)).cuda() for array in arrays]

    compare("pyrender, 720p colour and depth", frame_time, ours, host=theirs)
    for found, expected in zip(tensors, theirs(), strict=True):
        torch.testing.assert_close(found, expected, rtol=1e-3, atol=0)
    renderer.delete()


def in_mujoco(shadows: bool, width: int, height: int) -> None:
    model = mujoco.MjModel.from_xml_string(f"""<mujoco>
    <visual><global offwidth="{width}" offheight="{height}"/></visual><worldbody>
    <light pos="0 0 3" castshadow="{str(shadows).lower()}"/><geom type="plane" size="2 2 .1"/>
    <geom type="box" size=".3 .2 .4" rgba="1 .2 0 1"/><geom size=".2" pos=".6 0 .2"/>
    </worldbody></mujoco>""")
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    frame = torch.empty(height, width, 3, dtype=torch.uint8, device="cuda")
    with mujoco.Renderer(model, height, width) as renderer:
        renderer.update_scene(data)

        def theirs() -> Any:
            return torch.from_numpy(renderer.render()).cuda()

        title = f"MuJoCo, {width}x{height} colour, {'with' if shadows else 'no'} shadows"
        compare(title, frame_time, functools.partial(glcuda.copy, renderer, frame), host=theirs)
        assert torch.equal(frame, theirs())


if __name__ == "__main__":
    for size in ((128, 128), (640, 480), (1920, 1080)):
        in_mujoco(False, *size)
        in_mujoco(True, *size)
    in_vispy()
    in_pyglet()
    in_pyrender()
