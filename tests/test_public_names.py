"""The compatibility promise, and the example package that relies on nothing else."""

import ast
import runpy
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from support.packages import on_path, write_metadata

import textjury
import textjury.testing

EXAMPLE = Path(__file__).parents[1] / "examples" / "textjury-editor"
PUBLIC = {
    "textjury": {
        "Agent", "Aggregator", "Alias", "Backend", "Calibration", "ChatReply", "ChatRequest",
        "Context", "Detector", "Document", "Ensemble", "Finding", "Ledger", "Member",
        "MemberError", "Needs", "Quote", "Reading", "Result", "Route", "Router", "Scorer",
        "Session", "SetupError", "Span", "Text", "TextjuryError",
        "build", "calibrate", "hookimpl", "load", "scorer",
    },
    "textjury.testing": {"ScriptedChat", "check_direction", "check_plugin"},
}  # fmt: skip


@pytest.mark.parametrize("module", [textjury, textjury.testing])
def test_the_public_names_are_these(module):
    assert set(module.__all__) == PUBLIC[module.__name__]
    assert all(hasattr(module, name) for name in module.__all__)


def test_testing_needs_no_test_framework_and_no_torch():
    script = (
        "import sys, textjury.testing; print({'pytest', 'torch', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_the_example_uses_public_names_only():
    used = set()
    for path in EXAMPLE.glob("[st]*/**/*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                used |= {(node.module, alias.name) for alias in node.names}
            elif isinstance(node, ast.Import):
                used |= {tuple(a.name.rsplit(".", 1)) for a in node.names if "." in a.name}
            elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
                used.add((node.value.id, node.attr))
    ours = {(module, name) for module, name in used if module.partition(".")[0] == "textjury"}
    assert len(ours) > 10
    assert {(module, name) for module, name in ours if name not in PUBLIC.get(module, ())} == set()


def test_the_example_passes_its_own_tests(tmp_path):
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]
    write_metadata(tmp_path, project["name"], project["entry-points"]["textjury"])
    with on_path(tmp_path, EXAMPLE / "src"):
        names = runpy.run_path(str(EXAMPLE / "tests" / "test_editor.py"))
        tests = [test for name, test in names.items() if name.startswith("test_")]
        assert tests
        for test in tests:
            test()
