"""Every framework, way in and stream, with a slow kernel, on every kind of memory."""

import contextlib
import functools
import itertools

import pytest
from support import needs_frameworks, words

import glcuda

pytestmark = needs_frameworks
COUNT, CYCLES = 64, 60_000_000


class Raw:
    """The control: the same memory, with nothing to tell glcuda of its use."""

    def __init__(self, address):
        self.__cuda_array_interface__ = {
            "version": 3,
            "shape": (COUNT,),
            "typestr": "<i4",
            "data": (address, False),
        }


class Torch:
    def __init__(self):
        import torch

        self.torch, self.new_stream, self.within = torch, torch.cuda.Stream, torch.cuda.stream
        self.ways = {
            "dlpack": torch.from_dlpack,
            "interface": functools.partial(torch.as_tensor, device="cuda"),
        }

    def fill_slowly(self, array, word, stream):
        self.torch.cuda._sleep(CYCLES)
        array.fill_(word)


class CuPy:
    def __init__(self):
        import cupy

        self.new_stream = functools.partial(cupy.cuda.Stream, non_blocking=True)
        self.ways = {"dlpack": cupy.from_dlpack, "interface": cupy.asarray}
        self.kernel = cupy.ElementwiseKernel(
            "int32 word",
            "int32 out",
            f"for (long t = clock64(); clock64() < t + {CYCLES};); out = word",
        )

    def within(self, stream):
        return stream

    def fill_slowly(self, array, word, stream):
        self.kernel(word, array)


class Numba:
    def __init__(self):
        from numba import cuda

        def fill(array, word):
            for _ in range(60):
                cuda.nanosleep(500_000)
            array[cuda.threadIdx.x] = word

        self.new_stream = functools.partial(cuda.external_stream, Torch().new_stream().cuda_stream)
        self.ways = {"dlpack": lambda view: view, "interface": cuda.as_cuda_array}
        self.kernel = cuda.jit(fill)

    def within(self, stream):
        return contextlib.nullcontext()

    def fill_slowly(self, array, word, stream):
        self.kernel[1, COUNT, stream](array, word)


@contextlib.contextmanager
def turn(gl, kind, stream, seen):
    """Gives a view, and afterwards adds what GL finds to `seen`."""
    if kind == "queued":
        queue = glcuda.FrameQueue(COUNT, "int32")
        producer, consumer = queue.cuda_producer(stream), queue.gl_consumer()
        frame = producer.acquire()
        yield frame
        frame.publish()
        resource = consumer.acquire()
    else:
        buffer = gl.buffer(reserve=4 * COUNT)
        resource = (
            glcuda.SharedBuffer(COUNT, "int32")
            if kind == "shared"
            else glcuda.RegisteredBuffer(buffer, dtype="int32")
        )
        with resource.map(stream) as view:
            yield view
    relay = gl.buffer(reserve=4 * COUNT)
    gl.copy_buffer(relay, gl.external_buffer(resource.gl_handle(), 4 * COUNT))
    seen.append(relay.read())
    Torch().torch.cuda.synchronize()


class Forwarder:
    def __init__(self, view):
        self.view, self.__dlpack_device__ = view, view.__dlpack_device__

    def __dlpack__(self, **options):
        return self.view.__dlpack__(**options)


stamps = itertools.count(1)
started = functools.cache(lambda framework: framework())


@pytest.mark.parametrize("kind", ["registered", "shared", "queued"])
@pytest.mark.parametrize("framework", [Torch, CuPy, Numba])
def test_gl_sees_slow_work_by_every_way_and_in_every_stream(gl, framework, kind):
    framework = started(framework)
    for way, mapped_in in itertools.product(framework.ways, ["the same", "none", "another"]):
        side, word, seen = framework.new_stream(), next(stamps), []
        stream = {"the same": side, "none": None, "another": Torch().new_stream()}[mapped_in]
        with turn(gl, kind, stream, seen) as view, framework.within(side):
            framework.fill_slowly(framework.ways[way](view), word, side)
        assert seen == [words(word, COUNT)], (way, mapped_in)

    word, seen = next(stamps), []
    with turn(gl, kind, Torch().new_stream(), seen) as view:
        raw = Raw(view.device_ptr_and_size()[0])
        with framework.within(side):
            framework.fill_slowly(framework.ways["interface"](raw), word, side)
    assert seen != [words(word, COUNT)], "the control is ordered, so the kernel is too quick"


@pytest.mark.parametrize("kind", ["registered", "shared", "queued"])
@pytest.mark.parametrize("way", ["from_dlpack", "asarray", "forwarded", "control"])
def test_jax_reads_the_mapped_frame_and_not_the_next(gl, kind, way):
    import jax

    @jax.jit
    def slowly_sum(frame, matrix):
        matrix = jax.lax.fori_loop(0, 30, lambda _, m: jax.numpy.tanh(m @ m), matrix)
        return jax.numpy.where(matrix[0, 0] < 2, frame, 0).sum()

    def compute(view):
        if way == "control":
            view = Torch().ways["interface"](Raw(view.device_ptr_and_size()[0]))
        if way == "forwarded":
            view = Forwarder(view)
        take = jax.numpy.asarray if way == "asarray" else jax.numpy.from_dlpack
        return slowly_sum(take(view), matrix)

    def write(resource, word):
        gl.copy_buffer(
            gl.external_buffer(resource.gl_handle(), 4 * COUNT), gl.buffer(words(word, COUNT))
        )
        gl.finish()

    matrix, buffer = jax.numpy.ones((4096, 4096)), gl.buffer(reserve=4 * COUNT)
    slowly_sum(jax.numpy.zeros(COUNT, "int32"), matrix).block_until_ready()
    if kind == "queued":
        queue = glcuda.FrameQueue(COUNT, "int32", depth=1)
        producer, consumer = queue.gl_producer(), queue.cuda_consumer()
        frame = producer.acquire()
        write(frame, 1)
        frame.publish()
        with consumer.acquire() as frame:
            total = compute(frame)
        write(producer.acquire(), 2)
    else:
        resource = (
            glcuda.SharedBuffer(COUNT, "int32")
            if kind == "shared"
            else glcuda.RegisteredBuffer(buffer, dtype="int32")
        )
        write(resource, 1)
        with resource.map() as view:
            total = compute(view)
        write(resource, 2)
    assert int(total) == (2 if way == "control" else 1) * COUNT
