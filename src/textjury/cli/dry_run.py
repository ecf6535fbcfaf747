"""`--dry-run`: what a command would ask of chat models, and what that would cost."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict

from textjury.cli import terminal
from textjury.core.batching import together
from textjury.core.document import Document
from textjury.ensembles.detector import Detector
from textjury.ensembles.rehearsal import Estimate, Rehearsal


def estimate(detectors: Sequence[Detector], documents: Iterable[Document], as_json: bool) -> None:
    """Print what it would take for each detector to judge each document."""
    rehearsal, texts = Rehearsal(detectors), 0
    for detector in detectors:
        detector.check_rate()

    async def judge(document: Document) -> None:
        await together(detector.judge(document) for detector in rehearsal.detectors)

    with terminal.progress("Estimating") as advance:
        for _ in rehearsal.stream(map(judge, documents)):
            texts += 1
            advance()
    show(rehearsal.estimates, texts, as_json)


def show(estimates: Sequence[Estimate], texts: int, as_json: bool = False) -> None:
    if as_json:
        models = [asdict(each) | {"cost": each.cost} for each in estimates]
        for model in models:
            del model["price"]
        print(json.dumps({"schema_version": 1, "texts": texts, "models": models}))
        return
    for line in _lines(estimates, texts):
        terminal.out.print(terminal.inert(line), soft_wrap=True)


def _lines(estimates: Sequence[Estimate], texts: int) -> Iterator[str]:
    yield f"Dry run of {texts:,} text{'s' * (texts != 1)}. Nothing was sent or written."
    for each in estimates:
        yield (
            f"{each.model}: about {each.calls:,} calls, {each.input_tokens:,} input tokens and "
            f"{each.output_tokens:,} output tokens; {each.cached:,} replies come from the cache."
        )
        if each.cost is None:
            yield (
                f"For the cost, give the prices of a million tokens: --set models.{each.alias}"
                f".input_price=X --set models.{each.alias}.output_price=Y"
            )
        else:
            yield f"Cost: about {each.cost:,.{4 if 0 < each.cost < 0.1 else 2}f}."
    if estimates:
        yield "Real replies decide the later calls, and thinking and second tries are extra."
    else:
        yield "No chat model would be called."
