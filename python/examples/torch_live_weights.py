"""Trains a layer with 1 GiB of weights and draws them after every step, with no copy."""

import numpy as np
import torch

import glcuda
import glcuda.torch

FEATURES, SIZE = 16384, 256
STRIDE = FEATURES // SIZE

COVER_SCREEN = """#version 430
void main() { gl_Position = vec4(ivec2(gl_VertexID & 1, gl_VertexID >> 1) * 4 - 1, 0, 1); }"""

SHOW_WEIGHTS = f"""#version 430
layout(std430, binding = 0) buffer Weights {{ float weights[]; }};
out float shade;
void main() {{
    ivec2 at = ivec2(gl_FragCoord.xy) * {STRIDE};
    shade = weights[at.y * {FEATURES} + at.x];
}}"""


def main() -> None:
    pool = glcuda.torch.memory_pool()
    with torch.cuda.use_mem_pool(pool):
        model = torch.nn.Linear(FEATURES, FEATURES, device="cuda")
    optimizer = torch.optim.SGD(model.parameters(), lr=1)
    batch = torch.randn(8, FEATURES, device="cuda")

    def train() -> float:
        optimizer.zero_grad()
        loss = model(batch).square().mean()
        loss.backward()
        optimizer.step()
        return float(loss.detach())

    losses = [train()]

    # GL starts only now, and finds the weights where they are.
    gl = glcuda.HeadlessContext().to_moderngl()
    picture = gl.texture((SIZE, SIZE), 1, dtype="f4")
    gl.framebuffer(picture).use()
    screen = gl.vertex_array(
        gl.program(vertex_shader=COVER_SCREEN, fragment_shader=SHOW_WEIGHTS), []
    )
    free_before = torch.cuda.mem_get_info()[0]
    weights = glcuda.SharedBuffer.adopt(model.weight)
    gl.external_buffer(weights.gl_handle(), model.weight.nbytes).bind_to_storage_buffer(0)

    for _ in range(5):
        with weights.map():
            losses.append(train())
        screen.render(vertices=3)
        drawn = np.frombuffer(picture.read(), np.float32).reshape(SIZE, SIZE)
        np.testing.assert_array_equal(drawn, model.weight.detach()[::STRIDE, ::STRIDE].cpu())

    grown = free_before - torch.cuda.mem_get_info()[0]
    print(f"Loss went from {losses[0]:.4f} to {losses[-1]:.4f}.")
    print(f"Drawing {model.weight.nbytes >> 20} MiB of weights took {grown >> 20} MiB more.")
    assert losses[-1] < losses[0] and grown < model.weight.nbytes // 10


if __name__ == "__main__":
    main()
