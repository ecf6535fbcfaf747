"""A toy scorer that keeps a log and can be made to stall, and the command in its own process."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from support.samples import STORY

from textjury import Finding, MemberError, Scorer, SetupError, hookimpl

REGISTRY = '[ensembles.logged]\nmembers.only.use = "logged"\n'
LOGGED = ["--registry", "logged.toml", "-e", "logged"]


class Logged(Scorer):
    """Flags multiples of ten. A file such as `stall-7` says what to do at text 7."""

    use = "logged"

    async def examine(self, text, context):
        number = int(text.value.split()[0])
        while Path(f"stall-{number}").exists():
            await asyncio.sleep(0.02)
        if Path(f"die-{number}").exists():
            Path(f"die-{number}").unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        if Path(f"refuse-{number}").exists():
            raise SetupError("the key was refused")
        with Path("log").open("a") as log:
            log.write(f"{number} {os.getpid()}\n")
        if Path(f"fail-{number}").exists():
            raise MemberError("the provider is down")
        return Finding(score=number / 3, label="human" if number % 10 else "ai")


@hookimpl
def textjury_scorers():
    return [Logged]


def text(number):
    return f"{number} boats lay in the harbour. {STORY}"


def write_rows(numbers, path="rows.jsonl", mode="w"):
    """Ids repeat, so nothing may rest on them."""
    with Path(path).open(mode) as file:
        file.writelines(json.dumps({"id": n % 7, "text": text(n)}) + "\n" for n in numbers)


def take_log():
    """The texts scored since the last call, and the processes that scored them."""
    Path("log").touch()
    entries = [tuple(map(int, line.split())) for line in Path("log").read_text().splitlines()]
    Path("log").unlink()
    return sorted(number for number, _ in entries), {pid for _, pid in entries}


def start(*arguments, before=""):
    """`detect` in a process group of its own, as a shell would start it."""
    code = (
        f"{before}\nimport signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from support import corpus; from textjury import api; api.PROVIDERS += (corpus,)\n"
        "from textjury.cli.main import detect; detect()"
    )
    return subprocess.Popen(
        [sys.executable, "-B", "-c", code, *arguments, *LOGGED],
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def lines_in(path):
    return Path(path).read_bytes().count(b"\n") if Path(path).exists() else 0


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")


def detect(capsys, *arguments):
    """`detect` in this process."""
    import pytest
    from support.commands import run

    from textjury import api

    Path("logged.toml").write_text(REGISTRY)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(api, "PROVIDERS", (*api.PROVIDERS, sys.modules[__name__]))
        return run(capsys, "detect", *LOGGED, *arguments)
