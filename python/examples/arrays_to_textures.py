"""A JAX array, and a CHW float tensor with its top row first, each into a texture in one call."""

import os

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import numpy as np
import torch

import glcuda

HEIGHT, WIDTH = 37, 53


def main() -> None:
    gl = glcuda.HeadlessContext().to_moderngl()
    texture = gl.texture((WIDTH, HEIGHT), 4)

    def texels() -> np.ndarray:
        return np.frombuffer(texture.read(), np.uint8).reshape(HEIGHT, WIDTH, 4)

    rgb = jax.random.bits(jax.random.key(0), (HEIGHT, WIDTH, 3), "uint8")
    glcuda.copy(rgb, texture)
    np.testing.assert_array_equal(texels()[..., :3], rgb)
    np.testing.assert_array_equal(texels()[..., 3], 255)

    levels = torch.randint(256, (3, HEIGHT, WIDTH), device="cuda")
    glcuda.copy(levels / 255, texture, axes="CHW", flip=True)
    np.testing.assert_array_equal(texels()[::-1, :, :3], levels.permute(1, 2, 0).cpu())
    print("The texture held the JAX array, and then the tensor.")


if __name__ == "__main__":
    main()
