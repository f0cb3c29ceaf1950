"""`show` in a real window, with real events from xdotool, seen through screenshots."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import support
from pictures import BACKGROUND, CAPTION, caption_of, colours, eventually, shows
from PIL import Image, ImageGrab
from support import DeviceArray, run_python

import glcuda

pytestmark = pytest.mark.skipif(
    not (os.environ.get("DISPLAY") or support.GPU_REQUIRED), reason="needs a display"
)
MATRIX = np.random.default_rng(0).normal(size=(9, 16)).astype(np.float32)
SIDE = 60  # Of an element, in pixels, when the window opens.


def xdotool(*arguments):
    return subprocess.run(["xdotool", *map(str, arguments)], capture_output=True, text=True).stdout


def windows_called(title):
    return xdotool("search", "--onlyvisible", "--name", f"^{title}$").split()


class Window:
    def __init__(self, title):
        (self.id,) = eventually(lambda: windows_called(title))
        xdotool("windowmove", self.id, 0, 0, "windowfocus", "--sync", self.id)

    def screenshot(self):
        found = xdotool("getwindowgeometry", "--shell", self.id).split()
        x, y, width, height = (int(line.partition("=")[2]) for line in found[1:5])
        return ImageGrab.grab((x, y, x + width, y + height), xdisplay=os.environ["DISPLAY"])

    def expect(self, array, **camera):
        picture = array if array.ndim == 3 else colours(array)
        eventually(lambda: shows(self.screenshot(), picture, **camera))

    def point(self, x, y, *then):
        xdotool("mousemove", "--window", self.id, x, y, *then)


@pytest.fixture
def viewer(gl):
    made = glcuda.show(DeviceArray(MATRIX), "first")
    yield made
    made.close()
    eventually(lambda: not windows_called("first"))


@pytest.fixture
def window(viewer):
    made = Window("first")
    made.expect(MATRIX)
    return made


def test_a_title_is_one_window_and_it_keeps_the_last_array(viewer, window):
    for count in range(50):
        assert (
            glcuda.show(DeviceArray(MATRIX + np.eye(9, 16, dtype="f4") * count), "first") is viewer
        )
    window.expect(MATRIX + np.eye(9, 16) * 49)
    other = glcuda.show(DeviceArray(-MATRIX), "second")
    Window("second").expect(-MATRIX)
    other.close()
    window.expect(MATRIX + np.eye(9, 16) * 49)


def test_dragging_pans_the_wheel_zooms_and_r_resets(window):
    window.point(300, 200, "mousedown", 1)
    window.point(420, 260, "mouseup", 1)
    window.expect(MATRIX, origin=(-1, -2), step=1 / SIDE)
    window.point(420, 240, "click", "--repeat", 2, 4)
    window.expect(MATRIX, origin=(1, 1.5), step=0.5 / SIDE)
    xdotool("key", "r")
    window.expect(MATRIX)


def test_the_caption_has_the_shape_the_range_and_the_exact_value(viewer, window):
    before = np.asarray(window.screenshot())[-CAPTION:]
    window.point(5 * SIDE + 1, 3 * SIDE + 1)
    eventually(lambda: caption_of(viewer).under_cursor == f"[3, 5] = {MATRIX[3, 5]!s}")
    caption = caption_of(viewer)
    assert caption.summary == "(9, 16) float32 HW   peaks   H for help"
    assert (caption.low, caption.high) == (f"{MATRIX.min():.4g}", f"{MATRIX.max():.4g}")
    eventually(lambda: (np.asarray(window.screenshot())[-CAPTION:] != before).any())


@pytest.mark.parametrize(
    "values",
    [
        [True],
        np.int8([-7, 0, 9]),
        np.float16([0.1]),
        np.uint32([2**32 - 1]),
        [-(2**62) - 1, 2, 3],
        [0.1 + 2j],
    ],
    ids=lambda values: str(np.asarray(values).dtype),
)
def test_the_value_under_the_cursor_is_exact_in_every_type(viewer, window, values):
    array = np.zeros((9, 16, len(values)), np.asarray(values).dtype)
    array[3, 5] = values
    glcuda.show(DeviceArray(array), "first")
    window.point(5 * SIDE + 1, 3 * SIDE + 1)
    expected = "[3, 5, :] = " + " ".join(map(str, array[3, 5]))
    eventually(lambda: caption_of(viewer).under_cursor == expected)


def test_the_arrow_keys_step_through_slices(window):
    volume = np.stack([MATRIX[::-1], MATRIX, MATRIX[:, ::-1]])
    glcuda.show(DeviceArray(volume), "first", axes="DHW")
    window.expect(volume[0])  # A key acts on what the window shows, so wait for the volume.
    for key, index in (("Right", 1), ("Right", 2), ("Left", 1)):
        xdotool("key", key)
        window.expect(volume[index])


def test_space_pauses_and_s_saves(viewer, window, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    xdotool("key", "space")
    eventually(lambda: "paused" in caption_of(viewer).summary)
    glcuda.show(DeviceArray(-MATRIX), "first")
    xdotool("key", "s", "space")
    window.expect(-MATRIX)
    assert shows(
        eventually(lambda: Path("first-1.png").exists()) and Image.open("first-1.png"),
        colours(MATRIX),
    )


def test_a_resized_window_is_filled_again(window):
    xdotool("windowsize", "--sync", window.id, 640, 360 + CAPTION)
    window.expect(MATRIX)


@pytest.mark.parametrize("key", ["q", "Escape"])
def test_a_window_that_the_user_has_closed_still_saves_the_last_array(
    viewer, window, key, tmp_path
):
    assert not viewer.wait(0.01)
    glcuda.show(DeviceArray(MATRIX), "first")
    xdotool("key", key)
    eventually(lambda: glcuda.show(DeviceArray(MATRIX), "first").closed)
    assert viewer.wait(20)
    assert glcuda.show(DeviceArray(-MATRIX), "first").closed
    eventually(lambda: viewer._pane is None)  # Its memory is freed once the calls stop.
    viewer.save(tmp_path / "last.png")
    assert shows(Image.open(tmp_path / "last.png"), colours(-MATRIX))


def test_save_has_the_last_array_while_paused(viewer, window, tmp_path):
    xdotool("key", "space")
    eventually(lambda: "paused" in caption_of(viewer).summary)
    glcuda.show(DeviceArray(-MATRIX), "first").save(tmp_path / "last.png")
    assert shows(Image.open(tmp_path / "last.png"), colours(-MATRIX))


def test_f_fits_the_range_to_what_is_in_view(window):
    window.point(480, 270, "click", "--repeat", 2, 4)
    xdotool("key", "f")
    in_view = MATRIX[2:7, 4:12]
    window.expect(colours(MATRIX, in_view.min(), in_view.max()), origin=(2.25, 4), step=0.5 / SIDE)


def test_c_m_and_h_switch_planes_means_and_help(viewer, window):
    glcuda.show(support.random_bytes(9, 16, 3), "first")
    for key, words in ((None, "HWC   means"), ("m", "HWC   peaks"), ("c", "HWN   means")):
        xdotool("key", key or "r")
        eventually(lambda words=words: words in caption_of(viewer).summary)
    for key, is_listed in (("h", True), ("question", False)):
        xdotool("key", key)
        eventually(
            lambda is_listed=is_listed: (
                (window.screenshot().getpixel((21, 21)) == (0, 0, 0)) == is_listed
            )
        )


def test_arrays_side_by_side_pan_together(window):
    glcuda.show([DeviceArray(MATRIX), DeviceArray(MATRIX)], "first")
    eventually(lambda: window.screenshot().getpixel((100, 100)) == BACKGROUND)
    window.point(300, 300, "mousedown", 1)
    window.point(300, 200, "mouseup", 1)
    eventually(lambda: window.screenshot().getpixel((100, 100)) != BACKGROUND)
    np.testing.assert_array_equal(*np.split(np.asarray(window.screenshot())[20:-CAPTION], 2, 1))


@pytest.mark.parametrize("victim", ["window", "painter"])
def test_a_killed_viewer_gives_one_warning_and_comes_back(viewer, window, victim):
    pids = {
        "window": xdotool("getwindowpid", window.id),
        "painter": viewer._pane.server._process.pid,
    }
    with pytest.warns(RuntimeWarning, match="is gone") as heard:
        os.kill(int(pids[victim]), signal.SIGKILL)
        eventually(lambda: len(heard) > 0 and not windows_called("first"))
        eventually(lambda: glcuda.show(DeviceArray(-MATRIX), "first") and windows_called("first"))
    assert sum("is gone" in str(warning.message) for warning in heard) == 1
    Window("first").expect(-MATRIX)


def assert_no_complaint(output):
    assert "glcuda:" not in output


PROGRAM = """
from support import *
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts without it.
start_cuda()
array = DeviceArray(np.eye(9, 16, dtype="f4"))
viewer = glcuda.show(array, "child")
"""


@pytest.mark.parametrize(
    "ending", ["input()", "viewer.wait()", "while True: glcuda.show(array, 'child')"]
)
def test_the_window_lives_while_the_program_waits_and_it_exits_cleanly(ending):
    pipes = dict.fromkeys(["stdin", "stderr"], subprocess.PIPE)
    command = [sys.executable, "-c", PROGRAM + ending]
    with subprocess.Popen(command, cwd=Path(__file__).parent, text=True, **pipes) as child:
        try:
            Window("child").expect(np.eye(9, 16))
            if ending != "input()":
                child.send_signal(signal.SIGINT)
            errors = child.communicate("\n", timeout=30)[1]
        finally:
            child.kill()
    assert child.returncode == (0 if ending == "input()" else -signal.SIGINT), errors
    assert_no_complaint(errors)


def test_the_window_goes_when_the_program_is_killed():
    command = [sys.executable, "-c", PROGRAM + "input()"]
    with subprocess.Popen(command, cwd=Path(__file__).parent, stdin=subprocess.PIPE) as child:
        Window("child")
        child.kill()
    eventually(lambda: not windows_called("child"))


@pytest.mark.parametrize("options", [[], ["-extension", "GLX"]], ids=["killed", "without_gl"])
def test_a_failing_display_gives_one_warning_and_the_program_goes_on(
    options, monkeypatch, tmp_path
):
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        monkeypatch.setenv("DISPLAY", ":" + server.stdout.readline().strip())
        script = f"""{PROGRAM}
