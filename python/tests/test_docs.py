"""Runs the manual's Python blocks, with what they take for granted."""

import re
from pathlib import Path

import pytest
from support import needs_frameworks, run_python

import glcuda

ROOT = Path(__file__).parents[2]
LIBRARIES = ROOT / "docs/libraries.md"


def blocks_of(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)


BLOCKS = [
    compile(block.replace("viewer.wait()", "viewer.wait(0)"), page.name, "exec")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if page != LIBRARIES
    for block in blocks_of(page)
]


@needs_frameworks
@pytest.mark.parametrize("block", BLOCKS, ids=lambda block: block.co_filename)
def test_block_runs_with_no_complaint(gl, capfd, block):
    import torch

    given = {"gl": gl, "vbo": gl.buffer(reserve=64), "texture": gl.texture((64, 48), 4)}
    exec(block, {"glcuda": glcuda, "torch": torch, **given})
    if block.co_filename == "README.md":
        glcuda.show([[0]]).close()
    assert "glcuda:" not in capfd.readouterr().err


@pytest.mark.parametrize("block", blocks_of(LIBRARIES), ids=lambda block: block.split()[1])
def test_recipe_for_another_library_runs_with_no_complaint(block):
    given = """
import numpy, glcuda, support
support.start_cuda()
image = support.DeviceArray(support.random_bytes(48, 64, 4))
points = support.DeviceArray(numpy.ones((1000, 3), "f4"))
"""
    assert "glcuda:" not in run_python("-c", given + block)
