"""Other libraries' GL objects, and the resources that glcuda keeps for them."""

import dataclasses
import functools
import importlib
import operator
from collections.abc import Callable, Sequence
from typing import Any, Literal

from . import _core

TEXTURE_2D, RENDERBUFFER = 0x0DE1, 0x8D41
_NEAREST, _LINEAR = 0x2600, 0x2601

# Each of these modules has `describe(thing) -> GLObject | None`.
_LIBRARIES = {
    "moderngl": "._moderngl",
    "mujoco": ".mujoco",
    "pyglet": "._pyglet",
    "pyrender": ".pyrender",
    "vispy": "._vispy",
}


@dataclasses.dataclass(frozen=True)
class GLObject:
    """Describes an object of the current GL context, for `copy`, `read` and the resources.

    Any class can return one from a method `__glcuda__(self)`, which is called at each use. That
    method should raise if the object's context is not current, or the object has been deleted.

    kind, name, target: GL's. Only a texture has a target. A framebuffer means its colour.
    origin, size: a region of level 0 of an image, if the object is only that.
    byte_offset, nbytes: the same for a buffer.
    flip: the library's own arrays have the top row first.
    mipmaps: a copy to it rebuilds its smaller levels, unless it is told not to.
    owner: the object on which glcuda keeps its resource from one copy to the next.
    """

    kind: Literal["buffer", "texture", "renderbuffer", "framebuffer"]
    name: int
    target: int = TEXTURE_2D
    _: dataclasses.KW_ONLY
    origin: Sequence[int] = (0, 0)
    size: Sequence[int] | None = None
    byte_offset: int = 0
    nbytes: int | None = None
    flip: bool = False
    mipmaps: bool = False
    owner: object = None

    def __post_init__(self) -> None:
        if self.kind not in ("buffer", "texture", "renderbuffer", "framebuffer"):
            raise ValueError(f"glcuda: {self.kind!r} is not a kind of GL object")
        if any(self.origin) and self.size is None:
            raise ValueError("glcuda: a GLObject that has an origin needs a size too")

    def __glcuda__(self) -> "GLObject":
        return self


@dataclasses.dataclass(frozen=True, kw_only=True)
class InContext(GLObject):
    """A description that the user may keep, while other GL contexts come and go."""

    enter: Callable[[], object]  # Makes the object's context current, or raises unless it is.

    def __glcuda__(self) -> GLObject:
        self.enter()
        return self


@dataclasses.dataclass(frozen=True, kw_only=True)
class Rendering(InContext):
    """What a renderer has drawn in a framebuffer, and how to make its own result of that."""

    is_depth: bool = False
    channels: int = 3
    dtype: str = "uint8"
    decoding: _core.Decoding = _core.Decoding.none
    scale: float = 1
    offset: float = 0
    table: bytes | None = None


@functools.cache
def library(name: str) -> Any:
    return importlib.import_module(_LIBRARIES[name], __package__)


@functools.cache
def _library_of(kind: type) -> Any:
    packages = (base.__module__.partition(".")[0] for base in kind.__mro__)
    return next((library(package) for package in packages if package in _LIBRARIES), None)


def describe(thing: Any) -> GLObject | None:
    """None for anything that is not known to be a GL object."""
    kind: type = type(thing)
    if hasattr(kind, "__glcuda__"):
        described = thing.__glcuda__()
        if not isinstance(described, GLObject):
            raise TypeError(f"glcuda: {kind.__name__}.__glcuda__ must return a glcuda.GLObject")
        return described
    known = _library_of(kind)
    found: GLObject | None = known.describe(thing) if known else None
    return found


def _make_resource(described: GLObject, fallback: _core.Fallback) -> _core.Resource:
    name = gl_number(described.name)
    if described.kind == "buffer":
        return _core.RegisteredBuffer(name, fallback=fallback)
    if described.kind != "framebuffer":
        return _core.GLImage(name, _target_of(described), fallback=fallback)
    framebuffer = _core.GLFramebuffer(name, fallback=fallback)
    return framebuffer.depth() if getattr(described, "is_depth", False) else framebuffer.color()


def examine(described: GLObject) -> tuple[list[int], str] | None:
    """The shape and the type of the current context's object of that name, if it has one."""
    relaxed, costless = _core.Fallback.if_needed, _core.Workarounds.costless
    try:
        if described.kind == "buffer":
            buffer = _core.RegisteredBuffer(described.name, fallback=relaxed, workarounds=costless)
            return _core.describe(buffer, None)
        return _core.describe(_make_resource(described, relaxed), None)
    except _core.Error as error:
        if error.reason.name not in ("no_such_object", "no_storage", "wrong_target"):
            raise
        return None


