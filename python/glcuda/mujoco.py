"""For MuJoCo: what `mujoco.Renderer` draws, and the textures that it draws with."""

from typing import Any

import mujoco
import numpy as np

from . import _contexts, _core
from ._objects import GLObject, InContext, Rendering


def _context_of(renderer: Any) -> Any:
    """Makes the renderer's GL context current, as its own `render` does."""
    if renderer._mjr_context is None:
        raise _contexts.error(
            _core.Reason.object_deleted, "cannot use MuJoCo's Renderer: it has been closed."
        )
    if renderer._gl_context:
        renderer._gl_context.make_current()
    return renderer._mjr_context


def _depth(renderer: Any) -> dict[str, Any]:
    """MuJoCo's depth buffer has 1 at the near plane and 0 at the far one."""
    model = renderer.model
    near, far = (plane * model.stat.extent for plane in (model.vis.map.znear, model.vis.map.zfar))
    common = {"is_depth": True, "channels": 1, "dtype": "float32"}
    if getattr(renderer.scene.camera[0], "orthographic", False):
        return {**common, "scale": near - far, "offset": far}
    reciprocal = _core.Decoding.reciprocal
    return {**common, "decoding": reciprocal, "scale": 1 / near - 1 / far, "offset": 1 / far}


def _segmentation(renderer: Any) -> dict[str, Any]:
    """Each geom is drawn in a colour that counts its segment, from 1."""
    scene = renderer.scene
    table = np.full((scene.ngeom + 1, 4), -1, np.float32)
    for geom in scene.geoms[: scene.ngeom]:
        if geom.segid >= 0:
            table[geom.segid + 1, :2] = geom.objid, geom.objtype
    index = _core.Decoding.object_index
    return {"channels": 2, "dtype": "int32", "decoding": index, "table": table.tobytes()}


def describe(thing: Any) -> GLObject | None:
    """Draws the renderer's scene, in the mode that is enabled."""
    if not isinstance(thing, mujoco.Renderer):
        return None
    context, flags = _context_of(thing), thing.scene.flags
    before = flags.copy()
    if thing._depth_rendering or thing._segmentation_rendering:
        flags[[int(mujoco.mjtRndFlag.mjRND_SEGMENT), int(mujoco.mjtRndFlag.mjRND_IDCOLOR)]] = True
    try:
        mujoco.mjr_render(mujoco.MjrRect(0, 0, thing.width, thing.height), thing.scene, context)
    finally:
        flags[:] = before
    options: dict[str, Any] = {"size": (thing.width, thing.height), "flip": True, "owner": thing}
    if thing._depth_rendering:
        options.update(_depth(thing))
    elif thing._segmentation_rendering:
        options.update(_segmentation(thing))
    return Rendering("framebuffer", context.offFBO, enter=lambda: _context_of(thing), **options)


def texture(renderer: Any, name: str | int) -> GLObject:
    """A texture of the renderer's model, for `copy`. A copy makes its context current."""
    index = renderer.model.texture(name).id
    context = _context_of(renderer)
    is_2d = renderer.model.tex_type[index] == int(mujoco.mjtTexture.mjTEXTURE_2D)
    target = 0x0DE1 if is_2d else 0x8513  # GL_TEXTURE_2D, or GL_TEXTURE_CUBE_MAP.
    return InContext(
        "texture",
        int(context.texture[index]),
        target,
        mipmaps=True,
        owner=renderer,
        enter=lambda: _context_of(renderer),
    )
