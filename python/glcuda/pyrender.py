"""For pyrender: its textures and its offscreen renderer, and a frame that stays on the GPU."""

import weakref
from typing import Any

import pyrender

from . import _contexts, _core
from ._objects import GLObject, Rendering, examine

# The renderers that glcuda has been given. A texture does not know which one has it.
_renderers: "weakref.WeakSet[Any]" = weakref.WeakSet()


def _require_current(renderer: Any, what: str) -> None:
    if renderer._platform is None:
        raise _contexts.error(
            _core.Reason.object_deleted, f"cannot use {what}: its renderer has been deleted."
        )
    _contexts.require_current(what, renderer._platform, renderer._platform.make_current)


def _require_texture_current(texture: Any, described: GLObject, what: str) -> None:
    """Where its renderer is unknown, the context must be no other's, and have its like."""
    known = [renderer for renderer in _renderers if renderer._renderer is not None]
    for renderer in known:
        if texture in renderer._renderer._mesh_textures:
            return _require_current(renderer, what)
    if getattr(texture, "_glcuda_name", None) is not texture._texid:  # It has been loaded anew.
        group = _core.current_share_group()
        is_others = any(getattr(r._platform, "_glcuda_group", 0) == group for r in known)
        found = examine(described) if group and not is_others else None
        size = (texture.height, texture.width) if texture.source is None else texture.source.shape
        if found is None or found[0][1:3] != list(size[:2]):
            raise _contexts.not_current(what)
        vars(texture).pop("_glcuda_resources", None)
        texture._glcuda_name, texture._glcuda_group = texture._texid, group
    return _contexts.require_current(what, texture, None)


def _frame(renderer: Any, **options: Any) -> Rendering:
    what = "pyrender's OffscreenRenderer"
    _require_current(renderer, what)
    _renderers.add(renderer)
    if not (framebuffer := renderer._renderer._main_fb_ms):
        raise _contexts.error(
            _core.Reason.no_storage,
            f"cannot use {what}: it has drawn nothing yet. Call glcuda.pyrender.draw.",
        )
    return Rendering(
        "framebuffer",
        int(framebuffer),
        flip=True,
        owner=renderer._renderer,
        enter=lambda: _require_current(renderer, what),
        **options,
    )


def describe(thing: Any) -> GLObject | None:
    if isinstance(thing, pyrender.OffscreenRenderer):
        return _frame(thing)
    if not isinstance(thing, pyrender.Texture):
        return None
    what = "pyrender's Texture"
    if thing._texid is None:
        vars(thing).pop("_glcuda_resources", None)
        raise _contexts.error(
            _core.Reason.no_such_object,
            f"cannot use {what}: no renderer has it. Render its scene once first.",
        )
    described = GLObject("texture", int(thing._texid), int(thing.tex_type), flip=True, mipmaps=True)
    _require_texture_current(thing, described, what)
    return described


def draw(renderer: Any, scene: Any, flags: int = 0, **options: Any) -> tuple[GLObject, GLObject]:
    """`renderer.render(scene, flags)` without its read-back. Gives the colour and the depth.

    `glcuda.copy` and `glcuda.read` make of them what `render` returns: RGB or RGBA bytes, and
    distances along the view axis, which are 0 for the background. The top row is first.
    """
    inner = renderer._renderer
    inner._read_main_framebuffer = lambda *_: None
    try:
        renderer.render(scene, flags, **options)
    finally:
        del inner._read_main_framebuffer
    renderer._platform.make_current()
    near, far = inner._latest_znear, inner._latest_zfar
    depth = _frame(
        renderer,
        is_depth=True,
        channels=1,
        dtype="float32",
        decoding=_core.Decoding.reciprocal_or_zero,
        scale=(0 if far is None else 1 / far) - 1 / near,
        offset=1 / near,
    )
    return _frame(renderer, channels=4 if flags & pyrender.RenderFlags.RGBA else 3), depth