import time
while {not options} and not (viewer._pane and viewer._pane.pictures):
    time.sleep(0.01)
if {not options}:
    os.kill({server.pid}, signal.SIGTERM)
viewer.wait()
for _ in range(25):
    glcuda.show(array, "child")
    time.sleep(0.1)
viewer.save({str(tmp_path / "saved.png")!r})
"""
        try:
            output = run_python("-W", "error::RuntimeWarning", "-c", script)
        finally:
            server.terminate()
    assert output.count("glcuda:") == output.count("is gone") == 1
    assert shows(Image.open(tmp_path / "saved.png"), colours(np.eye(9, 16)))


def test_without_egl_the_picture_is_drawn_with_glx(tmp_path, monkeypatch):
    monkeypatch.setenv("__EGL_VENDOR_LIBRARY_FILENAMES", "/dev/null")
    script = (
        f"import glcuda; glcuda.show({np.eye(9, 16).tolist()}).save({str(tmp_path / 'glx.png')!r})"
    )
    assert_no_complaint(run_python("-c", script))
    assert shows(Image.open(tmp_path / "glx.png"), colours(np.eye(9, 16)))


def test_a_window_of_another_vendors_gl_shows_the_array(gl, monkeypatch):
    monkeypatch.setenv("__GLX_VENDOR_LIBRARY_NAME", "mesa")
    viewer = glcuda.show(DeviceArray(MATRIX), "remote")
    Window("remote").expect(MATRIX)
    viewer.close()


def test_with_no_gl_on_the_arrays_gpu_it_falls_back_and_says_so_once(tmp_path, monkeypatch):
    mesa = tmp_path / "mesa.json"
    mesa.write_text('{"file_format_version": "1.0.0", "ICD": {"library_path": "libEGL_mesa.so.0"}}')
    monkeypatch.setenv("__EGL_VENDOR_LIBRARY_FILENAMES", str(mesa))
    script = f"""
{PROGRAM}
for _ in range(3):
    glcuda.show(array, "child").save({str(tmp_path / "staged.png")!r})
