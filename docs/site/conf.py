"""Sphinx's settings. `./dev docs` builds the manual and the reference as one site."""

import re
import subprocess
import xml.etree.ElementTree as ET
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[2]
XML = ROOT / "build/docs/xml"

project = html_title = "glcuda"
extensions = ["breathe", "myst_parser", "sphinx.ext.autodoc"]
root_doc = "docs/site/index"
include_patterns = ["*.md", "docs/**"]
exclude_patterns = ["build", ".*"]  # Sphinx follows links, and Wine keeps one to the root there.
html_theme = "furo"
html_show_copyright = False
myst_heading_anchors = 3
breathe_projects = {"glcuda": str(XML)}
breathe_default_project = "glcuda"
autodoc_member_order = "bysource"
autodoc_mock_imports = ["cupy", "mujoco", "pyglet", "pyrender", "torch"]
default_role = "code"


def undocumented_names() -> Iterator[str]:
    """A name needs a comment on one of its overloads. Its type's comment covers a plain field."""

    def has_text(node: ET.Element) -> bool:
        parts = (node.find(f"{length}description") for length in ("brief", "detailed"))
        return any(part is not None and "".join(part.itertext()).strip() for part in parts)

    for path in sorted(XML.glob("*glcuda*.xml")):
        scope = ET.parse(path).getroot()[0]
        name = scope.findtext("compoundname", "")
        if "detail" in name or scope.get("prot") == "private" or scope.get("kind") == "dir":
            continue
        is_namespace = scope.get("kind") == "namespace"
        if not is_namespace and not has_text(scope):
            yield name
        members = [
            member
            for member in scope.iterfind(".//memberdef[@prot='public']")
            if is_namespace or member.get("kind") == "function"
        ]
        own = name.rpartition("::")[2].partition("<")[0]
        known = {
            own,
            f"~{own}",
            *(member.findtext("name") for member in members if has_text(member)),
        }
        for missing in sorted({member.findtext("name", "") for member in members} - known):
            if not missing.startswith("operator"):
                yield f"{name}::{missing}"


def options_as_list(*arguments: Any) -> None:
    """A docstring gives each option as "name: text", and indents the lines that go on from it."""
    lines = arguments[-1]
    lines[:] = [
        re.sub(r"^([a-z_, ]+): ", r"- **\1**: ", line).replace("    ", "  ", 1) for line in lines
    ]


def setup(site: Any) -> None:
    site.connect("autodoc-process-docstring", options_as_list)


subprocess.run(["doxygen", "docs/site/Doxyfile"], cwd=ROOT, check=True)
if undocumented := list(undocumented_names()):
    raise RuntimeError("These public names have no comment:\n" + "\n".join(undocumented))

# Doxygen reads `detail` only for the members that public classes inherit from it.
public = ET.parse(XML / "namespaceglcuda.xml")
for inner in public.findall(".//innernamespace"):
    public.getroot()[0].remove(inner)
public.write(XML / "namespaceglcuda.xml")
