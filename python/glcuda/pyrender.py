"""For pyrender: its textures and its offscreen renderer, and a frame that stays on the GPU."""

import gc
import weakref
from typing import Any

import pyglet
import pyrender

from . import _contexts, _core
from ._objects import GLObject, Rendering

# The renderer that has put each texture in its context.
_renderers: "weakref.WeakKeyDictionary[Any, Any]" = weakref.WeakKeyDictionary()


def _require_current(renderer: Any, what: str) -> None:
    if renderer._platform is None:
        raise _contexts.error(
            _core.Reason.object_deleted, f"cannot use {what}: its renderer has been deleted."
        )
    _contexts.require_current(what, renderer._platform, renderer._platform.make_current)


def _renderer_of(texture: Any) -> Any:
    """A texture does not know its context, so this looks through the renderers, once."""
    renderer = _renderers[texture]() if texture in _renderers else None
    if renderer is None or renderer._renderer is None:
        for found in gc.get_objects():
            if issubclass(type(found), (pyrender.OffscreenRenderer, pyrender.Viewer)) and (
                texture in getattr(getattr(found, "_renderer", None), "_mesh_textures", ())
            ):
                _renderers[texture] = weakref.ref(renderer := found)
    return renderer


def _frame(renderer: Any, **options: Any) -> Rendering:
    what = "pyrender's OffscreenRenderer"
    _require_current(renderer, what)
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
    if thing._texid is None or (renderer := _renderer_of(thing)) is None:
        vars(thing).pop("_glcuda_resources", None)
        raise _contexts.error(
            _core.Reason.no_such_object,
            f"cannot use {what}: no renderer has it. Render its scene once first.",
        )
    if isinstance(renderer, pyrender.OffscreenRenderer):
        _require_current(renderer, what)
    elif renderer.context is not pyglet.gl.current_context:
        raise _contexts.not_current(what)
    return GLObject("texture", int(thing._texid), int(thing.tex_type), flip=True, mipmaps=True)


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