"""
    assert run_python("-c", script).count("through host memory") == 1
    assert shows(Image.open(tmp_path / "staged.png"), colours(np.eye(9, 16)))


STEPS = {
    "egl": "glcuda.copy(array, b := (gl := start_gl()).buffer(reserve=576)); assert any(b.read())",
    "glx": "import glfw; glfw.init(); glfw.make_context_current(glfw.create_window(9, 9, '', None, "
    "None)); glcuda.copy(array, b := moderngl.create_context().buffer(reserve=576)); "
    "assert any(b.read())",
    "release": "glcuda.HeadlessContext().release()",
    "show": "glcuda.show(array, 'child')._picture()",
    "other": "glcuda.show(array, 'other')._picture()",
    "close": "glcuda.show(array, 'other').close()",
}


@pytest.mark.parametrize(
    "steps",
    ["egl show", "show egl", "release show egl", "release show other close show egl"]
    + ["glx show", "show glx", "release show glx"] * (support.ON_GPU or support.GPU_REQUIRED),
)
def test_the_window_and_the_programs_own_context_both_share_memory(steps):
    """CUDA's interop takes only one of GLX and EGL in a process, so the viewer must not use it.

    Nor may the window's context stop the program from making its own current.
    """
    given = PROGRAM.rpartition("viewer =")[0]
    assert_no_complaint(run_python("-c", given + "\n".join(map(STEPS.get, steps.split()))))
