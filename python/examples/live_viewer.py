"""A window that shows an ordinary tensor, live, while a network learns it."""

import time

import glfw
import torch
from torch.nn import GELU, Linear, Sequential

import glcuda

glfw.init()
window = glfw.create_window(512, 512, "glcuda", None, None)
glfw.make_context_current(window)
glfw.swap_interval(0)
screen = glcuda.GLFramebuffer(0)

points = torch.cartesian_prod(*2 * [torch.linspace(-1, 1, 512, device="cuda")]).view(512, 512, 2)
target = torch.cat([points, (6 * points.norm(dim=2, keepdim=True)).cos()], 2)
model = Sequential(Linear(2, 256), GELU(), Linear(256, 256), GELU(), Linear(256, 3)).cuda()
optimizer = torch.optim.Adam(model.parameters(), 3e-3)


def train(steps: int, show: bool) -> float:
    start = shown = time.perf_counter()
    for _ in range(steps):
        image = model(points)
        optimizer.zero_grad()
        (image - target).square().mean().backward()
        optimizer.step()
        if show and time.perf_counter() > shown + 1 / 30:
            glfw.swap_buffers(window)  # The previous image, so that it waits for no training step.
            glfw.poll_events()
            glcuda.copy(latest := image, screen, vmin=-1, vmax=1)
            shown = time.perf_counter()
    if show:
        found = glcuda.read(screen, dtype="float32", channels=3, vmin=-1, vmax=1)
        assert (torch.from_dlpack(found) - latest.clamp(-1, 1)).abs().max() < 1 / 254
    torch.cuda.synchronize()
    return time.perf_counter() - start


train(200, True)  # Warms up.
print(f"With the window, training took {train(1500, True) / train(1500, False):.3f}x as long.")
