"""A true picture of a large matrix, and a copy inside a compiled step. Needs a GPU."""

import cmap
import torch
from timing import compare, mean_time

import glcuda
import glcuda.torch

gl = glcuda.HeadlessContext().to_moderngl()


def finish() -> None:
    gl.finish()
    torch.cuda.synchronize()


def picture() -> None:
    matrix = torch.rand(50257, 768, device="cuda") / 10
    matrix[torch.randperm(50257)[:100]] += 0.9
    table = torch.tensor(cmap.Colormap("viridis").lut(), dtype=torch.float32, device="cuda")
    ours, theirs = (gl.texture((512, 512), 4) for _ in range(2))

    def by_hand() -> None:
        pooled = torch.nn.functional.adaptive_max_pool2d(matrix[None], 512)[0]
        glcuda.copy(table[(pooled * 256).long().clamp(0, 255)], theirs)

    compare(
        "50,257 x 768 to 512 x 512",
        lambda job: mean_time(job, finish),
        lambda: glcuda.copy(matrix, ours, resize="peak", colormap="viridis"),
        pool_table_copy=by_hand,
    )
    assert ours.read() == theirs.read()


def compiled_step() -> None:
    layers = [part for _ in range(24) for part in (torch.nn.Linear(256, 256), torch.nn.Tanh())]
    model, batch = torch.nn.Sequential(*layers).cuda(), torch.randn(256, 256, device="cuda")
    ours, theirs = (gl.texture((256, 256), 1, dtype="f4") for _ in range(2))
    copier = glcuda.torch.Copier(ours)

    def step(values: torch.Tensor) -> torch.Tensor:
        copier.write(result := model(values))
        return result

    inside = torch.compile(step, mode="reduce-overhead", fullgraph=True)
    alone = torch.compile(model, mode="reduce-overhead", fullgraph=True)
    with torch.no_grad():
        compare(
            "A Copier under reduce-overhead",
            lambda job: mean_time(job, finish, 50),
            lambda: inside(batch),
            write_outside=lambda: glcuda.copy(alone(batch), theirs),
        )
    assert ours.read() == theirs.read()


if __name__ == "__main__":
    picture()
    compiled_step()
