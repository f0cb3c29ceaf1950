"""Which streams the frameworks compute in. It imports none of them."""

import sys
from typing import Any

# These take the CUDA array interface, and have no current stream to ask for.
_WITHOUT_CURRENT_STREAM = ("jax", "numba.cuda", "pycuda", "warp", "paddle", "taichi", "nvidia.dali")


def stream_handle(stream: Any) -> int:
    handle = getattr(stream, "cuda_stream", None)  # PyTorch's, and quicker than the protocol.
    torch_streams: Any = getattr(sys.modules.get("torch"), "Stream", ())
    if handle is None and isinstance(stream, torch_streams):  # Such as torch.accelerator's.
        if stream.device.type != "cuda":
            raise TypeError(f"glcuda: {stream!r} is not a CUDA stream")
        ids = {name: getattr(stream, name) for name in ("stream_id", "device_index", "device_type")}
        handle = sys.modules["torch"].cuda.Stream(**ids).cuda_stream
    if handle is None and hasattr(stream, "__cuda_stream__"):
        described = stream.__cuda_stream__
        handle = (described() if callable(described) else described)[1]
    if handle is None:
        handle = getattr(stream, "ptr", getattr(stream, "handle", stream))  # CuPy; Numba, PyCUDA.
        handle = getattr(handle, "value", handle) or 0  # A ctypes pointer.
    if not hasattr(handle, "__int__") or isinstance(handle, float) or int(handle) < 0:
        raise TypeError(f"glcuda: {stream!r} is not a CUDA stream, or the handle of one")
    return int(handle)


def torch_stream(device: int | None = None) -> int:
    """PyTorch's current stream. It never destroys one, so the handle is enough."""
    torch = sys.modules["torch"]
    try:  # Ten times as fast as making a torch.cuda.Stream.
        index = torch._C._cuda_getDevice() if device is None else device
        return int(torch._C._cuda_getCurrentRawStream(index))
    except AttributeError:
        return int(torch.cuda.current_stream(device).cuda_stream)


def framework_streams() -> list[object]:
    """The current stream of each framework in use that has one."""
    streams: list[object] = []
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        streams.append(torch_stream())
    if cupy := sys.modules.get("cupy"):
        streams.append(cupy.cuda.get_current_stream())
    return streams


def current_streams() -> list[object]:
    return framework_streams() or [0]


def has_unknown_streams() -> bool:
    """Whether whoever asks for the CUDA array interface might compute in some other stream."""
    return not framework_streams() or any(name in sys.modules for name in _WITHOUT_CURRENT_STREAM)


def may_be_stream_of_jax(stream: object, own: int) -> bool:
    """JAX names a stream of its own to `__dlpack__`. Any that is not known may be that one."""
    if stream is None or stream == -1:
        return stream is None
    known = {own, 1, 2, *(stream_handle(current) or 1 for current in framework_streams())}
    return (stream_handle(stream) or 1) not in known


def wait_for_jax() -> None:
    """JAX may not even have launched a computation yet, if another of its inputs is late."""
    jax = sys.modules["jax"]
    for array in jax.live_arrays():
        if not array.is_deleted():
            array.block_until_ready()
