"""What glcuda knows of VisPy.

Its objects only queue commands, which a canvas runs when it draws. Their `id` is a counter of
VisPy's own, and the GL name is known only to the canvas's parser of those commands.
"""

from typing import Any

from vispy import gloo

from . import _contexts, _core
from ._objects import GLObject


def _gl_object(thing: Any, what: str) -> Any:
    """Runs the object's queued commands, so that it exists and none of them follows the copy."""
    if not hasattr(thing, "_glir"):
        vars(thing).pop("_glcuda_resources", None)
        raise ValueError(f"glcuda: {what} has been deleted")
    canvases = [canvas for held in gloo.context.canvasses[::-1] if (canvas := held()) is not None]
    canvases = [canvas for canvas in canvases if not getattr(canvas, "_closed", False)]
    owners = [c for c in canvases if c.context.shared.parser.get_object(thing.id) is not None]
    is_new = not owners and ("CREATE", thing.id) in (c[:2] for c in thing.glir._shared._commands)
    if not owners and not (is_new and canvases):
        raise _contexts.error(
            _core.Reason.no_gl_context if is_new else _core.Reason.object_deleted,
            f"cannot use {what}: "
            + ("there is no canvas. Make one first." if is_new else "its canvas has been closed."),
        )
    canvas = (owners or canvases)[0]
    shared = canvas.context.shared
    _contexts.require_current(what, shared, canvas._backend._vispy_set_current)
    thing.glir.flush(shared.parser)
    return shared.parser.get_object(thing.id)


def describe(thing: Any) -> GLObject | None:
    what = f"VisPy's {type(thing).__name__}"
    if isinstance(thing, gloo.buffer.DataBufferView):
        if thing.itemsize != thing.stride:
            raise ValueError(
                f"glcuda: this {what} is one field of an interleaved buffer. Copy whole vertices "
                "to the buffer, or give the field a buffer of its own."
            )
        name = _gl_object(thing.base, what).handle
        return GLObject(
            "buffer", name, byte_offset=thing.offset, nbytes=thing.nbytes, owner=thing.base
        )
    if isinstance(thing, gloo.buffer.Buffer):
        return GLObject("buffer", _gl_object(thing, what).handle)
    if isinstance(thing, gloo.texture.BaseTexture):
        found = _gl_object(thing, what)
        return GLObject("texture", found.handle, int(found._target))
    if isinstance(thing, gloo.RenderBuffer):
        return GLObject("renderbuffer", _gl_object(thing, what).handle)
    return None
