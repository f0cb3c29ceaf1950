"""Shrinking, colour maps and mipmaps."""

import cmap
import numpy as np
import pytest
from support import DeviceArray, needs_frameworks, on_host, random_bytes

import glcuda


def shrunk(gl, matrix, size, **options):
    texture = gl.texture(size, 1, dtype="f4")
    glcuda.copy(DeviceArray(matrix), texture, **options)
    return np.frombuffer(texture.read(), np.float32).reshape(size[::-1])


def test_area_takes_the_mean_and_peak_the_greatest_magnitude(gl):
    matrix = np.random.default_rng(0).normal(size=(12, 10)).astype(np.float32)
    cells = matrix.reshape(3, 4, 2, 5).transpose(0, 2, 1, 3).reshape(3, 2, 20)
    np.testing.assert_allclose(shrunk(gl, matrix, (2, 3), resize="area"), cells.mean(2), atol=1e-6)
    peaks = np.take_along_axis(cells, abs(cells).argmax(2)[..., None], 2)[..., 0]
    np.testing.assert_array_equal(shrunk(gl, matrix, (2, 3), resize="peak"), peaks)
    matrix[5, 7] = peaks[1, 1] = np.nan
    np.testing.assert_array_equal(shrunk(gl, matrix, (2, 3), resize="peak"), peaks)


def test_a_colour_map_is_a_name_or_a_table_and_nan_has_its_own_colour(gl):
    values, texture = DeviceArray(np.float32([[-1, 0.01, 1, np.nan]])), gl.texture((4, 1), 3)
    glcuda.copy(values, texture, vmin=-1, vmax=1, colormap="viridis")
    expected = [*cmap.Colormap("viridis")([0, 0.505, 1])[:, :3] * 255, (255, 0, 255)]
    np.testing.assert_allclose(
        np.frombuffer(texture.read(), "u1").reshape(4, 3), expected, atol=0.51
    )
    glcuda.copy(values, texture, colormap=[(1, 0, 0), (0, 0, 1)], nan_color=(0, 1, 0))
    assert texture.read().hex(" ", 3) == "ff0000 ff0000 0000ff 00ff00"
    with pytest.raises(ValueError, match="no colour map 'viridian'"):
        glcuda.copy(values, texture, colormap="viridian")


def test_mipmaps_rebuilds_the_smaller_levels(gl):
    texture = gl.texture((4, 4), 1, bytes(16))
    texture.build_mipmaps()
    glcuda.copy(DeviceArray(np.full((4, 4), 9, np.uint8)), texture, mipmaps=False)
    assert texture.read(level=2) == bytes([0])
    glcuda.copy(DeviceArray(np.full((4, 4), 9, np.uint8)), texture, mipmaps=True)
    assert texture.read(level=2) == bytes([9])


def test_a_result_of_read_has_a_shape_and_a_type(gl):
    image = random_bytes(5, 7, 4)
    found = glcuda.read(gl.texture((7, 5), 4, image.tobytes()), dtype="float32", axes="CHW")
    assert (found.shape, found.dtype) == ((4, 5, 7), "float32")
    np.testing.assert_allclose(on_host(found), image.transpose(2, 0, 1) / 255, atol=1e-7)


@needs_frameworks
def test_peak_shows_every_hot_row_that_pytorchs_pool_shows(gl):
    import torch

    matrix, texture = torch.rand(50257, 768, device="cuda"), gl.texture((512, 512), 1, dtype="f4")
    matrix[torch.randperm(50257)[:100]] += 10
    glcuda.copy(matrix, texture, resize="peak")
    pooled = torch.nn.functional.adaptive_max_pool2d(matrix[None], 512)[0]
    assert torch.equal(torch.from_dlpack(glcuda.read(texture)), pooled)
