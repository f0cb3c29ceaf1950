import gc
import os

import pytest
import support

import glcuda


def pytest_configure():
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    os.environ.update(MUJOCO_GL="egl", PYOPENGL_PLATFORM="egl", PYGLET_HEADLESS="1")
    if support.GPU_REQUIRED and not support.ON_GPU:
        raise pytest.UsageError("GLCUDA_REQUIRE_GPU=1, but the driver is the test double")


@pytest.fixture(scope="module")
def context():
    support.start_cuda()
    return support.start_gl()


@pytest.fixture
def gl(context):
    yield context
    gc.collect()
    glcuda.collect()
    assert context.error == "GL_NO_ERROR"


@pytest.fixture
def stream(gl):
    return support.new_stream()


@pytest.fixture(params=[glcuda.Fallback.never, glcuda.Fallback.always], ids=["zero_copy", "staged"])
def fallback(request):
    return request.param
