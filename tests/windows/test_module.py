"""The Python package under Wine, on moderngl's default WGL context."""

import subprocess
import sys

import moderngl

import glcuda

PIXELS = bytes(range(24))


def doctor():
    done = subprocess.run([sys.executable, "-m", "glcuda"], capture_output=True, text=True)
    assert not done.stderr
    assert not any(word in done.stdout for word in ("Debian", "apt", "libegl", ".so"))
    return done


def test_without_a_driver_the_doctor_names_it():
    done = doctor()
    assert done.returncode == 1
    assert "nvcuda.dll is missing" in done.stdout


def test_the_doctor_finds_the_driver():
    done = doctor()
    assert done.returncode == 0
    assert "CUDA devices: none" not in done.stdout


def test_a_mapping_and_copies_carry_the_bytes():
    gl = moderngl.create_context(standalone=True)
    assert glcuda.diagnose().round_trip.startswith("passed with no copy for GL's memory")
    source, target = gl.buffer(PIXELS), gl.buffer(reserve=24)
    texture = gl.texture((2, 3), 4)
    with glcuda.RegisteredBuffer(source).map(dtype="uint8", shape=(3, 2, 4)) as view:
        glcuda.copy(view, texture, flip=True)
    assert texture.read() == PIXELS[16:] + PIXELS[8:16] + PIXELS[:8]
    with glcuda.RegisteredBuffer(target).map(dtype="uint8", shape=(3, 2, 4)) as view:
        glcuda.copy(texture, view, flip=True)
    assert target.read() == PIXELS
