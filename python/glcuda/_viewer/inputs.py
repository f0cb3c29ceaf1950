"""From what the caller gives `show` to arrays with labels."""

import sys
from collections.abc import Mapping
from typing import Any

from .. import _arrays, _core, _objects, _video
from .._read import read

MOST_ARRAYS = 64


def _is_number(thing: Any) -> bool:
    """Or a list of them, which with its neighbours makes one array."""
    if isinstance(thing, (list, tuple)):
        return not thing or _is_number(thing[0])
    return isinstance(thing, (int, float, complex, str)) or getattr(thing, "shape", None) == ()


def _array_of(thing: Any) -> Any:
    if _arrays.is_torch(thing):
        functorch = sys.modules["torch"]._C._functorch  # vmap and grad wrap their tensors.
        while functorch.is_functorch_wrapped_tensor(thing):
            thing = functorch.get_unwrapped(thing)
        return thing
    if (
        isinstance(thing, (list, tuple, _video.Yuv))
        or (side := _objects.gl_side(thing, _core.Fallback.if_needed)) is None
    ):
        return thing
    if not _core.is_image(side):
        return thing if isinstance(thing, _core.View) else read(side)
    # A picture has its top row first, which some libraries' objects give by themselves.
    return read(side, flip=not getattr(getattr(side, "described", None), "flip", False))


def dense_tensor(given: Any, axes: str) -> tuple[int, object]:
    """The address and the kind of a PyTorch tensor whose bytes are its snapshot, or 0 and None."""
    torch = sys.modules.get("torch")
    if torch is None or type(given) is not torch.Tensor or not given.is_cuda:
        return 0, None
    try:
        if given.is_neg() or given.is_conj() or not given.is_contiguous():
            return 0, None
        return given.data_ptr(), (given.shape, given.dtype, given.get_device(), axes)
    except RuntimeError:  # It has no memory of its own, as under vmap.
        return 0, None


def labelled_arrays(given: Any) -> dict[str, Any]:
    """One array by itself has an empty label."""
    if not isinstance(given, (Mapping, list, tuple)) or _is_number(given):
        return {"": _array_of(given)}
    if not 0 < len(given) <= MOST_ARRAYS:
        raise ValueError(
            f"glcuda: cannot show {len(given)} arrays side by side. Give 1 to {MOST_ARRAYS}, or "
            "stack them, which makes a grid."
        )
    pairs = given.items() if isinstance(given, Mapping) else enumerate(given)
    return {str(label): _array_of(thing) for label, thing in pairs}
