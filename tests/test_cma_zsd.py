"""The rewrite agents and their vote, with scripted replies and a similarity that needs no model."""

import difflib
import re
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console
from support.samples import ESSAY, STORY
from support.scripted_chat import ScriptedChat

import textjury
from textjury import Calibration, ChatReply, Finding, MemberError, SetupError, hookimpl
from textjury.cli.verdicts import render
from textjury.core.calibration import Band
from textjury.plugins.agents.cma_zsd.unwrapping import unwrap
from textjury.plugins.scorers.pieces import split
from textjury.plugins.scorers.similarity import Similarity

NOTES = "goat; scorebook; glad captain"
OTHER = "A runaway animal chewed up the club's record of a heavy defeat, to the skipper's delight."
STEPS = {"Rewrite": "revise", "Correct": "correct", "List": "extract", "Turn": "compose"}
LONG = " ".join(
    f"Goat {n} ate {' '.join(Random(n).sample(STORY.replace('.', '').split(), 8))} too."
    for n in range(90)
)


class Overlap(Similarity):
    use = "overlap"

    async def compare(self, pairs, context):
        ratios = [difflib.SequenceMatcher(None, *map(str.split, pair)).ratio() for pair in pairs]
        return Finding(score=sum(ratios) / len(ratios))


class Hooks:
    @hookimpl
    def textjury_scorers(self):
        return [Overlap]


def step(request):
    return STEPS.get(request.shared.split()[0], "own")


def material(request):
    return re.fullmatch(r"<(text-\w+)>\n(.*)\n</\1>", request.prompt, re.S)[2]


def run(name="cma-zsd", text=STORY, overrides=None, registry=(), **replies):
    """`replies` by step: a reply, or a function of the request. Other steps copy their input."""

    def script(request):
        reply = replies.get(step(request), material)
        return reply(request) if callable(reply) else reply

    chat = ScriptedChat(script)
    detector = textjury.load(
        name,
        registry=registry,
        overrides={"defaults.similarity.use": "overlap", **(overrides or {})},
        models={"chat": chat},
        plugins=[Hooks()],
        cache=False,
    )
    bands = (Band(min_words=20, scores=(0.0,)),)
    fitted = Calibration(ensemble=name, fingerprint=detector.fingerprint, bands=bands, cutoff=0.5)
    return detector.calibrated(fitted).detect(text), chat


def named(result):
    return {finding.name: finding for finding in result.findings}


def test_four_calls_give_three_rewrites_scores_and_votes():
    result, chat = run(extract=NOTES, compose=OTHER)
    assert sorted(map(step, chat.asked())) == sorted(STEPS.values())
    assert [f.label for f in result.findings] == ["ai", "ai", "human"]
    assert (result.label, result.score) == ("ai", 1)
    assert [f.details["exact_copy"] for f in result.findings] == [True, True, False]
    console = Console(width=300, record=True)
    console.print(render(result))
    shown = console.export_text()
    assert f"Rewrite (an exact copy): {STORY}" in shown
    assert f"Rewrite: {OTHER}" in shown
    assert "reconstruct: no sign of AI (score " in shown


def test_reconstruction_sees_the_notes_alone():
    _, chat = run(
        "cma-zsd-reconstruct", extract=f"Here are the key points:\n{NOTES}", compose=OTHER
    )
    extract, compose = chat.asked()
    assert (material(extract), material(compose)) == (STORY, NOTES)
    assert "cricket" not in compose.user
    assert f"about {len(STORY.split())} words" in compose.user


@pytest.mark.parametrize(
    ("variant", "members", "label"),
    [
        ("", "revise correct reconstruct", "human"),
        ("-one-of-three", "revise correct reconstruct", "ai"),
        ("-unanimous", "revise correct reconstruct", "human"),
        ("-revise-correct", "revise correct", "human"),
        ("-revise-reconstruct", "revise reconstruct", "human"),
        ("-correct-reconstruct", "correct reconstruct", "human"),
        ("-revise", "revise", "human"),
        ("-correct", "correct", "ai"),
        ("-reconstruct", "reconstruct", "human"),
    ],
)
def test_variants_when_only_the_correction_stays_close(variant, members, label):
    result, _ = run("cma-zsd" + variant, revise=OTHER, compose=OTHER)
    assert (list(named(result)), result.label) == (members.split(), label)


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        ("I'm sorry, but I can't help with that request, since it asks for " + OTHER, "refusal"),
        (ChatReply(text="", finish="refusal"), "refusal"),
        (ChatReply(text=STORY, finish="length"), "cut off"),
        ("A goat ate a book.", "summary"),
        ("Here is the revised text:", "empty"),
    ],
)
def test_a_bad_reply_is_retried_once_and_then_the_agent_abstains(reply, why):
    result, chat = run(revise=reply)
    assert [r.repeat for r in chat.asked() if step(r) == "revise"] == [0, 1]
    revise = named(result)["revise"]
    assert (revise.status, revise.label, revise.score) == ("abstained", None, None)
    assert why in revise.reason
    assert result.label == "ai"

    assert run(revise=reply, compose=OTHER)[0].status == "abstained"
    mended, _ = run(revise=lambda request: OTHER if request.repeat else reply)
    assert named(mended)["revise"].label == "human"


