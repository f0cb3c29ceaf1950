"""What users of other libraries expect, and what their programs do around glcuda."""

import ctypes
import gc
import weakref

import numpy as np
import pytest
from support import DeviceArray, export, fill, new_stream, read, refused, run_python, stall, words

import glcuda


def test_a_resource_is_a_context_manager_and_shows_its_state(gl):
    buffer = gl.buffer(reserve=16)
    with glcuda.RegisteredBuffer(ctypes.c_uint(buffer.glo)) as registered:
        assert f"Buffer {buffer.glo}" in repr(registered) and "not mapped" in repr(registered)
        with registered.map() as view:
            assert ", mapped" in repr(registered) and "open" in repr(view)
        assert "ended" in repr(view)
    with refused("not_registered"):
        registered.map()


def test_a_shared_buffer_describes_itself_and_becomes_a_moderngl_buffer(gl):
    shared = glcuda.SharedBuffer((2, 3), "uint32")
    assert (shared.shape, shared.dtype, shared.nbytes) == ((2, 3), "uint32", 24)
    with shared.map() as view:
        fill(*view.device_ptr_and_size(), 5, 0)
    buffer, relay = shared.to_moderngl(gl), gl.buffer(reserve=24)
    del shared, view
    gl.copy_buffer(relay, buffer)
    assert relay.read() == words(5, 6)


def test_messages_name_what_python_has(gl):
    with refused("not_shareable", r"glcuda\.copy") as caught:
        glcuda.SharedBuffer.adopt(DeviceArray(np.zeros(4)))
    assert "::" not in str(caught.value)


def test_a_second_export_follows_the_work_since_the_first(gl, stream):
    other = new_stream()
    with glcuda.SharedBuffer(4, "uint32").map(stream) as view:
        address, size = view.device_ptr_and_size()
        for word in (1, 2):
            stall(stream)
            fill(address, size, word, stream)
            export(view, stream=other)
            assert read(address, size, other) == words(word, 4)


def test_a_resource_kept_on_its_texture_is_collected(gl):
    texture = gl.texture((2, 2), 4)
    texture.extra = glcuda.RegisteredImage(texture)
    gone = weakref.ref(texture)
    del texture
    gc.collect()
    assert gone() is None


class Witness:
    pass


def test_releasing_a_texture_releases_what_a_copy_kept(gl):
    renderbuffer, array = gl.renderbuffer((2, 2)), DeviceArray(np.zeros((2, 2, 4), np.uint8))
    glcuda.copy(array, renderbuffer)
    kept = weakref.ref(renderbuffer._glcuda_image.__dict__.setdefault("witness", Witness()))
    renderbuffer.release()
    with pytest.raises(ValueError, match="released"):
        glcuda.copy(array, renderbuffer)
    other = gl.renderbuffer((2, 2))
    for _ in range(len(glcuda._kept._watched)):
        glcuda.copy(array, other)
    assert kept() is None


def test_a_headless_context_backs_moderngl():
    script = """
from support import *
gl = glcuda.HeadlessContext(0).to_moderngl()
start_cuda()
texture = gl.texture((1, 1), 4)
glcuda.copy(DeviceArray(np.uint8([[[1, 2, 3, 4]]])), texture)
print(texture.read().hex())
"""
    assert run_python("-c", script) == "01020304\n"


def test_a_forked_child_is_told_and_the_parent_goes_on():
    script = """
from support import *
context = glcuda.HeadlessContext()
shared = glcuda.SharedBuffer(4)
if os.fork() == 0:
    with refused("forked"):
        shared.map()
    del shared
    sys.exit(3)
status = os.waitstatus_to_exitcode(os.wait()[1])
shared.map().unmap()
print(status)
"""
    assert run_python("-W", "ignore", "-c", script) == "3\n"


@pytest.mark.parametrize("attempt", range(3))
def test_exit_is_clean_while_daemon_threads_hold_a_queue(attempt):
    script = """
import threading, glcuda
context = glcuda.HeadlessContext()
queue, other, going = glcuda.FrameQueue(1024), context.create_shared(), threading.Event()
def produce():
    for frame in queue.cuda_producer():
        frame.publish()
def consume():
    other.make_current()
    for frame in queue.gl_consumer():
        if frame.number() > 50:
            going.set()
for work in (produce, consume):
    threading.Thread(target=work, daemon=True).start()
assert going.wait(60)
"""
    assert run_python("-c", script) == ""
