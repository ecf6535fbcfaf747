"""AGENT-X through both real SDKs against a real server, which `.ci/llama-server` starts."""

import os

import pytest
from support.samples import STORY

import textjury

URL = os.environ.get("LLAMA_SERVER_URL")

pytestmark = pytest.mark.skipif(
    not URL, reason="run `.ci/llama-server PORT` and set LLAMA_SERVER_URL=http://127.0.0.1:PORT"
)


def small_agentx():
    """Every stage in at most five calls: two to route, two guidelines and the meta agent."""
    members = textjury.load("agentx").ensemble.members
    humour = members["humour"].declaration() | {"steering": ["vanilla"]}
    return {
        "drop": [f"members.{name}" for name in members if name != "idiolect"],
        "members.idiolect.steering": ["vanilla"],
        # A nested ensemble is always asked, so there is a report whatever the router picks.
        "members.always.members.humour": humour,
        "aggregator.steering": ["vanilla"],
        "models.chat.temperature": 0,
        "models.chat.concurrency": 1,
    }


@pytest.mark.parametrize(
    ("provider", "path", "mode"), [("openai", "/v1", "schema"), ("anthropic", "", "tool")]
)
def test_agentx_reaches_a_verdict(provider, path, mode):
    detector = textjury.load(
        "agentx", llm=f"{provider}:any", base_url=URL + path, overrides=small_agentx()
    )
    result = detector.detect(STORY)
    assert result.status == "ok", result.reason
    assert result.label in ("ai", "human")
    findings = {finding.name: finding for finding in result.findings}
    assert all(findings[name].ok for name in ("router", "always", "meta"))
    assert result.usage.calls in (4, 5)
    assert result.usage.input_tokens > result.usage.output_tokens > 0
    [served] = result.provenance["models"].values()
    assert (served["schema_mode"], served["adapted"]) == (mode, [])

    again = detector.detect(STORY)
    assert (again.findings, again.usage.calls) == (result.findings, 0)