def test_a_failed_call_is_no_vote():
    result, _ = run(revise=MemberError("the server timed out"), compose=OTHER)
    assert (result.status, named(result)["revise"].status) == ("abstained", "failed")
    assert "timed out" in result.reason


def test_notes_may_be_cut_off_only_once_they_are_long():
    long = ChatReply(text=f"{OTHER}\n{OTHER}\n{OTHER}\nand th", finish="length")
    result, chat = run("cma-zsd-reconstruct", extract=long, compose=OTHER)
    assert result.status == "ok"
    assert material(chat.asked()[1]).endswith(OTHER)
    short = ChatReply(text=NOTES, finish="length")
    assert "cut off" in run("cma-zsd-reconstruct", extract=short)[0].reason


@pytest.mark.parametrize(
    "wrapped",
    [
        "Sure! Here's the revised version of the text:\n\n{}",
        'The text is clear, but could flow better. Here is a rewritten version:\n\n"{}"',
        "**Corrected text:**\n{}\n\n**Changes made:**\n- none",
        "The key points of the text are:\n\n{}",
        "Certainly!\n{}\n\nLet me know if you want more.",
        "<text-0123abcd>\n{}\n</text-0123abcd>\n\nRewrite the text.",
        "<think>Here is a plan: none.</think>\n```text\n{}\n```",
    ],
)
def test_what_surrounds_a_rewrite_is_stripped(wrapped):
    assert unwrap(wrapped.format(OTHER), STORY) == OTHER


@pytest.mark.parametrize(
    "opening",
    [
        "Sure! Here is the revised text:",
        "As an AI language model, I cannot provide advice.",
        "The revised budget has one part:",
        "The tag </think> ends it.",
    ],
)
def test_a_text_that_itself_reads_like_a_reply_is_kept_whole(opening):
    result, _ = run("cma-zsd-correct", f"{opening} {STORY}")
    assert result.findings[0].details["exact_copy"]


def test_layout_is_no_change():
    result, _ = run("cma-zsd-correct", ESSAY, correct=ESSAY.replace("vital", "**vital**"))
    assert result.findings[0].details["exact_copy"]


def test_long_text_is_rewritten_in_aligned_pieces_with_bounded_replies():
    result, chat = run("cma-zsd-revise", LONG, revise=lambda request: material(request).upper())
    pieces = result.findings[0].details["pieces"]
    assert len(pieces) == 4
    assert " ".join(piece["original"] for piece in pieces) == LONG
    assert all(p["rewrite"] == p["original"].upper() and p["rewrite"][-1] == "." for p in pieces)
    assert all(len(material(r)) / 4 < r.max_tokens < len(material(r)) / 2 for r in chat.asked())
    assert result.warnings == ()


def test_pieces_that_are_left_out_are_reported():
    sampled, chat = run("cma-zsd-revise", LONG, {"defaults.max_pieces": 2})
    assert "2 evenly spread pieces" in sampled.warnings[0]
    assert LONG.endswith(material(chat.asked()[-1]))

    def refusing(*numbers):
        return lambda r: "No." if any(f" {n} " in r.prompt for n in numbers) else material(r)

    one, _ = run("cma-zsd-revise", LONG, revise=refusing(0))
    assert (one.status, "missing" in one.warnings[0]) == ("ok", True)
    assert run("cma-zsd-revise", LONG, revise=refusing(0, 89))[0].status == "abstained"


@given(st.text("ab .\n", max_size=300), st.integers(4, 60))
def test_pieces_fit_and_lose_nothing(value, most):
    pieces = split(value, most)
    assert "".join(pieces) == value
    assert all(0 < len(piece) <= most for piece in pieces) or not value


def test_a_registry_file_can_give_its_own_prompts(tmp_path):
    file = tmp_path / "mine.toml"
    file.write_text(
        '[ensembles.cma-zsd.members.round-trip]\nuse = "rewrite"\n'
        'prompt = ["Put it in French for $5.", "Put it in English, in $words words."]\n'
    )
    result, chat = run(registry=file)
    assert named(result)["round-trip"].label == "ai"
    assert [r.shared for r in chat.asked() if step(r) == "own"] == [
        "Put it in French for $5.",
        f"Put it in English, in {len(STORY.split())} words.",
    ]


def test_a_calibration_is_tied_to_the_wording():
    member = textjury.load("cma-zsd").ensemble.members["reconstruct"]
    assert set(member.steps()) < set(member.identity()["prompts"])


def test_a_misspelt_prompt_is_refused_at_load():
    with pytest.raises(SetupError, match="nearest valid name is 'revise'"):
        textjury.load("cma-zsd", overrides={"members.revise.prompt": "revize"})
