import os
from pathlib import Path

import pytest

import textjury

SHARED = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """No test sees the user's settings, keys, `.env` or cache."""
    for name in list(os.environ):
        if name.startswith("TEXTJURY_") or name.endswith(("_API_KEY", "_BASE_URL")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("TEXTJURY_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def data():
    if not SHARED.is_dir():
        pytest.skip("the public data is not in ../shared/data")
    return SHARED


@pytest.fixture(scope="session")
def real_session():
    """Share it (`load(..., session=real_session)`) so that each real model loads once."""
    return textjury.load("likelihood", dtype="float32", device="cpu", cache=False).session
