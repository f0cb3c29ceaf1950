"""What glcuda knows of moderngl."""

import functools
import threading
import weakref
from collections.abc import Callable
from typing import Any

from . import _contexts, _core, _kept
from ._objects import TEXTURE_2D, GLObject, examine

_TARGETS = {
    "Texture": TEXTURE_2D,
    "Texture3D": 0x806F,
    "TextureArray": 0x8C1A,
    "TextureCube": 0x8513,
}
_TEXTURE_2D_MULTISAMPLE = 0x9100
_TYPES = {"f1": "uint8", "f2": "float16", "f4": "float32"}

# Contexts that have lost an object that glcuda had used, and the thread that had used it.
_left_behind: dict[Any, int] = {}


def is_released(thing: Any) -> bool:
    return type(getattr(thing, "mglo", None)).__name__ == "InvalidObject"


def _is_standalone(context: Any) -> bool:
    """Only such a context is safe to make current, since a window may have been closed."""
    return getattr(context, "screen", True) is None


def _require_usable(thing: Any, described: GLObject, what: str) -> None:
    if is_released(thing):
        raise ValueError(f"glcuda: {what} has been released")
    if (context := getattr(thing, "ctx", None)) is None:
        return
    if is_released(context):
        raise _contexts.error(
            _core.Reason.object_deleted,
            f"cannot use {what}: its context has been released. Make the object again.",
        )
    # Under GLX and WGL, entering a context makes it forget what an open `with` is to go back to.
    can_visit = _is_standalone(context) and _contexts.is_egl_current()
    # If the context cannot be visited, its first object has to show that it is current.
    is_first = (
        not can_visit
        and not getattr(context, "_glcuda_group", 0)
        and described.kind != "framebuffer"
    )
    if is_first and _core.current_share_group() and not _is_in_current_context(thing, described):
        raise _contexts.not_current(what)
    _contexts.require_current(what, context, context.__enter__ if can_visit else None)


def is_own(thing: Any) -> bool:
    """Whether it is an object of moderngl's that has no `__glcuda__` to describe it otherwise."""
    python_type: type = type(thing)
    return _kind_of(python_type) is not None and not hasattr(thing, "__glcuda__")


@functools.cache
def _kind_of(python_type: type) -> str | None:
    """The name of moderngl's class that the type is, or derives from."""
    own = (
        base.__name__
        for base in python_type.__mro__
        if base.__module__.partition(".")[0] == "moderngl"
    )
    return next(
        (name for name in own if name in (*_TARGETS, "Buffer", "Renderbuffer", "Framebuffer")), None
    )


def _is_in_current_context(thing: Any, described: GLObject) -> bool:
    """Whether the current context's object of that name has the size and the type of `thing`."""
    if (found := examine(described)) is None or described.kind == "buffer":
        return found is not None and found[0] == [thing.size]
    (_, height, width, channels), dtype = found
    is_depth = getattr(thing, "depth", False) is True
    has_type = is_depth or _TYPES.get(thing.dtype, dtype) == dtype
    return (width, height, channels) == (*thing.size[:2], thing.components) and has_type


def describe(thing: Any) -> GLObject | None:
    python_type: type = type(thing)
    if (kind := _kind_of(python_type)) is None:
        return None
    if kind in _TARGETS:
        multisampled = kind == "Texture" and int(getattr(thing, "samples", 0)) > 0
        target = _TEXTURE_2D_MULTISAMPLE if multisampled else _TARGETS[kind]
        described = GLObject("texture", thing.glo, target)
    else:
        described = GLObject(kind.lower(), thing.glo)  # type: ignore[arg-type]
    _require_usable(thing, described, f"moderngl's {kind} {thing.glo}")
    return described


def _collect_in_old_contexts() -> None:
    """A notebook makes a new context at each run of a cell, and never returns to the old one.

    What glcuda made there can be deleted only while that context is current.
    """
    for context, thread in list(_left_behind.items()):
        del _left_behind[context]
        is_elsewhere = getattr(context, "_glcuda_group", 0) != _core.current_share_group()
        if is_elsewhere and thread == threading.get_ident() and not is_released(context):
            with _contexts.visiting(context.__enter__):
                _core.collect()


def _note_left_behind(context: Any, thread: int) -> None:
    if context.gc_mode != "auto":  # Such a context releases itself, and must not be kept from it.
        _left_behind[context] = thread


def keep(thing: Any, make: Callable[[], _core.Resource]) -> _core.Resource:
    """Gives the object a resource, which it keeps until it is released or dropped."""
    _collect_in_old_contexts()
    resource: _core.Resource = getattr(thing, "_glcuda_shared", None) or make()
    thing._glcuda_image = resource
    _kept.watch(thing, is_released)
    if _is_standalone(context := getattr(thing, "ctx", None)):
        weakref.finalize(thing, _note_left_behind, context, threading.get_ident()).atexit = False
    return resource


def buffer_of(shared: _core.SharedBuffer, context: Any) -> Any:
    if not hasattr(context, "external_buffer"):
        raise RuntimeError(
            "glcuda: moderngl cannot wrap a buffer that it did not make before version 5.11. "
            "Upgrade it, or make a buffer with moderngl and use a RegisteredBuffer."
        )
    buffer = context.external_buffer(shared.gl_handle(), shared.nbytes)
    buffer._glcuda_shared = shared
    return buffer


class _Loader:
    """What moderngl asks of a context that it did not make."""

    def __init__(self, context: _core.HeadlessContext) -> None:
        self.context: Any = context
        self.load = self.load_opengl_function = context.get_proc_address

    def __enter__(self) -> None:
        self.context.make_current()

    def __exit__(self, *exception: object) -> None:
        self.context.release()

    def release(self) -> None:
        self.context = None


def context_of(context: _core.HeadlessContext) -> Any:
    import moderngl

    context.make_current()
    if hasattr(moderngl.Context, "external_buffer"):
        return moderngl.create_context(standalone=True, context=_Loader(context))

    import glcontext  # An older moderngl takes a loader only from this package.

    theirs = glcontext.default_backend
    glcontext.default_backend = lambda: lambda **_: _Loader(context)
    try:
        return moderngl.create_context(standalone=True)
    finally:
        glcontext.default_backend = theirs
