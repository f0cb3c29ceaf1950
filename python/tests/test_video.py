"""Each layout beside OpenCV's conversion, which is BT.601 with a limited range."""

import cv2
import numpy as np
import pytest
from support import DeviceArray, random_bytes, refused

import glcuda

HEIGHT, WIDTH = 6, 8
RGB = random_bytes(HEIGHT // 2, WIDTH // 2, 3).repeat(2, 0).repeat(2, 1)


def planar(frame, order):
    chroma = frame[HEIGHT:].reshape(2, HEIGHT // 2, WIDTH // 2)
    return frame[:HEIGHT], chroma[::order]


def interleaved(frame, order):
    return frame[:HEIGHT], frame[HEIGHT:].reshape(HEIGHT // 2, WIDTH // 2, 2)[..., ::order]


# For each: the shape of a whole frame, and its Y and UV as views of that.
LAYOUTS = {
    "I420": ((9, 8), lambda frame: planar(frame, 1)),
    "YV12": ((9, 8), lambda frame: planar(frame, -1)),
    "NV12": ((9, 8), lambda frame: interleaved(frame, 1)),
    "NV21": ((9, 8), lambda frame: interleaved(frame, -1)),
    "YUYV": ((6, 8, 2), lambda frame: (frame[..., 0], frame[..., 1])),
    "UYVY": ((6, 8, 2), lambda frame: (frame[..., 1], frame[..., 0])),
}


def video_in(memory, planes, **options):
    def on_device(view):
        address = memory.address + view.ctypes.data - memory.host.ctypes.data
        return glcuda.DeviceArray(address, view.shape, view.dtype, view.strides)

    return glcuda.Yuv(*map(on_device, planes(memory.host)), matrix="bt601", **options)


def texels(texture, dtype=np.uint8):
    return np.frombuffer(texture.read(), dtype).reshape(HEIGHT, WIDTH, 4)[..., :3]


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_layout_agrees_with_opencv_both_ways(gl, name):
    shape, planes = LAYOUTS[name]
    to_rgb = getattr(cv2, f"COLOR_YUV2RGB_{name}")
    frame, texture = DeviceArray(random_bytes(*shape).clip(16, 235)), gl.texture((WIDTH, HEIGHT), 4)
    glcuda.copy(video_in(frame, planes), texture)
    np.testing.assert_allclose(texels(texture), cv2.cvtColor(frame.host, to_rgb) / 1, atol=1)
    glcuda.copy(DeviceArray(RGB), texture)
    glcuda.copy(texture, video_in(frame, planes))
    np.testing.assert_allclose(cv2.cvtColor(frame.get(), to_rgb), RGB / 1, atol=2)


@pytest.mark.parametrize("alignment", ["high", "low"])
@pytest.mark.parametrize("bits", [10, 12, 16])
def test_every_bit_of_a_deep_444_frame_counts(gl, bits, alignment):
    samples = np.random.default_rng(bits).integers(0.4 * 2**bits, 0.6 * 2**bits, (3, HEIGHT, WIDTH))
    frame = DeviceArray(np.uint16(samples << (16 - bits) * (alignment == "high")))
    video = video_in(
        frame, lambda f: (f[0], f[1:]), bits=bits, alignment=alignment, full_range=True
    )
    texture = gl.texture((WIDTH, HEIGHT), 4, dtype="f4")
    glcuda.copy(video, texture)
    y, u, v = samples / (2**bits - 1)
    middle = 0.5 - 2 ** (bits - 1) / (2**bits - 1)
    expected = cv2.cvtColor(
        np.dstack([y, v + middle, u + middle]).astype("f4"), cv2.COLOR_YCrCb2RGB
    )
    np.testing.assert_allclose(texels(texture, np.float32), expected, atol=2e-4)
    before = frame.get()
    back = DeviceArray(np.zeros_like(before))
    glcuda.copy(
        texture,
        video_in(back, lambda f: (f[0], f[1:]), bits=bits, alignment=alignment, full_range=True),
    )
    np.testing.assert_array_equal(back.get(), before)


def test_planes_that_do_not_fit_are_refused(gl):
    y, uv = DeviceArray(random_bytes(6, 8)), DeviceArray(random_bytes(2, 4, 2))
    with refused("invalid_argument", "half"):
        glcuda.copy(glcuda.Yuv(y, uv), gl.texture((8, 6), 4))


def test_packed_video_as_one_array_is_told_how_to_name_its_planes(gl):
    with refused("invalid_argument", "UYVY"):
        glcuda.copy(glcuda.Yuv(DeviceArray(np.zeros((4, 6, 2), "u1"))), gl.texture((6, 4), 3))


def test_a_frame_in_host_memory_goes_both_ways(gl):
    frame, texture = random_bytes(6, 8), gl.texture((8, 4), 4)
    glcuda.copy(glcuda.Yuv(DeviceArray(frame)), texture)
    expected, on_device = texture.read(), DeviceArray(np.zeros_like(frame))
    texture.write(bytes(128))
    glcuda.copy(glcuda.Yuv(frame), texture)
    assert texture.read() == expected
    for target in (frame, on_device):
        glcuda.copy(texture, glcuda.Yuv(target))
    np.testing.assert_array_equal(frame, on_device.get())
