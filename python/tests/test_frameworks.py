"""With real frameworks, which need a real GPU."""

import gc
import os
from pathlib import Path

import pytest
from support import GPU_REQUIRED, needs_frameworks, read_shared, refused, run_python, words

import glcuda

pytestmark = needs_frameworks
EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def torch():
    import torch

    return torch


@pytest.mark.parametrize("example", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.stem)
def test_example(example, tmp_path):
    if example.stem == "show_training" and not (os.environ.get("DISPLAY") or GPU_REQUIRED):
        pytest.skip("needs a display")
    output = run_python(example, cwd=tmp_path)
    print(output)
    assert "glcuda:" not in output and "primary" not in output


def test_numba_may_start_first_and_glcuda_be_imported_first():
    run = f"import runpy; runpy.run_path({str(EXAMPLES / 'numba_triangle.py')!r})['main']()"
    for first in ("import glcuda", "from numba import cuda; cuda.current_context()"):
        assert "primary" not in run_python("-c", f"{first}; {run}")


@pytest.mark.parametrize("quickly", [False, True])
@pytest.mark.parametrize("mapped_in", ["its own", "none", "another"])
def test_a_pytorch_side_stream_is_ordered_before_gl(gl, torch, mapped_in, quickly):
    from glcuda.torch import as_tensor

    buffer, side = gl.buffer(words(1, 16)), torch.cuda.Stream()
    stream = {"its own": side, "none": None, "another": torch.cuda.Stream()}[mapped_in]
    registered = glcuda.RegisteredBuffer(buffer, dtype=torch.int32)
    with torch.cuda.stream(side), registered.map(stream) as view:
        tensor = as_tensor(view) if quickly else torch.from_dlpack(view)
        torch.cuda._sleep(100_000_000)
        tensor += 1
    assert buffer.read() == words(2, 16)


def test_a_copy_follows_the_current_stream_of_pytorch(gl, torch):
    texture = gl.texture((4, 4), 1, dtype="i4")
    for stream in (None, torch.cuda.Stream()):
        with torch.cuda.stream(torch.cuda.Stream()):
            tensor = torch.zeros(4, 4, dtype=torch.int32, device="cuda")
            torch.cuda._sleep(100_000_000)
            glcuda.copy(tensor.add_(3), texture, stream=stream)
        assert texture.read() == words(3, 16)


def test_queued_work_on_a_tensor_outlives_its_buffer(gl, torch):
    buffer = gl.buffer(reserve=64 << 20)
    with glcuda.RegisteredBuffer(buffer).map() as view:
        torch.cuda._sleep(100_000_000)
        total = torch.from_dlpack(view).fill_(1).sum()
    del view
    buffer.release()
    gc.collect()
    gl.finish()
    assert total == 64 << 20


def test_every_parameter_of_a_model_in_the_pool_is_adopted(gl, torch):
    from glcuda.torch import memory_pool

    pool = memory_pool()
    with torch.cuda.use_mem_pool(pool):
        model = torch.nn.Sequential(torch.nn.Linear(3, 5), torch.nn.Linear(5, 700)).cuda()
    shared = [glcuda.SharedBuffer.adopt(parameter) for parameter in model.parameters()]
    glcuda.map(shared).unmap()
    for buffer, parameter in zip(shared, model.parameters(), strict=True):
        seen = read_shared(gl, buffer, parameter.nbytes)
        assert seen == parameter.detach().cpu().numpy().tobytes()
    with refused("not_shareable", "contiguous"):
        glcuda.SharedBuffer.adopt(model[1].weight.T)
    with refused("not_shareable", "memory_pool"):
        glcuda.SharedBuffer.adopt(torch.zeros(8, device="cuda"))


def test_an_expandable_segment_is_adopted(monkeypatch):
    monkeypatch.setenv("PYTORCH_ALLOC_CONF", "expandable_segments:True")
    script = """
from support import *
import torch
tensor = torch.full((16,), 7, dtype=torch.int32, device="cuda")
gl = start_gl()
shared = glcuda.SharedBuffer.adopt(tensor)
shared.map().unmap()
print(read_shared(gl, shared, 64) == words(7, 16))
"""
    assert run_python("-c", script).split()[-1] == "True"
