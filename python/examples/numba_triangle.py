"""Draws a triangle with moderngl, moves a vertex with a Numba kernel, and draws it again."""

from typing import Any

import numpy as np
from numba import cuda

import glcuda

SIZE = 256


def raise_apex(vertices: Any, height: float) -> None:
    vertices[2, 1] = height


def main() -> None:
    gl = glcuda.HeadlessContext().to_moderngl()
    screen = gl.simple_framebuffer((SIZE, SIZE))
    screen.use()
    program = gl.program(
        vertex_shader="#version 330\nin vec2 p; void main() { gl_Position = vec4(p, 0, 1); }",
        fragment_shader="#version 330\nout vec4 colour; void main() { colour = vec4(1); }",
    )
    buffer = gl.buffer(np.array([[-1, -1], [1, -1], [0, 0]], dtype=np.float32))
    triangle = gl.vertex_array(program, buffer, "p")

    def covered() -> float:
        screen.clear()
        triangle.render()
        return float(np.frombuffer(screen.read(components=1), np.uint8).mean() / 255)

    before = covered()
    stream = cuda.stream()
    vertices = glcuda.RegisteredBuffer(buffer, dtype="float32", shape=(-1, 2))
    with vertices.map(stream) as view:
        cuda.jit(raise_apex)[1, 1, stream](cuda.as_cuda_array(view, sync=False), 1.0)
    after = covered()

    print(f"The triangle covered {before:.3f} of the screen, and now covers {after:.3f}.")
    np.testing.assert_allclose([before, after], [0.25, 0.5], atol=0.005)


if __name__ == "__main__":
    main()
