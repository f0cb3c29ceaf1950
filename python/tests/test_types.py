"""What the type checkers make of the manual's recipes, and of slips."""

import re
import sys
from pathlib import Path

import pytest
from support import run_python

ROOT = Path(__file__).parents[2]

# The frameworks and the GL libraries are not ours to check, so they are of any type.
THEIRS = [
    "torch",
    "jax",
    "numpy",
    "pyglet",
    "app",
    "gloo",
    "pyrender",
    "mujoco",
    "gl",
    "texture",
    "vbo",
    "image",
    "points",
]
SLIPS = [
    "glcuda.copy(image, texture, flipp=True)",
    'glcuda.copy(image, texture, resize="bilinear")',
    'glcuda.copy(image, texture, vmin="0")',
    'glcuda.read(texture, srgb="linear")',
    "glcuda.read(texture).shap",
    'glcuda.Copy(image, texture, axis="CHW")',
    'glcuda.RegisteredBuffer(vbo, fallback="if_needed")',
    "glcuda.RegisteredBuffer(vbo).map().unmap(1, 2)",
    'glcuda.show(image).safe("a.png")',
    "glcuda.Viewr",
]


def recipes():
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        for block in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL):
            block = re.sub(r"^(import (?!glcuda[.])|from vispy).*", "", block, flags=re.MULTILINE)
            yield block.replace("torch.Tensor", "Any")


@pytest.mark.parametrize(
    "checker",
    [
        ["mypy", "--strict", "--allow-untyped-decorators", "--config-file="],
        ["pyright", "--pythonpath", sys.executable],
    ],
    ids=["mypy", "pyright"],
)
def test_every_recipe_passes_and_every_slip_fails(checker, tmp_path):
    head = ["from typing import Any", "import glcuda", *(f"{name}: Any = ..." for name in THEIRS)]
    for number, block in enumerate(recipes()):
        (tmp_path / f"recipe_{number}.py").write_text("\n".join([*head, block]))
    (tmp_path / "slips.py").write_text("\n".join([*head, *SLIPS]))
    output = run_python("-m", *checker, ".", status=1, cwd=tmp_path)
    errors = re.findall(r"(\w+)\.py:(\d+)(?::\d+ -|:) error", output)
    assert set(errors) == {("slips", str(len(head) + 1 + i)) for i in range(len(SLIPS))}, output
