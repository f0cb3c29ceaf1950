"""Among PyTorch's compiler, graphs and autograd, and with CuPy's and JAX's memory."""

import threading

import numpy as np
import pytest
from support import needs_frameworks, read_shared, refused, words

import glcuda

pytestmark = needs_frameworks


@pytest.fixture
def torch():
    import torch

    return torch


@pytest.mark.parametrize("mode", ["default", "reduce-overhead"])
def test_copies_compile_with_no_graph_break(gl, torch, mode):
    from glcuda.torch import Copier

    texture = gl.texture((3, 2), 1, dtype="f4")
    up, down = Copier(texture, flip=True), Copier(texture)

    @torch.compile(fullgraph=True, mode=mode)
    def step(x):
        up.write(x * 2)
        return down.read((2, 3), torch.float32) + 1

    for _ in range(4):
        x = torch.rand(2, 3, device="cuda")
        torch.testing.assert_close(step(x), x.flip(0) * 2 + 1)
        assert texture.read() == (x.flip(0) * 2).cpu().numpy().tobytes()


def test_a_viewer_runs_beside_a_capture(gl, torch):
    queue = glcuda.FrameQueue.of_images((1, 1), policy=glcuda.QueuePolicy.newest_only)
    producer, consumer = queue.cuda_producer(torch.cuda.Stream()), queue.gl_consumer()
    counter, graph = torch.zeros(1, device="cuda"), torch.cuda.CUDAGraph()
    capturing, viewed = threading.Event(), threading.Event()

    def capture():
        with torch.cuda.graph(graph):
            counter.add_(1)
            capturing.set()
            viewed.wait(30)

    producer.acquire().publish()
    thread = threading.Thread(target=capture)
    thread.start()
    capturing.wait(30)
    with consumer.acquire() as frame:
        assert frame.number() == 0 and consumer.try_acquire() is None
    glcuda.RegisteredBuffer(gl.buffer(reserve=4)).map().unmap()
    glcuda.SharedBuffer(1 << 22).map().unmap()
    viewed.set()
    thread.join()
    graph.replay()
    graph.replay()
    assert counter.item() == 2


def test_a_graph_holds_a_copy_to_a_shared_image(gl, torch):
    image, graph = glcuda.SharedImage((2, 2), 0x8235), torch.cuda.CUDAGraph()  # GL_R32I
    tensor = torch.zeros(2, 2, dtype=torch.int32, device="cuda")
    with torch.cuda.graph(graph):
        glcuda.copy(tensor.add_(1), image.view())
    for count in (1, 2):
        with image.map():
            graph.replay()
        assert gl.external_texture(image.gl_handle(), (2, 2), 1, 0, "i4").read() == words(count, 4)


def test_autograd_notices_a_copy_to_what_it_saved(gl, torch):
    weight, saved = torch.ones(2, 2, device="cuda", requires_grad=True), torch.ones(2, 2).cuda()
    loss = (weight * saved).sum()
    glcuda.copy(gl.texture((2, 2), 1), saved)
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


def test_lazy_negation_odd_strides_and_bfloat16_are_exact(gl, torch):
    texture = gl.texture3d((4, 3, 2), 1, dtype="f4")
    volume = torch.randn(8, 4, 3, device="cuda").permute(1, 2, 0)[::2, :, ::2]
    for tensor in (volume, volume._neg_view(), volume.bfloat16(), volume[:1].expand(2, 3, 4)):
        glcuda.copy(tensor, texture, axes="DHW")
        assert texture.read() == tensor.resolve_neg().float().cpu().numpy().tobytes()


def test_read_serves_every_framework(gl, torch):
    import cupy
    import jax

    texture = gl.texture((2, 1), 3, bytes([0, 51, 255, 255, 0, 102]))
    for to_host in (
        lambda a: torch.from_dlpack(a).cpu(),
        lambda a: cupy.from_dlpack(a).get(),
        jax.numpy.from_dlpack,
    ):
        planes = to_host(glcuda.read(texture, dtype="float32", axes="CHW"))
        np.testing.assert_allclose(planes, [[[0, 1]], [[0.2, 0]], [[1, 0.4]]], atol=1e-7)


def test_an_array_of_the_cupy_pool_is_adopted(gl):
    import cupy

    from glcuda.cupy import memory_pool

    with cupy.cuda.using_allocator(memory_pool().malloc):
        array = cupy.zeros(4, "int32")
    shared = glcuda.SharedBuffer.adopt(array)
    with shared.map():
        array += 3
    assert read_shared(gl, shared, 16) == words(3, 4)
    with refused("not_shareable", "copy"):
        glcuda.SharedBuffer.adopt(cupy.zeros(4))


def test_a_copy_into_the_autograd_graph_stops_the_old_gradient(gl, torch):
    weight = torch.ones(2, 2, device="cuda", requires_grad=True)
    doubled = weight * 2
    glcuda.copy(gl.texture((2, 2), 1, bytes([255]) * 4), doubled)
    (doubled + weight).sum().backward()
    assert doubled.tolist() == weight.grad.tolist() == [[1, 1], [1, 1]]


def test_pinned_memory_and_a_generic_stream_are_taken(gl, torch):
    pinned, texture = (
        torch.arange(4, dtype=torch.uint8).view(2, 2).pin_memory(),
        gl.texture((2, 2), 1),
    )
    glcuda.copy(pinned, texture, stream=torch.Stream("cuda"))
    pinned.zero_()
    glcuda.copy(texture, pinned, flip=True)
    assert pinned.tolist() == [[2, 3], [0, 1]]


def test_a_gl_call_on_the_thread_of_autograd_names_the_way_out(gl, torch):
    texture, weight = gl.texture((2, 2), 1), torch.ones(2, 2, device="cuda", requires_grad=True)
    doubled = weight * 2
    doubled.register_hook(lambda gradient: glcuda.copy(gradient, texture))
    with pytest.raises(RuntimeError, match=r"glcuda\.torch\.backward"):
        doubled.sum().backward()
