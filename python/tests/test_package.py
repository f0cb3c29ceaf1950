import importlib.metadata
import inspect

from support import run_python

import glcuda


def test_it_imports_no_framework():
    script = "import sys, glcuda; print({'torch', 'cupy', 'numpy', 'moderngl'} & set(sys.modules))"
    assert run_python("-c", script) == "set()\n"


def test_the_report_prints():
    assert "passed with no copy" in run_python("-m", "glcuda")


def test_without_a_device_it_imports_and_explains(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert "CUDA_VISIBLE_DEVICES" in run_python("-m", "glcuda", status=1)


def test_the_version_is_the_packages():
    assert glcuda.__version__ == importlib.metadata.version("glcuda")


def test_every_public_name_has_its_text_in_help():
    def has_text(thing):  # The extension's functions begin with their signature.
        lines = (thing.__doc__ or "").splitlines()
        return any(line and "->" not in line and not line.endswith(")") for line in lines)

    things = {name: getattr(glcuda, name) for name in [*glcuda.__all__, "Viewer"]}
    for name, kind in list(things.items()):
        if inspect.isclass(kind) and not hasattr(kind, "__members__") and name != "Diagnosis":
            members = {
                n: m for n, m in vars(kind).items() if callable(m) or isinstance(m, property)
            }
            things |= {f"{name}.{n}": m for n, m in members.items() if not n.startswith("_")}
    assert len(things) > 80
    assert [name for name, thing in things.items() if not has_text(thing)] == []
