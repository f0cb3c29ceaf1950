"""Watches a network learn a picture, and saves the last frame as show.png."""

import torch
from torch.nn import GELU, Linear, Sequential

import glcuda

torch.manual_seed(0)
rows, columns = (torch.linspace(-n / 180, n / 180, n, device="cuda") for n in (180, 320))
points = torch.cartesian_prod(rows, columns).view(180, 320, 2)
target = (7 * points.norm(dim=2)).cos() * (points[..., 1] + 2 * points[..., 0].square()).tanh()
model = Sequential(Linear(2, 256), GELU(), Linear(256, 256), GELU(), Linear(256, 1)).cuda()
optimizer = torch.optim.Adam(model.parameters(), 5e-3)

for _ in range(600):
    image = model(4 * points)[..., 0]
    optimizer.zero_grad()
    (image - target).square().mean().backward()
    optimizer.step()
    viewer = glcuda.show(image, "What the network has learnt")

viewer.save("show.png")
