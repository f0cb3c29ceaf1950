"""For CuPy: memory that GL can adopt."""

import cupy

from . import _core


def _allocate(size: int, device: int) -> int:
    try:
        return _core.allocate(size, device)
    except _core.Error as error:
        if error.reason != _core.Reason.out_of_memory:
            raise
        # What makes the pool give back its free blocks and try again.
        raise cupy.cuda.runtime.CUDARuntimeError(2) from error


def memory_pool() -> "cupy.cuda.MemoryPool":
    """A new pool, whose arrays `SharedBuffer.adopt` accepts. It needs no GL context.

    Use it with `cupy.cuda.using_allocator(pool.malloc)` or `cupy.cuda.set_allocator`.
    """
    allocator = cupy.cuda.PythonFunctionAllocator(_allocate, lambda memory, _: _core.free(memory))
    return cupy.cuda.MemoryPool(allocator.malloc)
