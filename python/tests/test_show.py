"""What `show` draws, as `save` gives it. These need no display."""

import ctypes
import warnings

import cv2
import matplotlib.figure
import numpy as np
import pytest
import support
from pictures import (
    CAPTION,
    NAN,
    VIRIDIS,
    caption_of,
    colours,
    enlarged,
    eventually,
    middle_of,
    shows,
)
from PIL import Image
from support import DeviceArray, random_bytes, run_python

import glcuda

pytestmark = pytest.mark.filterwarnings("ignore:glcuda. there is no display")
MATRIX = np.random.default_rng(0).normal(size=(6, 10)).astype(np.float32)


@pytest.fixture
def saved(gl, tmp_path):
    viewers = set()

    def show_and_save(array, **options):
        viewers.add(viewer := glcuda.show(array, **options))
        viewer.save(tmp_path / "picture.png")
        return Image.open(tmp_path / "picture.png").copy()

    yield show_and_save
    for viewer in viewers:
        viewer.close()


@pytest.mark.parametrize("where", [DeviceArray, np.asarray])
@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f8"])
def test_each_type_is_shown_over_its_own_range(saved, where, dtype):
    kind = np.dtype(dtype).kind
    array = np.array({"b": MATRIX > 0, "u": MATRIX * 30 + 100}.get(kind, MATRIX * 30)).astype(dtype)
    assert shows(saved(where(array)), colours(array))


def test_a_given_range_nan_and_infinity(saved):
    array = MATRIX.copy()
    array[0, :3] = np.nan, np.inf, -np.inf
    assert shows(saved(DeviceArray(array)), colours(array))
    assert shows(saved(DeviceArray(array), vmin=0, vmax=0.5), colours(array, 0, 0.5))


def test_one_channel_has_a_colour_bar(saved):
    strip = np.asarray(saved(DeviceArray(MATRIX)))[-12]
    assert sum((strip == colour).all(1).any() for colour in VIRIDIS) >= 128


def test_colours_may_come_first_or_last_and_with_any_strides(saved):
    image = random_bytes(6, 10, 3)
    assert shows(saved(DeviceArray(image)), image)
    planes = DeviceArray(image.transpose(2, 0, 1))
    assert shows(saved(planes), image)
    backwards = glcuda.DeviceArray(planes.address + 9, (6, 10, 3), "uint8", (10, -1, 60))
    assert shows(saved(backwards), image[:, ::-1])


def test_a_batch_is_a_grid(saved):
    batch = np.arange(2 * 6 * 5, dtype=np.float32).reshape(2, 6, 5)
    left, right = colours(batch.reshape(12, 5)).reshape(2, 6, 5, 3)
    assert shows(saved(DeviceArray(batch)), np.hstack([left, np.full((6, 1, 3), 32), right]))


def test_a_video_frame_is_shown_in_colour(saved):
    frame = random_bytes(9, 8).clip(16, 235)
    expected = cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_NV12)
    assert shows(saved(glcuda.Yuv(DeviceArray(frame), matrix="bt601")), expected)


def test_a_batch_of_deep_video_frames_is_a_grid(saved):
    frames = random_bytes(2, 9, 8).clip(16, 235)
    left, right = (cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_NV12) for frame in frames)
    video = glcuda.Yuv(DeviceArray(frames.astype("u2") << 8), matrix="bt601")
    expected = np.hstack([left, np.full((6, 1, 3), 32), right])
    assert shows(saved(video, vmin=0, vmax=1), expected)


def test_a_small_array_makes_the_window_give_back_a_large_ones_memory(saved, gl):
    def free():
        sizes = ctypes.c_size_t(), ctypes.c_size_t()
        support.call("cuMemGetInfo_v2", *map(ctypes.byref, sizes))
        return sizes[0].value >> 20

    large = DeviceArray(np.zeros((4200, 4096), np.complex64))  # 131 MiB.
    saved(DeviceArray(MATRIX))
    before = free()
    for _ in range(3):
        saved(large)
    assert 131 <= before - free() <= 2.2 * 131 + 40
    assert shows(saved(DeviceArray(MATRIX)), colours(MATRIX))
    eventually(lambda: before - free() <= 40)


def test_shrinking_hides_no_outlier_of_an_array_beyond_the_largest_texture(saved):
    array = np.zeros((40_001, 40), np.float32)
    array[123, 7], array[20_000, 20], array[-1, -1] = 1, -1, np.nan
    picture = np.asarray(saved(DeviceArray(array)))[:-CAPTION]
    for colour in (VIRIDIS[0], VIRIDIS[-1], NAN):
        assert (picture == colour).all(2).any()


@pytest.mark.parametrize("dtype", ["u1", "i8", "f4"])
@pytest.mark.parametrize("colour", [(255, 255, 255), (0, 0, 0), (139, 69, 19)])
def test_a_colour_image_has_its_own_colours(saved, colour, dtype):
    image = np.full((6, 10, 3), colour)
    assert shows(saved((image / (255 if dtype == "f4" else 1)).astype(dtype)), image, 1)


