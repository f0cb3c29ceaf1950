"""What `glcuda.show` costs, and how it compares. Needs a GPU and a display.

Name any of the functions in `PARTS`. The last two are other ways to show the same 4K tensor.
"""

import functools
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
from timing import Job, compare, mean_time

import glcuda


def training() -> None:
    weights = torch.randn(4096, 4096, device="cuda", dtype=torch.bfloat16)
    image = torch.rand(1080, 1920, 3, device="cuda")
    mean_time(lambda: weights @ weights)
    products = round(0.01 / mean_time(lambda: weights @ weights, runs=100))

    def step() -> Any:
        for _ in range(products):
            weights @ weights
        return image.mul_(-1)

    viewer = glcuda.show(image, "training")
    while viewer._pane is None or viewer._pane.pictures == 0:
        time.sleep(0.01)
    compare(
        "A training step that shows a 1080p image",
        functools.partial(mean_time, runs=25),
        lambda: glcuda.show(step(), "training"),
        5,
        alone=step,
    )
    print(f"  It drew {viewer._pane.pictures} pictures of 150 steps.")
    viewer.close()


def report_4k(name: str, call: Callable[[Any], object], pictures: Callable[[], int]) -> None:
    """The caller offers a new tensor every 2 ms, or as often as the viewer lets it."""
    tensor = torch.rand(2160, 3840, 4, device="cuda")
    while pictures() < 3:
        call(tensor)
        time.sleep(0.01)
    times, before, start = [], pictures(), time.perf_counter()
    while (begun := time.perf_counter()) < start + 1.5:
        call(tensor)
        times.append(time.perf_counter() - begun)
        time.sleep(max(0.002 - times[-1], 0))
    rate = (pictures() - before) / (time.perf_counter() - start)
    mean, median = 1e6 * statistics.mean(times), 1e6 * statistics.median(times)
    print(f"4K, {name}: {rate:.0f} frames a second, {mean:.0f} us a call (median {median:.0f})")


def in_callers_thread(name: str, draw: Callable[[Any], object]) -> None:
    drawn: list[object] = []
    report_4k(name, lambda tensor: drawn.append(draw(tensor)), drawn.__len__)


def show_4k() -> None:
    viewer = glcuda.show(torch.zeros(2160, 3840, device="cuda"), "4K")
    report_4k(
        "glcuda",
        lambda tensor: glcuda.show(tensor, "4K"),
        lambda: viewer._pane.pictures if viewer._pane else 0,
    )
    viewer.close()


def redrawing() -> None:
    viewer = glcuda.show(torch.randn(50257, 768, device="cuda"), "matrix")
    viewer._picture()
    start = time.perf_counter()
    for _ in range(100):
        viewer._picture()
    print(
        f"Drawing a 50,257 x 768 matrix again: {100 / (time.perf_counter() - start):.0f} a second"
    )
    viewer.close()


def memory() -> None:
    """Of the whole device, and so of both processes."""
    large = torch.rand(8192, 16384, device="cuda")
    free = torch.cuda.mem_get_info()[0]

    def used_after(array: Any, calls: int) -> int:
        for _ in range(calls):
            viewer = glcuda.show(array, "memory")
            time.sleep(0.005)
        viewer._picture()
        return int(free - torch.cuda.mem_get_info()[0]) >> 20

    used = [used_after(array, 300) for array in (large, large[:64, :64])]
    print(f"Device memory: {used[0]} MiB for an array of 512 MiB, then {used[1]} for a small one")
    glcuda.show(large[:1], "memory").close()


def first_call() -> None:
    """This must be the first part."""
    image = torch.rand(512, 512, device="cuda")
    torch.cuda.synchronize()
    start = time.perf_counter()
    viewer = glcuda.show(image, "first")
    print(f"The first call returns in {time.perf_counter() - start:.2f} s")
    viewer._picture()
    viewer.close()


def host_upload() -> None:
    import glfw
    import moderngl

    glfw.init()
    glfw.make_context_current(window := glfw.create_window(960, 540, "host", None, None))
    gl = moderngl.create_context()
    texture = gl.texture((3840, 2160), 4, dtype="f4")
    source = gl.framebuffer(texture)

    def draw(tensor: Any) -> None:
        texture.write(tensor.cpu().numpy())
        gl.copy_framebuffer(gl.screen, source)
        glfw.swap_buffers(window)

    in_callers_thread(".cpu() and an upload", draw)
    glfw.terminate()


def pyviewer() -> None:
    from pyviewer.tensor_viewer import TensorViewer

    viewer, shown = TensorViewer(), []
    viewer.wait_for_startup()
    draw = viewer.pan_handler.draw_tensor

    def count(gl_viewer: Any, tensor: Any, *rest: Any, **options: Any) -> None:
        shown.append(draw(gl_viewer, tensor, *rest, **options))

    def call(tensor: Any) -> None:
        axes = {"y_dim": 0, "x_dim": 1, "channel_dim": 2, "channels": (0, 1, 2)}
        viewer.draw(tensor, **axes)

    viewer.pan_handler.draw_tensor = count
    report_4k("pyviewer", call, shown.__len__)
    viewer.close()


PARTS: list[Job] = [first_call, training, show_4k, redrawing, memory, host_upload, pyviewer]

if __name__ == "__main__":
    for name in sys.argv[1:] or [part.__name__ for part in PARTS[:6]]:
        {part.__name__: part for part in PARTS}[name]()
