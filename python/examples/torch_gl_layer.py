"""A GL render pass as a layer of a model, on a side stream, with no wait on the host."""

from collections.abc import Callable
from typing import Any, TypeAlias

import torch

import glcuda
import glcuda.torch

Tensor: TypeAlias = torch.Tensor
Render: TypeAlias = Callable[[Tensor], Tensor]
HEIGHT, WIDTH, STEPS = 48, 64, 10

COVER_SCREEN = """#version 330
void main() { gl_Position = vec4(ivec2(gl_VertexID & 1, gl_VertexID >> 1) * 4 - 1, 0, 1); }"""

# Mirrors and halves. That is its own adjoint, so one pass serves for forward and for backward.
MIRROR = """#version 330
uniform sampler2D image;
out vec4 colour;
void main() {
    ivec2 at = ivec2(gl_FragCoord.xy);
    colour = 0.5 * texelFetch(image, ivec2(textureSize(image, 0).x - 1 - at.x, at.y), 0);
}"""


class Mirror:
    def __init__(self) -> None:
        gl = glcuda.HeadlessContext().to_moderngl()
        self.source, self.target = (gl.texture((WIDTH, HEIGHT), 4, dtype="f4") for _ in range(2))
        gl.framebuffer(self.target).use()
        self.source.use()
        self.screen = gl.vertex_array(
            gl.program(vertex_shader=COVER_SCREEN, fragment_shader=MIRROR), []
        )

    def on_device(self, image: Tensor) -> Tensor:
        result = torch.empty_like(image)
        glcuda.copy(image, self.source)
        self.screen.render(vertices=3)
        glcuda.copy(self.target, result)
        return result

    def through_host(self, image: Tensor) -> Tensor:
        self.source.write(image.cpu().contiguous().numpy())
        self.screen.render(vertices=3)
        texels = torch.frombuffer(bytearray(self.target.read()), dtype=torch.float32)
        return texels.view_as(image).cuda()


class Rendered(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, image: Tensor, render: Render) -> Tensor:
        ctx.render = render
        return render(image.detach())

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return ctx.render(gradient), None


def train(render: Render, model: torch.nn.Module, batch: Tensor) -> Tensor:
    optimizer = torch.optim.SGD(model.parameters(), lr=1)
    losses = []
    for _ in range(STEPS):
        optimizer.zero_grad()
        loss = (Rendered.apply(model(batch), render) - batch.flip(1)).square().mean()
        glcuda.torch.backward(loss)  # On this thread, where GL is current.
        optimizer.step()
        losses.append(loss.detach())
    return torch.stack(losses)


def new_model() -> torch.nn.Module:
    torch.manual_seed(0)
    return torch.nn.Linear(4, 4, device="cuda")


def main() -> None:
    mirror = Mirror()
    batch = torch.randn(HEIGHT, WIDTH, 4, device="cuda")
    expected = train(mirror.through_host, new_model(), batch)

    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        train(mirror.on_device, new_model(), batch)  # The first use registers and allocates.
        model = new_model()
        torch.cuda._sleep(2_000_000_000)  # About a second, which a host wait would sit through.
        asleep = side.record_event()
        losses = train(mirror.on_device, model, batch)
        ran_ahead = not asleep.query()
    side.synchronize()

    print(f"Loss went from {losses[0]:.4f} to {losses[-1]:.4f}; the host ran ahead: {ran_ahead}.")
    torch.testing.assert_close(losses, expected)
    assert ran_ahead and losses[-1] < losses[0] / 2


if __name__ == "__main__":
    main()
