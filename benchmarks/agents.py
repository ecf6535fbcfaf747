"""Times `agentx` on a local chat model against one `generate` call per prompt.

    python benchmarks/agents.py ../shared/data/paper/writing_gpt-4.raw_data.json

The baseline gets the same prompts and schemas, and writes as many tokens for each. Loading is
outside both timings. A small model's router may activate no guideline, so it is made to choose
three in each dimension, which gives 54 calls in four waves.
"""

import argparse
import json
import sys
import time
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

import textjury
from textjury import ChatReply, ChatRequest, Ledger, Session
from textjury.plugins.backends import loading
from textjury.plugins.backends.decoding.vocabulary import Vocabulary
from textjury.plugins.backends.hub import locate
from textjury.plugins.backends.local_chat import LocalChat, OpenLocalChat

WORDS = 200
GUIDELINES_A_DIMENSION = 3
WARM_UP = ChatRequest(system="Greet.", prompt="Hi.", json_schema={"type": "string"}, max_tokens=4)


class Call(NamedTuple):
    request: ChatRequest
    text: str
    tokens: int
    start: float
    end: float


class RecordedChat(LocalChat):
    def open(self, session: Session) -> "Recorder":
        return Recorder(self, session)


class Recorder(OpenLocalChat):
    """A call belongs to the wave after the last one that has had a reply."""

    def __init__(self, declared: LocalChat, session: Session) -> None:
        super().__init__(declared, session)
        self.waves: dict[int, list[Call]] = defaultdict(list)

    async def complete(self, request: ChatRequest, ledger: Ledger) -> ChatReply:
        request = with_full_route(request)
        wave, own, start = len(self.waves) + 1, Ledger(), time.perf_counter()
        reply = await super().complete(request, own)
        call = Call(request, reply.text, own.usage.output_tokens, start, time.perf_counter())
        self.waves[wave].append(call)
        return reply


class Baseline:
    """The plain loop: transformers' own attention and cache, and llguidance's mask."""

    def __init__(self, name: str, session: Session) -> None:
        checkpoint = locate(name)
        device = loading.choose_device(session.settings.device)
        dtype = loading.choose_float(session.settings.dtype, device)
        self.model = loading.load_model("AutoModelForCausalLM", checkpoint, device, dtype)
        self.vocabulary = Vocabulary(checkpoint, self.model)

    def reply(self, request: ChatRequest, tokens: int) -> str:
        prompt = torch.tensor([self.vocabulary.prompt(request)], device=self.model.device)
        matcher = self.vocabulary.matcher(request.json_schema) if request.json_schema else None

        def constrain(ids: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
            if matcher is None:
                return logits
            matcher.consume_tokens(ids[0, prompt.shape[1] :][-1:].tolist())
            banned = np.frombuffer(matcher.compute_logit_bias(), np.uint8)[: logits.shape[1]] == 0
            return logits.masked_fill(torch.from_numpy(banned).to(logits.device), -torch.inf)

        ids = self.model.generate(
            prompt,
            attention_mask=torch.ones_like(prompt),
            max_new_tokens=tokens,
            eos_token_id=None,  # So that a reply which goes another way is no shorter.
            do_sample=False,
            logits_processor=[constrain],
        )
        return self.vocabulary.text(ids[0, prompt.shape[1] :].tolist())


def with_full_route(request: ChatRequest) -> ChatRequest:
    """Where the router chooses guidelines, it must take one from each third of those offered."""
    schema: Any = request.json_schema or {}
    if "guidelines" not in schema.get("properties", {}):
        return request
    names, count = schema["properties"]["guidelines"]["items"]["enum"], GUIDELINES_A_DIMENSION
    slots = [{"enum": names[slot::count]} for slot in range(count)]
    chosen = {"type": "array", "prefixItems": slots, "minItems": count, "maxItems": count}
    properties = schema["properties"] | {"guidelines": chosen}
    return request.model_copy(update={"json_schema": schema | {"properties": properties}})


def sample_text(path: Path) -> str:
    """The first 200 words of the file's human texts, longest first."""
    texts = sorted(json.loads(path.read_text(encoding="utf-8"))["original"], key=len, reverse=True)
    return " ".join(" ".join(texts).split()[:WORDS])


def arguments() -> Any:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a .raw_data.json file of Fast-DetectGPT's")
    parser.add_argument("--model", help="a folder or hub id; by default, the embedded model")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--dtype", default="auto")
    parser.add_argument(
        "--every", type=int, default=1, metavar="K",
        help="time the baseline on every K-th prompt of each wave, and scale by reply tokens",
    )  # fmt: skip
    options = parser.parse_args()
    if options.every < 1:
        parser.error("--every must be 1 or more")
    return options


def main() -> None:
    options = arguments()
    text = sample_text(options.data)
    shipped = textjury.load("agentx", cache=False, device=options.device, dtype=options.dtype)
    session = shipped.session
    chat = RecordedChat(model=options.model or shipped.models["chat"].model)
    recorder = session.open(chat)
    session.run(recorder.complete(WARM_UP, Ledger()))
    recorder.waves.clear()
    detector = textjury.load("agentx", models={"chat": chat}, session=session)

    start = time.perf_counter()
    result = detector.detect(text)
    ours = time.perf_counter() - start
    if not recorder.waves:
        sys.exit(f"no call was answered: {result.reason}")

    baseline = Baseline(chat.model, session)
    baseline.reply(WARM_UP, WARM_UP.max_tokens)
    print(f"{chat.model}, {baseline.model.dtype} on {baseline.model.device}")
    print(f"{torch.get_num_threads()} threads, {result.words} words, verdict: {result.verdict}")
    print("wave  calls  reply tokens  textjury s  baseline s  timed  same reply")
    theirs = 0.0
    for number, calls in recorder.waves.items():
        timed = calls[:: options.every]
        start = time.perf_counter()
        same = sum(baseline.reply(call.request, call.tokens) == call.text for call in timed)
        tokens = sum(call.tokens for call in calls)
        seconds = (time.perf_counter() - start) * tokens / sum(call.tokens for call in timed)
        theirs += seconds
        taken = max(call.end for call in calls) - min(call.start for call in calls)
        print(
            f"{number:4}{len(calls):7}{tokens:14}{taken:12.1f}{seconds:12.1f}"
            f"{len(timed):7}{same:12}",
            flush=True,
        )
    print(f"textjury {ours:.1f} s, baseline {theirs:.1f} s: {theirs / ours:.1f}x")
    if options.every > 1:
        print(f"The baseline is an estimate: 1 prompt in {options.every}, scaled by reply tokens.")


if __name__ == "__main__":
    main()
