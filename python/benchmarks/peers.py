"""glcuda beside cuda.core and torchgl, interleaved in one run. Needs a GPU and all three."""

import functools
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import timing
import torch
import torchgl
from cuda.core import Device, GraphicsResource
from timing import Job

import glcuda
import glcuda.torch

gl = glcuda.HeadlessContext().to_moderngl()
# GL's share of a frame, without which the GPU would never change sides.
reader = gl.compute_shader("""#version 430
    layout(local_size_x = 1) in;
    layout(std430, binding = 0) buffer From { uint from; };
    layout(std430, binding = 1) buffer To { uint to; };
    void main() { to = from; }""")
token, seen = gl.buffer(reserve=4), gl.buffer(reserve=4)
token.bind_to_storage_buffer(0)
seen.bind_to_storage_buffer(1)


def drain() -> None:
    gl.finish()
    torch.cuda.synchronize()


def frame_time(job: Job, frames: int = 20) -> float:
    return timing.mean_time(lambda: (job(), reader.run()), drain, frames)


def host_time(job: Job) -> float:
    """In bursts too short to fill the driver's queues."""
    times = []
    for call in range(20):
        if call % 4 == 0:
            drain()
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def compare(title: str, measure: Callable[[Job], float], ours: Job, **peers: Job) -> None:
    rounds = 99 if measure is host_time else 9  # The host's speed drifts, so its turns are short.
    timing.compare(title, measure, ours, rounds, **peers)


def mapping() -> None:
    device = Device()
    device.set_current()
    stream = torch.cuda.Stream()
    their_stream = device.create_stream(stream)
    ours, theirs = gl.buffer(reserve=4096), gl.buffer(reserve=4096)
    registered = glcuda.RegisteredBuffer(ours)
    resource = GraphicsResource.from_gl_buffer(theirs.glo)

    def our_job(use: Callable[[Any], object]) -> None:
        with registered.map(stream) as view:
            use(view)

    def their_job(use: Callable[[Any], object]) -> None:
        with resource.map(stream=their_stream) as view:
            use(view)

    with torch.cuda.stream(stream):
        for title, our_use, their_use in (
            ("map + unmap", id, id),
            ("with torch.from_dlpack", torch.from_dlpack, torch.from_dlpack),
            ("with glcuda.torch.as_tensor", glcuda.torch.as_tensor, torch.from_dlpack),
        ):
            compare(
                f"{title}, host",
                host_time,
                functools.partial(our_job, our_use),
                cuda_core=functools.partial(their_job, their_use),
            )
        for job, buffer in ((our_job, ours), (their_job, theirs)):
            job(lambda view: torch.from_dlpack(view).fill_(7))
            assert buffer.read() == bytes([7]) * 4096
    resource.close()


def textures(title: str, count: int, height: int, width: int) -> None:
    """torchgl always flips, so glcuda does too."""
    tiles = torch.randint(256, (count, height, width, 4), dtype=torch.uint8, device="cuda").unbind()
    ours, theirs = ([gl.texture((width, height), 4) for _ in tiles] for _ in range(2))
    for texture in theirs:
        torchgl.register(texture, "w")
    copies = [glcuda.Copy(*pair, flip=True) for pair in zip(tiles, ours, strict=True)]

    def our_job() -> None:
        if count == 1:
            glcuda.copy(tiles[0], ours[0], flip=True)
        else:
            glcuda.copy_many(copies)

    def each_in_turn() -> None:
        for tile, texture in zip(tiles, theirs, strict=True):
            torchgl.map(texture)
            torchgl.to_texture(tile, texture)
            torchgl.unmap(texture)

    def all_mapped_first() -> None:
        for texture in theirs:
            torchgl.map(texture)
        for tile, texture in zip(tiles, theirs, strict=True):
            torchgl.to_texture(tile, texture)
        for texture in theirs:
            torchgl.unmap(texture)

    if count == 1:
        compare(f"{title}, frame", frame_time, our_job, torchgl=each_in_turn)
        unflipped = functools.partial(glcuda.copy, tiles[0], ours[0])
        compare(f"{title}, host, glcuda unflipped", host_time, unflipped, torchgl=each_in_turn)
        compare(f"{title}, host", host_time, our_job, torchgl=each_in_turn)
    else:
        compare(
            f"{title}, frame",
            lambda job: frame_time(job, 5),
            our_job,
            torchgl=each_in_turn,
            torchgl_at_best=all_mapped_first,
        )
        copies = [
            glcuda.Copy(c.source, glcuda.RegisteredImage(c.target), flip=True) for c in copies
        ]
        compare(f"{title}, registered", frame_time, our_job, torchgl_at_best=all_mapped_first)
    for tile, one, other in zip(tiles, ours, theirs, strict=True):
        assert one.read() == other.read() == tile.flip(0).cpu().numpy().tobytes()
        torchgl.unregister(other)


def host_array() -> None:
    image = np.random.default_rng(0).integers(256, size=(2160, 3840, 4), dtype=np.uint8)
    ours, theirs = (gl.texture((3840, 2160), 4) for _ in range(2))
    compare(
        "4K NumPy array to a texture, frame",
        lambda job: frame_time(job, 5),
        lambda: glcuda.copy(image, ours),
        moderngl=lambda: theirs.write(image),
    )
    assert ours.read() == theirs.read() == image.tobytes()


def gigabyte() -> None:
    pool = glcuda.torch.memory_pool()
    with torch.cuda.use_mem_pool(pool):
        tensor = torch.zeros(1 << 30, dtype=torch.uint8, device="cuda")
    shared = glcuda.SharedBuffer.adopt(tensor)
    ours, theirs = gl.external_buffer(shared.gl_handle(), 1 << 30), gl.buffer(reserve=1 << 30)
    torchgl.register(theirs, "w")
    head = tensor[:4]

    def our_job() -> None:
        with shared.map():
            head.add_(1)
        ours.bind_to_storage_buffer(0, size=4)

    def their_job() -> None:
        head.add_(1)
        torchgl.map(theirs)
        torchgl.to_buffer(tensor, theirs)
        torchgl.unmap(theirs)
        theirs.bind_to_storage_buffer(0, size=4)

    compare("1 GiB tensor to a buffer, frame", frame_time, our_job, torchgl=their_job)
    for job in (our_job, their_job):
        frame_time(job, 1)
        assert seen.read() == bytes(head.tolist())
    torchgl.unregister(theirs)
    token.bind_to_storage_buffer(0)


if __name__ == "__main__":
    print(gl.info["GL_RENDERER"], gl.info["GL_VERSION"])
    mapping()
    textures("4K tensor to a texture", 1, 2160, 3840)
    textures("64 tiles of 256x256", 64, 256, 256)
    host_array()
    gigabyte()
