"""CMA-ZSD through both real SDKs against a real server, which `.ci/llama-server` starts."""

import os

import pytest
from support.samples import ESSAY

import textjury

URL = os.environ.get("LLAMA_SERVER_URL")

pytestmark = pytest.mark.skipif(
    not URL, reason="run `.ci/llama-server PORT` and set LLAMA_SERVER_URL=http://127.0.0.1:PORT"
)


@pytest.mark.parametrize(("provider", "path"), [("openai", "/v1"), ("anthropic", "")])
def test_cma_zsd_gives_a_score_and_awaits_a_calibration(provider, path):
    detector = textjury.load(
        "cma-zsd",
        llm=f"{provider}:any",
        base_url=URL + path,
        overrides={"models.chat.temperature": 0, "models.chat.concurrency": 1},
        dtype="float32",
    )
    result = detector.detect(ESSAY.partition("\n")[0])
    assert [finding.reason for finding in result.findings] == [None] * 3
    assert all(finding.rationale.startswith("Rewrite") for finding in result.findings)
    assert result.score == sorted(finding.score for finding in result.findings)[1]
    assert (result.status, result.label) == ("abstained", None)
    assert "no calibration" in result.reason
    assert result.usage.calls >= 4
