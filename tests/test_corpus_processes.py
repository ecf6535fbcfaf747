"""Runs that are really stopped, and really spread over processes."""

import os
import pickle
import signal
from pathlib import Path

import pytest
from support.commands import run
from support.corpus import (
    detect,
    is_running,
    lines_in,
    start,
    take_log,
    wait_for,
    write_rows,
)
from support.toys import numbered

import textjury
from textjury.cli.spreading import builder
from textjury.core.document import Document
from textjury.ensembles.corpus.chunks import chunked
from textjury.ensembles.corpus.identity import configuration

ROWS = 400


def expect(capsys, name):
    write_rows(range(ROWS))
    summary = detect(capsys, "rows.jsonl", "-o", f"clean-{name}").err
    take_log()
    return Path(f"clean-{name}").read_bytes(), summary


def resume(capsys, name, expected, done):
    take_log()
    code, _, err = detect(capsys, "rows.jsonl", "-o", name)
    assert (code, err) == (0, f"resuming: rows already in {name}: {done}\n{expected[1]}")
    assert Path(name).read_bytes() == expected[0]
    assert take_log()[0] == list(range(done, ROWS))


@pytest.mark.parametrize(
    ("stop", "name", "records"),
    [
        (signal.SIGKILL, "out.parquet", ".out.parquet.textjury/journal"),
        (signal.SIGINT, "out.jsonl", "out.jsonl"),
    ],
)
def test_a_stopped_run_leaves_no_worker_and_resumes(capsys, stop, name, records):
    expected = expect(capsys, name)
    Path("stall-20").touch()
    process = start("rows.jsonl", "-o", name, "--jobs", "2")
    try:
        wait_for(lambda: lines_in(records) >= 15 or process.poll() is not None)
        second = detect(capsys, "rows.jsonl", "-o", name, "--overwrite")
        # Ctrl-C reaches the whole group, and `kill -9` only the parent.
        (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
        _, err = process.communicate(timeout=60)
    finally:
        process.kill()
    assert (second.code, "another process is writing" in second.err) == (2, True)
    if stop == signal.SIGINT:
        assert (process.returncode, err) == (
            130,
            f"stopped: the same command goes on with {name}\n",
        )
    scored, workers = take_log()
    assert max(scored) < 100  # a slow text holds the readers back
    wait_for(lambda: not any(map(is_running, workers)))
    Path("stall-20").unlink()
    resume(capsys, name, expected, lines_in(records))


def test_a_full_disk_tears_a_row_and_the_run_resumes(capsys):
    expected = expect(capsys, "out.csv")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000))"
    process = start("rows.jsonl", "-o", "out.csv", before=limit)
    _, err = process.communicate(timeout=120)
    assert (process.returncode, err.count("\n")) == (2, 1)
    assert "cannot write out.csv: File too large" in err
    assert not Path("out.csv").read_bytes().endswith(b"\n")
    resume(capsys, "out.csv", expected, lines_in("out.csv") - 1)


@pytest.mark.parametrize(
    ("event", "message"), [("die", "a worker process died"), ("refuse", "the key was refused")]
)
def test_a_workers_end_is_one_line_and_the_run_resumes(capsys, event, message):
    expected = expect(capsys, "out.jsonl")
    Path(f"{event}-300").touch()
    code, _, err = detect(capsys, "rows.jsonl", "-o", "out.jsonl", "--jobs", "2")
    assert (code, err.count("\n"), message in err) == (2, 1, True)
    workers = take_log()[1]
    assert len(workers) <= 2
    assert not any(map(is_running, workers))
    Path(f"{event}-300").unlink(missing_ok=True)
    resume(capsys, "out.jsonl", expected, lines_in("out.jsonl"))


def test_workers_get_the_registry_the_calibration_and_the_settings(capsys):
    Path("toys.toml").write_text('[ensembles.number]\nmembers.only.use = "first-word"')
    Path("rows.csv").write_text("\n".join(["text", *map(numbered, range(99))]))
    toys = ["--registry", "toys.toml", "-e", "number"]
    run(capsys, "textjury", "calibrate", "rows.csv", "-o", "c.json", *toys)
    command = ["detect", "rows.csv", "--json", "--fpr", "0.1", *toys]
    alone = run(capsys, *command, "--calibration", "c.json")
    assert "Flagged 9 of the 99" in alone.err
    assert run(capsys, *command, "--calibration", "c.json", "-o", "o.csv", "--jobs", "2") == alone
    assert "its calibration differed" in run(capsys, *command, "-o", "o.csv").err


@pytest.mark.parametrize("name", ["jury", "cascade", "agentx", "cma-zsd"])
def test_a_shipped_ensemble_is_the_same_in_a_worker(name):
    detector = textjury.load(name, fpr=0.05)
    rebuilt = pickle.loads(pickle.dumps(builder(detector)))()
    assert configuration(rebuilt) == configuration(detector)
    assert rebuilt.session.settings == detector.session.settings


def test_chunks_start_small_and_stay_bounded():
    sizes = [len(chunk) for chunk in chunked([Document("a")] * 1000, 2)]
    assert (sizes[:6], max(sizes), sum(sizes)) == ([1] * 6, 32, 1000)
    assert {len(chunk) for chunk in chunked([Document("a" * 200_000)] * 50, 2)} == {1}