def test_a_few_outliers_do_not_change_the_other_colours(saved):
    image = np.random.default_rng(1).random((12, 20, 3), "f4")
    image[0, 0] = 50
    assert shows(saved(image), image.clip(0, 1) * 255, 1)
    assert shows(saved(image - 0.5), colours(image - 0.5), 1)  # These are numbers, and no colours.


@pytest.mark.parametrize("dtype", ["?", "f4"])
def test_an_empty_mask_differs_from_a_full_one(saved, dtype):
    for value, colour in ((0, VIRIDIS[0]), (1, VIRIDIS[-1])):
        assert shows(saved(np.full((6, 10), value, dtype)), np.full((6, 10, 3), colour))


@pytest.mark.parametrize("kind", ["bytes", "floats", "mask"])
def test_images_and_masks_look_as_imshow_shows_them(saved, kind):
    image = random_bytes(6, 10, 3) // 2 + 20
    array = {"bytes": image, "floats": image / 255, "mask": image[..., 0] > 80}[kind]
    theirs = matplotlib.figure.Figure().subplots().imshow(array)
    assert shows(saved(array), theirs.to_rgba(theirs.get_array(), bytes=True)[..., :3], 1)


def test_a_shrunk_mask_looks_as_dense_as_it_is_and_a_shrunk_sky_keeps_its_mean(saved):
    noise = np.random.default_rng(2).random((1500, 1500))
    for density in (0.05, 0.45, 0.55, 0.95):
        shown = middle_of(saved(noise < density))[::50]
        entries = abs(shown[:, None] - VIRIDIS).sum(2).argmin(1)
        assert entries.mean() / 255 == pytest.approx(density, abs=0.03)
    sky = np.repeat(np.uint8(noise < 0.04)[..., None] * 250, 3, 2)
    assert middle_of(saved(sky)).mean() == pytest.approx(10, abs=1)


def grid_of(planes, columns):
    """With one range for all, and gaps of one element."""
    height, width = planes.shape[-2:]
    tiles = colours(planes.reshape(-1, width)).reshape(-1, columns, height, width, 3)
    padded = np.pad(tiles, [(0, 0), (0, 0), (0, 1), (0, 1), (0, 0)], constant_values=32)
    return np.vstack([np.hstack(row) for row in padded])[:-1, :-1]


def test_heads_weights_and_flow_show_every_plane(saved):
    heads, weights, flow = map(
        np.random.default_rng(3).random, [(4, 8, 8), (5, 6, 3, 3), (6, 5, 2)]
    )
    heads[3, 0, 0] = np.nan
    assert shows(saved(heads), grid_of(heads, 2))
    assert "1 NaN" in caption_of(glcuda.show(heads)).summary
    assert shows(saved(weights), grid_of(weights, 6))
    assert shows(saved(flow), grid_of(flow.transpose(2, 0, 1), 2))


def test_each_slice_has_its_own_range_and_can_be_chosen(saved):
    volume = np.stack([MATRIX, MATRIX[::-1] / 1000], 1)
    assert shows(saved(volume, axes="hdw", cmap="viridis"), colours(MATRIX))
    glcuda.show(volume, axes="HDW").select(1)
    assert shows(saved(volume, axes="HDW"), colours(MATRIX[::-1]))


@pytest.mark.parametrize("where", [DeviceArray, np.asarray])
def test_arrays_of_any_types_and_shapes_are_shown_side_by_side(saved, where):
    image, target = random_bytes(5, 7, 3), np.float64(MATRIX)
    picture = np.asarray(saved({"prediction": where(image), "target": target}))
    left, right = (Image.fromarray(half) for half in np.split(picture, 2, 1))
    for half, expected in ((left, image), (right, colours(MATRIX))):
        found, wanted = np.asarray(half)[:-CAPTION], enlarged(expected, half.size)
        assert abs(found - wanted)[20:].max() <= 3
        assert (found[:20] == 255).all(2).any()  # Its label.


def test_a_texture_is_shown_the_way_up_that_gl_draws_it(gl, saved):
    image = random_bytes(6, 10, 3)
    assert shows(saved(gl.texture((10, 6), 3, image)), image[::-1])


def test_the_name_gives_the_format(gl, tmp_path):
    viewer = glcuda.show(MATRIX)
    for name, kind in (("a.jpg", "JPEG"), ("b", "PNG")):
        viewer.save(tmp_path / name)
        assert Image.open(tmp_path / name).format == kind
    viewer.close()


def test_the_array_is_shown_as_it_was_at_the_last_call(saved, tmp_path):
    array = DeviceArray(MATRIX)
    saved(array)
    for size in range(1, 40):
        glcuda.show(DeviceArray(np.zeros((size, 50 - size), np.float32)))
    support.stall(0)
    viewer = glcuda.show(array)
    support.fill(array.address, MATRIX.nbytes, 0, 0)
    viewer.save(tmp_path / "last.png")
    assert shows(Image.open(tmp_path / "last.png"), colours(MATRIX))


