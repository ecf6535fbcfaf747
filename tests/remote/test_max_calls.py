"""`--max-calls` stops a run, and wastes no call."""

import json
from pathlib import Path

import pytest
from support.chat_server import by_schema, error
from support.commands import run
from support.remote import agentx, essays, judged
from support.samples import ESSAY

from textjury import SetupError


def until_stopped(detector, texts):
    results = []
    with pytest.raises(SetupError, match="stopped at --max-calls"):
        for result in detector.stream(texts):
            results.append(result)
    return results


def test_the_calls_go_to_whole_texts_and_each_run_goes_on(server):
    server.usual = by_schema
    texts = essays(20)
    for runs, done in enumerate([7, 15], 1):
        results = until_stopped(agentx(server, short=True, max_calls=30), texts)
        assert (len(server.seen), len(results)) == (30 * runs, done)
    results = agentx(server, short=True, max_calls=20).detect_many(texts)
    assert len(server.seen) == 80
    assert judged(results) == judged(agentx(server, short=True, cache=False).detect_many(texts))


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_stop_in_the_middle_of_a_wave_keeps_every_reply(provider, server):
    server.usual = by_schema
    assert until_stopped(agentx(server, provider, max_calls=12), [ESSAY]) == []
    usage = agentx(server, provider).detect(ESSAY).usage
    assert (usage.cached, usage.calls, len(server.seen)) == (12, 42, 54)


@pytest.mark.parametrize("most", [0, 3])
def test_retries_count(most, server):
    server.usual = error(500, "Oops")
    until_stopped(agentx(server, max_calls=most), [ESSAY])
    assert len(server.seen) == most


def test_with_no_cache_it_promises_nothing(server):
    with pytest.raises(SetupError, match="unfinished work is lost"):
        agentx(server, max_calls=0, cache=False).detect(ESSAY)


@pytest.mark.parametrize("command", [["eval"], ["calibrate", "--rule", "f1", "--no-openings"]])
def test_a_study_is_stopped_finished_and_replayed(command, server, capsys):
    rows = [{"essay": text, "name": f"e{n}", "label": n} for n, text in enumerate(essays(2))]
    Path("rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    server.usual = by_schema
    study = ["textjury", *command, "rows.jsonl", "-e", "agentx-no-steering", "--llm", "openai:m"]
    study += ["--base-url", server.url, "--text-column", "essay", "--id-column", "name"]
    stopped = run(capsys, *study, "--max-calls", 20, "-o", "first.json")
    assert (stopped.code, stopped.out, len(stopped.err.splitlines())) == (2, "", 1)
    assert "the same command goes on" in stopped.err
    assert run(capsys, *study, "--offline").code == 2
    assert run(capsys, *study, "--max-calls", 20, "-o", "first.json").code == 0
    assert run(capsys, *study, "--offline", "-o", "replayed.json").code == 0
    assert len(server.seen) == 28
    first, replayed = (json.loads(Path(f"{n}.json").read_text()) for n in ("first", "replayed"))
    figures = "sections" if command == ["eval"] else "bands"
    assert first[figures] == replayed[figures]


def test_detect_estimates_stops_resumes_and_replays(server, capsys):
    Path("rows.jsonl").write_text("\n".join(json.dumps({"text": text}) for text in essays(2)))
    server.usual = by_schema
    detect = ["detect", "rows.jsonl", "-e", "agentx-no-steering", "--llm", "openai:m"]
    detect += ["--base-url", server.url]
    assert run(capsys, *detect, "--dry-run", "-o", "first.jsonl").code == 0
    assert (len(server.seen), Path("first.jsonl").exists()) == (0, False)
    assert "workers count apart" in run(capsys, *detect, "--max-calls", 20, "--jobs", 2).err
    assert run(capsys, *detect, "--max-calls", 20, "-o", "first.jsonl").code == 2
    assert run(capsys, *detect, "--max-calls", 20, "-o", "first.jsonl").code == 0
    assert run(capsys, *detect, "--offline", "-o", "replayed.jsonl").code == 0
    assert len(server.seen) == 28
    first, replayed = (
        [json.loads(line)["findings"] for line in Path(f"{name}.jsonl").read_text().splitlines()]
        for name in ("first", "replayed")
    )
    assert (len(first), first) == (2, replayed)
