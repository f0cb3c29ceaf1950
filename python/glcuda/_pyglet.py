"""What glcuda knows of pyglet."""

import ctypes
from typing import Any

import pyglet

from . import _contexts
from ._objects import GLObject


def _require_usable(thing: Any, what: str) -> None:
    if not thing.id:
        vars(thing).pop("_glcuda_resources", None)
        raise ValueError(f"glcuda: {what} has been deleted")
    # pyglet does not notice when another library makes its own context current.
    current, space = pyglet.gl.current_context, thing._context.object_space
    handles = (getattr(current, name, None) for name in ("egl_context", "glx_context", "_context"))
    handle = next((ctypes.cast(h, ctypes.c_void_p).value for h in handles if h), None)
    is_certain = handle == _contexts.current_handle() and current.object_space is space
    if not is_certain and not hasattr(space, "_glcuda_group"):
        raise _contexts.not_current(what)
    _contexts.require_current(what, space, None)


def _describe_texture(thing: Any) -> GLObject:
    whole, origin = thing, [0, 0, 0]
    while isinstance(whole, pyglet.image.TextureRegion):
        if whole.tex_coords_order != (0, 1, 2, 3):
            raise ValueError(
                "glcuda: this pyglet region is flipped or rotated. Use the one that it was made of."
            )
        origin = [a + b for a, b in zip(origin, (whole.x, whole.y, whole.z), strict=True)]
        whole = whole.owner
    _require_usable(whole, f"pyglet's {type(thing).__name__}")
    size = None if whole is thing else (thing.width, thing.height)
    mipmaps = whole.min_filter not in (pyglet.gl.GL_NEAREST, pyglet.gl.GL_LINEAR)
    return GLObject(
        "texture", whole.id, whole.target, origin=origin, size=size, mipmaps=mipmaps, owner=whole
    )


def describe(thing: Any) -> GLObject | None:
    if isinstance(thing, pyglet.image.Texture):
        return _describe_texture(thing)
    what = f"pyglet's {type(thing).__name__}"
    buffers = pyglet.graphics.vertexbuffer
    if isinstance(thing, buffers.AbstractBuffer):
        _require_usable(thing, what)
        if isinstance(thing, buffers.BackedBufferObject):
            thing.commit()  # Or its next draw would upload the host's copy over ours.
        return GLObject("buffer", thing.id)
    if isinstance(thing, pyglet.image.Renderbuffer):
        _require_usable(thing, what)
        return GLObject("renderbuffer", thing.id)
    if isinstance(thing, pyglet.image.Framebuffer):
        _require_usable(thing, what)
        if thing._context is not pyglet.gl.current_context:  # Contexts share no framebuffers.
            raise _contexts.not_current(what)
        return GLObject("framebuffer", thing.id)
    return None
