"""The commands, run in this process with the toy plugins installed."""

import gc
import io
import sys
from typing import NamedTuple

import pytest
from support.toys import Hooks

from textjury import api
from textjury.cli import main


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


def run(capsys, *argv, stdin=b""):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(api, "PROVIDERS", (*api.PROVIDERS, Hooks()))
        patch.setattr(sys, "argv", [str(argument) for argument in argv])
        patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        with pytest.raises(SystemExit) as stop:
            getattr(main, argv[0])()
    gc.unfreeze()
    return Outcome(stop.value.code or 0, *capsys.readouterr())
