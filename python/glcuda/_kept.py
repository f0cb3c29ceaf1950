"""Notices that a library has released an object for which glcuda keeps a resource.

The resource keeps GL's memory allocated, and moderngl gives no notice of a release. So each copy
looks at a few of those objects, in turn.
"""

import weakref
from collections import deque
from collections.abc import Callable
from typing import Any

_watched: deque[tuple["weakref.ref[Any]", Callable[[Any], bool]]] = deque()


def watch(thing: Any, is_released: Callable[[Any], bool]) -> None:
    drop_released(4)  # Or a batch of new objects could outrun the copies.
    _watched.append((weakref.ref(thing), is_released))


def drop_released(most: int | None = None) -> None:
    for _ in range(min(len(_watched), most or len(_watched))):
        try:
            held, is_released = entry = _watched.popleft()
        except IndexError:  # Another thread has the last one.
            return
        if (thing := held()) is not None and is_released(thing):
            vars(thing).pop("_glcuda_image", None)
        elif thing is not None:
            _watched.append(entry)
