"""What glcuda knows of moderngl. It imports it only when asked for a context."""

import functools
from typing import Any

from . import _core

TEXTURE_2D = 0x0DE1
TARGETS = {
    "Texture": TEXTURE_2D,
    "Texture3D": 0x806F,
    "TextureArray": 0x8C1A,
    "TextureCube": 0x8513,
    "Renderbuffer": 0x8D41,
}


def kind_of(thing: object) -> str:
    """The name of its class in moderngl, or nothing."""
    return type(thing).__name__ if hasattr(thing, "glo") else ""


def target_of(image: Any) -> int:
    target = TARGETS[kind_of(image)]
    return 0x9100 if target == TEXTURE_2D and int(getattr(image, "samples", 0)) > 0 else target


@functools.cache
def _drop_resource_on_release(kind: Any) -> None:
    """A resource keeps GL's memory allocated, and moderngl gives no notice of a release."""
    release = kind.release

    @functools.wraps(release)
    def release_with_resource(self: object) -> None:
        vars(self).pop("_glcuda_image", None)
        release(self)

    kind.release = release_with_resource


def resource_of(thing: Any) -> _core.Resource | None:
    """Made at its first copy, and kept until the object is released or dropped."""
    resource: _core.Resource
    kind = kind_of(thing)
    if type(getattr(thing, "mglo", None)).__name__ == "InvalidObject":
        raise ValueError(f"glcuda: the {kind} has been released")
    if kind == "Buffer":
        resource = getattr(thing, "_glcuda_shared", None) or _core.RegisteredBuffer(thing.glo)
    elif kind == "Framebuffer":
        resource = _core.GLFramebuffer(thing.glo).color()
    elif kind in TARGETS:
        resource = _core.GLImage(thing.glo, target_of(thing))
    else:
        return None
    _drop_resource_on_release(thing.__class__)
    thing._glcuda_image = resource
    return resource


def buffer_of(shared: _core.SharedBuffer, context: Any) -> Any:
    buffer = context.external_buffer(shared.gl_handle(), shared.nbytes)
    buffer._glcuda_shared = shared
    return buffer


class _Loader:
    """What moderngl asks of a context that it did not make."""

    def __init__(self, context: _core.HeadlessContext) -> None:
        self.context: Any = context
        self.load_opengl_function = context.get_proc_address

    def __enter__(self) -> None:
        self.context.make_current()

    def __exit__(self, *exception: object) -> None:
        self.context.release()

    def release(self) -> None:
        self.context = None


def context_of(context: _core.HeadlessContext) -> Any:
    import moderngl

    context.make_current()
    return moderngl.create_context(standalone=True, context=_Loader(context))