def _part_of(resource: _core.Resource, described: GLObject) -> _core.Part:
    origin = (*described.origin, 0)[:3]
    part: Any = _core.Part(
        resource, origin, described.size, described.byte_offset, described.nbytes
    )
    part.described = dataclasses.replace(described, owner=None)
    result: _core.Part = part
    return result


def _side_of_object(thing: Any, described: GLObject, fallback: _core.Fallback) -> object:
    """The resource is made at the first copy, and kept on the object for the later ones."""
    owner = thing if described.owner is None else described.owner
    kept = vars(owner).setdefault("_glcuda_resources", {}) if hasattr(owner, "__dict__") else {}
    key = described.kind, described.name, described.target, getattr(described, "is_depth", False)
    if key not in kept:
        if described.owner is None:
            kept.clear()  # The object has got a new name.
        kept[key] = _make_resource(described, fallback)
    return _part_of(kept[key], described)


def has_mipmap_filter(thing: Any) -> bool:
    """Of any object of moderngl's. Its filter may change between copies."""
    return getattr(thing, "filter", (_LINEAR,))[0] not in (_NEAREST, _LINEAR)


def _with_mipmaps(thing: Any, resource: _core.Resource) -> object:
    if not has_mipmap_filter(thing):
        return resource
    return _part_of(resource, GLObject("texture", thing.glo, mipmaps=True))


def gl_side(thing: Any, fallback: _core.Fallback = _core.Fallback.never) -> Any:
    """What the extension module takes for a thing of GL's, or None if it is no such thing."""
    known = getattr(thing, "_glcuda_image", None)
    if known is not None and not library("moderngl").is_released(thing):
        return _with_mipmaps(thing, known)
    if isinstance(thing, _core.Resource):
        described = getattr(thing, "_described", None)
        return thing if described is None else _part_of(thing, described)
    if isinstance(thing, (_core.View, _core.Part)):
        return thing
    if isinstance(thing, _core.GLFramebuffer):
        return thing.color()
    if isinstance(thing, (list, tuple)):
        sides = [gl_side(item, fallback) for item in thing]
        return None if any(side is None for side in sides) else sides
    if (described := describe(thing)) is None:
        return None
    if library("moderngl").is_own(thing):
        return _with_mipmaps(
            thing, library("moderngl").keep(thing, lambda: _make_resource(described, fallback))
        )
    return _side_of_object(thing, described, fallback)


def gl_number(thing: Any) -> int:
    """A GL name or constant, from a number or a ctypes GLuint."""
    try:
        number = operator.index(getattr(thing, "value", thing))
    except TypeError:
        raise TypeError(
            f"glcuda: a {type(thing).__name__} is not a GL object or name that glcuda knows. Pass "
            "GL's own number for it, or a glcuda.GLObject."
        ) from None
    if not 0 <= number < 2**32:
        raise ValueError(f"glcuda: {number} is not a GL name")
    return number


def _target_of(described: GLObject) -> int:
    return RENDERBUFFER if described.kind == "renderbuffer" else gl_number(described.target)


def gl_buffer(buffer: Any) -> int:
    if (described := describe(buffer)) is None:
        return gl_number(buffer)
    name = type(buffer).__name__
    if described.kind != "buffer":
        raise TypeError(f"glcuda: a {name} is not a buffer; use RegisteredImage or GLFramebuffer")
    if described.byte_offset != 0 or described.nbytes is not None:
        raise TypeError(
            f"glcuda: this {name} is part of a buffer. Copy to it, or register the whole."
        )
    return gl_number(described.name)


def gl_framebuffer(framebuffer: Any) -> int:
    described = describe(framebuffer)
    if described is not None and described.kind != "framebuffer":
        raise TypeError(f"glcuda: a {type(framebuffer).__name__} is not a framebuffer")
    return gl_number(framebuffer if described is None else described.name)


def gl_image(image: Any, target: object, resource: Any) -> tuple[int, int, bool]:
    """The name, the target, and whether it is a region. It notes the rest on the new resource."""
    if (described := describe(image)) is None:
        return gl_number(image), gl_number(TEXTURE_2D if target is None else target), False
    if described.kind not in ("texture", "renderbuffer"):
        raise TypeError(f"glcuda: a {type(image).__name__} is not a texture or a renderbuffer")
    if described.size is not None or described.flip or described.mipmaps:
        resource._described = described
    number = _target_of(described) if target is None else gl_number(target)
    return gl_number(described.name), number, described.size is not None
