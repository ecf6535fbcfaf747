"""Packages that are installed for one test: real dist-info folders on `sys.path`."""

import sys
from contextlib import contextmanager

import pytest


@contextmanager
def on_path(*folders):
    """What is imported from the folders is forgotten afterwards."""
    with pytest.MonkeyPatch.context() as patch:
        for folder in folders:
            patch.syspath_prepend(folder)
        try:
            yield
        finally:
            for name, module in list(sys.modules.items()):
                file = getattr(module, "__dict__", {}).get("__file__") or ""
                if file.startswith(tuple(map(str, folders))):
                    del sys.modules[name]


def write_metadata(site, package, points):
    folder = site / f"{package.replace('-', '_')}-1.0.dist-info"
    folder.mkdir(parents=True)
    (folder / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
    lines = (f"{name} = {module}\n" for name, module in points.items())
    (folder / "entry_points.txt").write_text("[textjury]\n" + "".join(lines))