def test_the_callers_gl_context_stays_current(gl, saved):
    current = ctypes.CDLL("libEGL.so.1").eglGetCurrentContext
    before = current()
    saved(DeviceArray(MATRIX))
    assert current() == before != 0 and support.moderngl.get_context() is gl


@pytest.mark.parametrize(
    ("array", "options", "message"),
    [
        (np.zeros((3, 8, 3)), {}, "Give axes"),
        (np.zeros((5, 8, 9)), {"axes": "CHW"}, "at most 4 channels"),
        (np.zeros((8, 9)), {"axes": "HWC"}, "do not name the shape"),
        (np.zeros((8, 9)), {"vmin": np.nan}, "finite"),
        ("text", {}, "no array of numbers"),
        (np.broadcast_to(np.float32(0), (10**5, 10**5)), {}, "under 2"),
        ([MATRIX] * 65, {}, "1 to 64"),
    ],
)
def test_bad_input_is_named(array, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        glcuda.show(array, "bad", **options)


def test_with_no_display_it_says_so_once_and_saves(monkeypatch, tmp_path):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    script = f"""
import glcuda
for _ in range(3):
    viewer = glcuda.show({MATRIX.tolist()})
viewer.wait()
viewer.save({str(tmp_path / "saved.png")!r})
"""
    assert run_python("-c", script).count("there is no display") == 1
    assert shows(Image.open(tmp_path / "saved.png"), colours(MATRIX))


def test_with_no_display_a_notebook_shows_the_last_picture_inline(monkeypatch, tmp_path):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    script = f"""
import base64, pathlib
from IPython.core.interactiveshell import InteractiveShell
shell, outputs = InteractiveShell.instance(), []
shell.display_pub.publish = lambda data, update=False, **_: outputs.append((data, update))
shell.run_cell("import glcuda; glcuda.show([[0] * 10] * 6); glcuda.show({MATRIX.tolist()})")
print([update for _, update in outputs])
png = base64.b64decode(outputs[-1][0]["image/png"])
pathlib.Path({str(tmp_path / "inline.png")!r}).write_bytes(png)
"""
    assert run_python("-c", script).endswith("[False, True]\n")
    assert shows(Image.open(tmp_path / "inline.png"), colours(MATRIX))


@support.needs_frameworks
def test_the_arrays_of_each_framework_are_shown(saved):
    import cupy
    import jax
    import torch
    import warp
    from numba import cuda

    for array in (
        torch.tensor(MATRIX.T.copy(), device="cuda", requires_grad=True).T,
        cupy.asarray(MATRIX[::-1])[::-1],
        jax.numpy.asarray(MATRIX),
        cuda.to_device(MATRIX),
        warp.array(MATRIX, device="cuda"),
    ):
        saved(np.eye(6, 10))
        assert shows(saved(array), colours(MATRIX)), type(array)
    for dtype in (torch.bfloat16, torch.float8_e4m3fn):
        narrow = torch.tensor(MATRIX, device="cuda").to(dtype)
        assert shows(saved(narrow), colours(narrow.float().cpu())), dtype


@support.needs_frameworks
def test_a_tensor_like_the_last_is_shown_by_its_own_values_and_options(saved):
    import torch

    square = MATRIX[:, :6]
    tensor = torch.tensor(square, device="cuda")
    for array, expected in (
        (tensor, square),
        (tensor.flip(0), square[::-1]),
        (tensor.T, square.T),
        (tensor, square),
        (torch._neg_view(tensor), -square),
        (tensor, square),
        (tensor.view(torch.int32), square.view("i4")),
    ):
        assert shows(saved(array), colours(expected))
    saved(tensor)
    assert shows(saved(tensor, vmin=0, vmax=1), colours(square, 0, 1))
    assert shows(saved(tensor, axes="WH"), colours(square.T))
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        support.stall(stream.cuda_stream)
        glcuda.show(tensor.flip(1), axes="WH")
    assert shows(saved(tensor, axes="WH"), colours(square.T))  # The later call wins.


@support.needs_frameworks
def test_a_capture_is_left_alone(saved):
    import torch

    counter, graph = torch.zeros(2, 2, device="cuda"), torch.cuda.CUDAGraph()
    glcuda.show(counter)
    with torch.cuda.graph(graph), warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always")
        glcuda.show(counter.add_(1))
    graph.replay()
    assert counter.tolist() == [[1, 1], [1, 1]] and "captured" in str(heard[0].message)
    assert shows(saved(torch.tensor(MATRIX, device="cuda")), colours(MATRIX))


@support.needs_frameworks
def test_tensors_under_vmap_grad_and_compile_are_shown(saved, recwarn):
    import torch

    def shown(x):
        glcuda.show(x)
        return x.sum()

    for run in (torch.vmap(shown), torch.func.grad(shown), torch.compile(shown, backend="eager")):
        viewer = glcuda.show(np.eye(6, 10))
        run(torch.tensor(MATRIX, device="cuda"))
        assert shows(viewer._picture(), colours(MATRIX))
        viewer.close()
    assert not [warning for warning in recwarn if "dynamo" in str(warning.message).lower()]
