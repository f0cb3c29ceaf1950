import ast
import enum
import re
from pathlib import Path

from support import run_python

import glcuda
from glcuda import _core


def test_it_imports_no_framework():
    script = "import sys, glcuda; print({'torch', 'cupy', 'numpy', 'moderngl'} & set(sys.modules))"
    assert run_python("-c", script) == "set()\n"


def test_the_report_prints():
    assert "passed with no copy" in run_python("-m", "glcuda")


def test_without_a_device_it_imports_and_explains(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert "CUDA_VISIBLE_DEVICES" in run_python("-m", "glcuda", status=1)


def test_the_stubs_name_what_the_module_has():
    stubs = ast.parse(Path(glcuda.__file__).with_name("_core.pyi").read_text()).body
    classes = {node.name: node for node in stubs if isinstance(node, ast.ClassDef)}

    def public(names):
        return {name for name in names if not name.startswith("_")}

    def members(node):
        own = {
            getattr(item, "name", None) or ast.unparse(item).split()[0].rstrip(":")
            for item in node.body
            if not isinstance(item, ast.Expr)
        }
        return own.union(*(members(classes[b.id]) for b in node.bases if ast.unparse(b) in classes))

    assert public(node.name for node in stubs if hasattr(node, "name")) == public(dir(_core))
    for name in public(classes) - {"Error"}:
        real = getattr(_core, name)
        has = real.__members__ if issubclass(real, enum.Enum) else dir(real)
        assert public(members(classes[name])) == public(has), name


def test_the_stubs_have_the_arguments_and_defaults_of_the_module():
    def arguments(function):
        given = function.args
        names = [a.arg for a in given.args if a.arg != "self"], [a.arg for a in given.kwonlyargs]
        return names, len(given.defaults), [default is None for default in given.kw_defaults]

    stubs = ast.parse(Path(glcuda.__file__).with_name("_core.pyi").read_text()).body
    owners = [(_core, stubs)] + [
        (getattr(_core, node.name.replace("_Exports", "View")), node.body)
        for node in stubs
        if isinstance(node, ast.ClassDef)
    ]
    compared = 0
    for owner, body in owners:
        for stub in body:
            if not isinstance(stub, ast.FunctionDef) or stub.name == "__exit__":
                continue
            for signature, *_ in getattr(getattr(owner, stub.name), "__nb_signature__", ()):
                real = ast.parse(re.sub(r"\\=?\d+", "0", signature.split(" -> ")[0]) + ": ...")
                assert arguments(stub) == arguments(real.body[0]), signature
                compared += 1
    assert compared > 60
