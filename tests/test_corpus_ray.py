import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from support.corpus import detect, is_running, lines_in, start, take_log, wait_for, write_rows

from textjury import SetupError
from textjury.cli.spreading import with_ray_address
from textjury.ensembles.corpus.placement import plan


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("--ray rows.jsonl", "--ray=local rows.jsonl"),
        ("rows.jsonl --ray", "rows.jsonl --ray=local"),
        ("--ray -o out.csv", "--ray=local -o out.csv"),
        ("--ray auto rows.jsonl", "--ray auto rows.jsonl"),
        ("--ray 127.0.0.1:6379 rows.jsonl", "--ray 127.0.0.1:6379 rows.jsonl"),
        ("--ray exam:2024", "--ray=local exam:2024"),
        ("-- --ray", "-- --ray"),
    ],
)
def test_the_address_may_be_left_out(typed, meant):
    Path("exam:2024").mkdir()
    assert with_ray_address(typed.split()) == meant.split()


def test_without_ray_the_message_names_the_extra(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    write_rows(range(2))
    code, _, err = detect(capsys, "--ray", "rows.jsonl")
    assert (code, err) == (2, "error: --ray needs Ray: install textjury with its [ray] extra\n")


def test_actors_share_the_cores_or_take_a_gpu_each():
    assert plan(None, "auto", [16, 16], 0) == (8, {"num_cpus": 4, "num_gpus": 0})
    assert plan(4, "cpu", [2], 1) == (4, {"num_cpus": 0.5, "num_gpus": 0})
    assert plan(None, "cuda", [64], 2) == (2, {"num_cpus": 4, "num_gpus": 1})
    with pytest.raises(SetupError, match="1 wanted, and Ray has 0"):
        plan(None, "cuda", [8], 0)


@pytest.mark.skipif(not shutil.which("ss"), reason="needs ss to list Ray's sockets")
def test_a_local_ray_keeps_to_loopback_and_outlives_a_killed_actor(capsys, monkeypatch):
    write_rows(range(300))
    expected = detect(capsys, "rows.jsonl", "--json")
    take_log()
    Path("die-40").touch()
    Path("stall-299").touch()
    with socket.create_server(("127.0.0.1", 0)) as other_cluster:
        other_cluster.setblocking(False)
        monkeypatch.setenv("RAY_ADDRESS", f"127.0.0.1:{other_cluster.getsockname()[1]}")
        monkeypatch.setenv("HOME", str(Path.cwd()))
        process = start("--ray", "rows.jsonl", "--jobs", "2", "-o", "out.jsonl")
        try:
            wait_for(lambda: lines_in("out.jsonl") >= 260 or process.poll() is not None)
            family = descendants(process.pid)
            sockets = subprocess.check_output(["ss", "-Htuanp"], text=True).splitlines()
        finally:
            Path("stall-299").unlink()
            try:
                out, err = process.communicate(timeout=120)
            finally:
                process.kill()
        with pytest.raises(BlockingIOError):
            other_cluster.accept()
    said = [line for line in err.splitlines() if "RAY_BACKEND_LOG_LEVEL" not in line]
    assert (process.returncode, out, said) == (0, "", expected.err.splitlines())
    assert not Path(".ray").exists()
    assert Path("out.jsonl").read_text() == expected.out
    scored, actors = take_log()
    assert not Path("die-40").exists()
    assert set(scored) == set(range(300))
    assert len(actors) <= 3
    assert not actors & {process.pid, os.getpid()}
    assert any("raylet" in command for command in family.values())
    assert not any("dashboard.py" in command for command in family.values())
    ours = [s.split() for s in sockets if family.keys() & set(re.findall(r"pid=(\d+)", s))]
    assert len(ours) > 5
    for _, _, _, _, near, far, *_ in ours:
        assert "127.0.0.1" in near
        assert "127.0.0.1" in far or far.endswith(":*")
    wait_for(lambda: not any(map(is_running, family)))


def descendants(root):
    table = subprocess.check_output(["ps", "-eww", "-o", "pid=,ppid=,args="], text=True)
    rows = [line.split(None, 2) for line in table.splitlines()]
    family = {str(root): ""}
    while new := {pid: args for pid, up, args in rows if up in family and pid not in family}:
        family |= new
    return family
