"""For PyTorch: memory that GL can adopt, quick tensors of views, and copies that compile."""

import functools
import itertools
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import torch

from . import _copy, _core, _streams


@functools.cache
def _allocator() -> Any:
    """Kept for good: PyTorch frees through it for as long as any pool has memory."""
    return torch.cuda.memory.CUDAPluggableAllocator(
        _core.__file__, "glcuda_allocate", "glcuda_free"
    )


def memory_pool() -> "torch.cuda.MemPool":
    """A new pool for `torch.cuda.use_mem_pool`, whose tensors `SharedBuffer.adopt` accepts.

    It needs no GL context. Keep it for as long as its tensors.
    """
    torch.cuda.init()
    return torch.cuda.MemPool(_allocator().allocator())


def as_tensor(view: _core.View | _core.SharedBuffer) -> "torch.Tensor":
    """`torch.from_dlpack(view)`, without the Python that makes up most of its cost."""
    return torch.from_dlpack(view.__dlpack__(stream=_streams.torch_stream(), max_version=(1, 0)))


def backward(loss: "torch.Tensor", *arguments: Any, **options: Any) -> None:
    """`loss.backward(...)` on this thread, where GL is current, for models with a GL step."""
    with torch.autograd.set_multithreading_enabled(False):
        loss.backward(*arguments, **options)


# An operator takes no Python object, so it is given a Copier's number. Every one claims to change
# this tensor, which keeps the compiler from dropping or reordering them. It is on the CPU, which
# also keeps them out of CUDA graphs.
_copiers: "weakref.WeakValueDictionary[int, Copier]" = weakref.WeakValueDictionary()
_numbers = itertools.count()
_gl_state = torch.zeros((), device="cpu")


def _write(tensor: torch.Tensor, number: int, gl_state: torch.Tensor) -> None:
    copier = _copiers[number]
    _copy.copy(tensor, copier.gl_side, **copier.options)


def _read(
    number: int,
    shape: Sequence[int],
    dtype: torch.dtype,
    device: torch.device,
    gl_state: torch.Tensor,
) -> torch.Tensor:
    copier, result = _copiers[number], torch.empty(shape, dtype=dtype, device=device)
    if copier.draw is not None:
        copier.draw()
    _copy.copy(copier.gl_side, result, **copier.options)
    return result


_write_op = torch.library.custom_op("glcuda::write", _write, mutates_args=["gl_state"])
_read_op = torch.library.custom_op("glcuda::read", _read, mutates_args=["gl_state"])
_write_op.register_fake(lambda *_: None)
_read_op.register_fake(
    lambda _, shape, dtype, device, __: torch.empty(shape, dtype=dtype, device=device)
)


class Copier:
    """`glcuda.copy` with one image, framebuffer or buffer, as operators for `torch.compile`.

    `options` are those of `glcuda.Copy`. `draw` is called before each read, inside the operator,
    for GL calls that would break the graph. No gradient flows through the operators.
    """

    def __init__(
        self, gl_side: object, *, draw: Callable[[], object] | None = None, **options: Any
    ) -> None:
        self.gl_side, self.draw, self.options = gl_side, draw, options
        self._number = next(_numbers)
        _copiers[self._number] = self

    def write(self, tensor: "torch.Tensor") -> None:
        _write_op(tensor.detach(), self._number, _gl_state)

    def read(
        self, shape: Sequence[int], dtype: "torch.dtype", device: "torch.device | str" = "cuda"
    ) -> "torch.Tensor":
        return _read_op(self._number, shape, dtype, torch.device(device), _gl_state)
