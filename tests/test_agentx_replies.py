import json

import pytest
from support.samples import ESSAY
from support.scripted_chat import ScriptedChat

import textjury
from textjury import ChatReply, MemberError
from textjury.plugins.agents.agentx.steering import Judgement
from textjury.plugins.agents.replies import parse


def answer(**changes):
    return json.dumps(
        {"quotes": [], "rationale": "Why.", "label": "ai", "confidence": 70} | changes
    )


@pytest.mark.parametrize(
    "text",
    [
        f"```json\n{answer()}\n```",
        f"Here is {{my}} answer: {answer()} Thanks!",
        f"<think>Perhaps {answer(label='human')}</think>\n{answer()}",
        f"Perhaps {answer(label='human')}</think>{answer()}",
        answer(quotes=["</think>"]),
        answer(label="AI", note="an extra key"),
        answer(rationale="long " * 200),
        answer().replace("Why.", "Two\nlines."),
    ],
)
def test_what_surrounds_an_answer_is_forgiven(text):
    judgement = parse(ChatReply(text=text), Judgement)
    assert (judgement.label, judgement.confidence) == ("ai", 70)


@pytest.mark.parametrize(
    ("text", "finish", "why"),
    [
        ("", "stop", "no JSON"),
        (answer()[:-1], "stop", "no JSON"),
        (f"<think>{answer()}", "stop", "no JSON"),
        ('{"a":' * 1100, "stop", "no JSON"),
        (answer(label="mixed"), "stop", "label"),
        ('{"quotes": [], "rationale": "", "label": "ai"}', "stop", "confidence"),
        *[(answer(confidence=c), "stop", "confidence") for c in (101, -1, 0.7, True, "high")],
        (answer(confidence=float("nan")), "stop", "not valid"),
        (answer(rationale="\ud800"), "stop", "not valid"),
        (answer() + answer(label="human"), "stop", "several"),
        (answer(), "length", "cut off"),
        (answer(), "refusal", "refusal"),
    ],
    ids=lambda value: ascii(value[-20:]),
)
def test_nothing_is_guessed(text, finish, why):
    with pytest.raises(MemberError, match=why):
        parse(ChatReply(text=text, finish=finish), Judgement)


def longest(field):
    """The most characters that a value can take. An unbounded one raises."""
    if field["type"] == "array":
        return field["maxItems"] * (longest(field["items"]) + 2) + 2
    if field["type"] == "integer":
        return len(str(field["maximum"]))
    return 2 + (max(map(len, field["enum"])) if "enum" in field else field["maxLength"])


def test_every_schema_is_strict_bounded_and_described():
    chat = ScriptedChat()
    textjury.load("agentx", models={"chat": chat}, cache=False).detect(ESSAY)
    assert len(chat.asked()) == 54
    for request in chat.asked():
        schema = request.json_schema
        fields = schema["properties"]
        assert (schema["required"], schema["additionalProperties"]) == (list(fields), False)
        assert "$ref" not in json.dumps(schema)
        assert all(f'"{name}": ' in request.prompt for name in fields)
        # A character can take six tokens, as an escape.
        assert 6 * sum(map(longest, fields.values())) + 100 < request.max_tokens
