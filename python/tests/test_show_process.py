"""How `show` starts, feeds, loses and ends the viewer's process. These need no display."""

import itertools
import os
import signal
import threading
from pathlib import Path

import numpy as np
import pytest
import support
from pictures import CAPTION, colours, eventually, middle_of, shows
from support import DeviceArray, run_python

import glcuda

pytestmark = pytest.mark.filterwarnings("ignore:glcuda. there is no display")
MATRIX = np.random.default_rng(0).normal(size=(6, 10)).astype(np.float32)


def test_a_new_title_at_each_step_meets_a_limit_and_a_fork_does_not_hang(monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    script = """
import os, glcuda
try:
    for step in range(100):
        viewer = glcuda.show([[0]], f"step {step}")
except ValueError as error:
    print(step, "limit" in str(error), flush=True)
if os.fork() == 0:
    viewer.close()
    os._exit(0)
print(os.wait()[1])
"""
    assert run_python("-W", "error::RuntimeWarning", "-c", script).startswith("32 True\n0\n")


def server_of(viewer):
    return viewer._pane.server._process


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSEGV, signal.SIGSTOP])
@pytest.mark.parametrize("where", [DeviceArray, np.asarray])
def test_a_viewer_that_crashes_or_hangs_gives_one_warning_and_still_saves(
    gl, monkeypatch, how, where
):
    monkeypatch.delenv("DISPLAY", raising=False)
    viewers = [glcuda.show(where(MATRIX), title) for title in "ab"]
    assert all(shows(viewer._picture(), colours(MATRIX)) for viewer in viewers)
    monkeypatch.setattr(glcuda._viewer.courier.Courier, "patience", 4)
    large = np.kron(-MATRIX, np.ones((100, 100), "f4"))  # It does not fit in the pipe.
    with pytest.warns(RuntimeWarning, match="is gone") as heard:
        server_of(viewers[0]).send_signal(how)
        glcuda.show(where(large), "a")
        picture = viewers[0]._picture()
    assert len(heard) == 1
    assert (middle_of(picture)[0] == colours(-MATRIX)[1, 2]).all()
    assert shows(viewers[1]._picture(), colours(MATRIX))
    for viewer in viewers:
        viewer.close()


def test_the_program_loads_no_gl_and_its_viewer_ends_with_it_despite_a_fork(monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    script = """
import os, signal, time, glcuda
viewer = glcuda.show([[0, 1]])
viewer._picture()
print(any(name in open("/proc/self/maps").read() for name in ("libEGL.", "libGL.", "libX11.")))
print(viewer._pane.server._process.pid, flush=True)
if (fork := os.fork()) == 0:
    os.closerange(1, 3)
    time.sleep(30)
    os._exit(0)
print(fork, flush=True)
os.kill(os.getpid(), signal.SIGKILL)
"""
    has_gl, server, fork = run_python("-c", script, status=-signal.SIGKILL).split()[:3]

    def has_ended():
        try:
            return Path(f"/proc/{server}/stat").read_text().split()[2] == "Z"
        except OSError:
            return True

    eventually(has_ended)
    os.kill(int(fork), signal.SIGKILL)
    assert has_gl == "False"


def test_a_default_timeout_for_sockets_does_not_disturb_the_viewer(monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    script = """
import socket
from support import *
socket.setdefaulttimeout(0.01)
start_cuda()
for size in (10, 1000, 1500):
    viewer = glcuda.show(DeviceArray(np.eye(size, dtype="f4")))
    viewer._picture()
    viewer.close()
"""
    assert "is gone" not in run_python("-W", "error::ResourceWarning", "-c", script)


def test_a_viewer_that_cannot_start_says_why(monkeypatch):
    monkeypatch.setenv("DISPLAY", ":none")
    script = """
import sys, glcuda
sys.executable = "/nowhere/python"
viewer = glcuda.show([[0, 1]])
viewer.wait()
try:
    viewer.save("never.png")
except RuntimeError as error:
    print(error)
"""
    output = run_python("-c", script)
    assert output.count("is gone: cannot start") == output.count("failed: cannot start") == 1


def test_no_picture_is_torn_while_a_loop_goes_on(gl):
    array, stream = DeviceArray(np.zeros((700, 1000), "u4")), support.new_stream()
    array.__cuda_array_interface__["stream"] = stream
    viewer, pictures = glcuda.show(array, "torn"), []
    watcher = threading.Thread(target=lambda: pictures.extend(viewer._picture() for _ in range(12)))
    watcher.start()
    for step in itertools.takewhile(lambda _: watcher.is_alive(), itertools.count()):
        support.fill(array.address, array.host.nbytes, step % 251, stream)
        glcuda.show(array, "torn", vmin=0, vmax=250)
        support.call("cuStreamSynchronize", stream)
    viewer.close()
    shades = [
        np.unique(np.asarray(one)[:-CAPTION, 8:-8].reshape(-1, 3), axis=0) for one in pictures
    ]
    assert [len(one) for one in shades] == [1] * 12
    assert len(np.unique(shades, axis=0)) > 2


def test_importing_glcuda_imports_none_of_the_viewer():
    script = "import sys, glcuda; print([m for m in sys.modules if 'viewer' in m or m == 'glfw'])"
    assert run_python("-c", script) == "[]\n"
