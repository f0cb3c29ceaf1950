"""For PyTorch: memory that GL can adopt, quick tensors of views, and copies that compile."""

import dataclasses
import functools
import importlib
import itertools
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import torch

from . import _copy, _core, _loans, _streams
from ._options import Copy, Resize, Srgb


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
    # Every version of PyTorch takes the old kind of capsule, and none heeds the new kind's flags.
    tensor = torch.utils.dlpack.from_dlpack(view.__dlpack__(stream=_streams.torch_stream()))
    if _loans.storage_ender():
        _core.note_storage(view, tensor.untyped_storage())
    return tensor


def backward(loss: "torch.Tensor", *arguments: Any, **options: Any) -> None:
    """`loss.backward(...)` on this thread, where GL is current, for models with a GL step."""
    with torch.autograd.set_multithreading_enabled(False):
        loss.backward(*arguments, **options)


# An operator takes no Python object, so it is given a Copier's number.
_copiers: "weakref.WeakValueDictionary[int, Copier]" = weakref.WeakValueDictionary()
_numbers = itertools.count()


def _write(tensor: torch.Tensor, number: int, gl_state: torch.Tensor) -> None:
    copier = _copiers[number]
    copier._copy(tensor, copier.gl_side)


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
    copier._copy(copier.gl_side, result)
    return result


@functools.cache
def _define_operators() -> "torch.Tensor":
    """Returns a tensor that every operator claims to change.

    That keeps the compiler from dropping or reordering them. A CUDA graph cannot hold them. Since
    PyTorch 2.9, a tag makes the compiler end its graph there and begin another. Before that, only a
    tensor on the CPU keeps them out, by turning graphs off for the whole function.
    """
    if not hasattr(torch.library, "custom_op"):
        raise RuntimeError("glcuda: a Copier needs PyTorch 2.4 or later. Use glcuda.copy.")
    splits_graphs = getattr(
        importlib.import_module("torch._inductor.config"), "graph_partition", False
    )
    options: dict[str, Any] = {"mutates_args": ["gl_state"]}
    if splits_graphs:
        options["tags"] = (torch.Tag.cudagraph_unsafe,)
    torch.library.custom_op("glcuda::write", _write, **options).register_fake(lambda *_: None)
    torch.library.custom_op("glcuda::read", _read, **options).register_fake(
        lambda _, shape, dtype, device, __: torch.empty(shape, dtype=dtype, device=device)
    )
    gl_state = torch.zeros((), device="cuda" if splits_graphs else "cpu")
    torch._dynamo.mark_static_address(gl_state)
    return gl_state


class Copier:
    """`glcuda.copy` with one image, framebuffer or buffer, as operators for `torch.compile`.

    The options are those of `glcuda.copy`. `draw` is called before each read, inside the
    operator, for GL calls that would break the graph. No gradient flows through the operators.
    """

    def __init__(
        self,
        gl_side: object,
        *,
        draw: Callable[[], object] | None = None,
        stream: object = None,
        axes: str = "",
        flip: bool = False,
        bgr: bool = False,
        origin: tuple[int, ...] | None = None,
        level: int | None = None,
        size: tuple[int, ...] | None = None,
        tile: tuple[int, int] | None = None,
        vmin: float | None = None,
        vmax: float | None = None,
        scale: float | Sequence[float] | None = None,
        offset: float | Sequence[float] | None = None,
        grey: bool = False,
        srgb: Srgb | None = None,
        resize: Resize | None = None,
        byte_offset: int = 0,
        colormap: object = None,
        nan_color: Sequence[float] | None = None,
        mipmaps: bool | None = None,
        dtype: object = None,
        fallback: _core.Fallback = _core.Fallback.never,
    ) -> None:
        self.gl_side, self.draw, self._stream = gl_side, draw, stream
        self._options = Copy(
            None,
            None,
            axes=axes,
            flip=flip,
            bgr=bgr,
            origin=origin,
            level=level,
            size=size,
            tile=tile,
            vmin=vmin,
            vmax=vmax,
            scale=scale,
            offset=offset,
            grey=grey,
            srgb=srgb,
            resize=resize,
            byte_offset=byte_offset,
            colormap=colormap,
            nan_color=nan_color,
            mipmaps=mipmaps,
            dtype=dtype,
            fallback=fallback,
        )
        self._number, self._gl_state = next(_numbers), _define_operators()
        _copiers[self._number] = self

    def _copy(self, source: object, target: object) -> None:
        one = dataclasses.replace(self._options, source=source, target=target)
        _copy.copy_many([one], stream=self._stream)

    def write(self, tensor: "torch.Tensor") -> None:
        """Copies the tensor to GL's side."""
        torch.ops.glcuda.write(tensor.detach(), self._number, self._gl_state)

    def read(
        self, shape: Sequence[int], dtype: "torch.dtype", device: "torch.device | str" = "cuda"
    ) -> "torch.Tensor":
        """Copies GL's side into a new tensor."""
        return torch.ops.glcuda.read(
            self._number, shape, dtype, torch.device(device), self._gl_state
        )
