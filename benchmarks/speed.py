"""Scoring speed on a CPU, as ratios measured in one run. Run it on an otherwise idle machine.

The baseline is the loop that the reference implementations use: one text at a time through
both models, full logits, then Fast-DetectGPT's statistic.
"""

import argparse
import compileall
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import torch
from workload import NINE, one_long_text, paper_texts

import textjury
from textjury.plugins.backends import loading
from textjury.plugins.backends.hub import locate

CPU = torch.device("cpu")
Contender = Callable[[Sequence[str]], object]


class PlainLoop:
    def __init__(self, dtype: torch.dtype) -> None:
        declared = textjury.load("binoculars").models["scoring"]
        checkpoints = [locate(declared.model), locate(declared.reference)]
        self.tokenizer = loading.load_tokenizer(checkpoints[0])
        self.models = [
            loading.load_model("AutoModelForCausalLM", checkpoint, CPU, dtype)
            for checkpoint in checkpoints
        ]

    @torch.inference_mode()
    def __call__(self, texts: Sequence[str]) -> list[float]:
        scores = []
        for text in texts:
            ids = self.tokenizer(text, return_tensors="pt").input_ids
            scoring, reference = (model(ids).logits[0, :-1] for model in self.models)
            logp, weights = scoring.log_softmax(1), reference.softmax(1)
            mean = (weights * logp).sum(1)
            variance = (weights * logp.square()).sum(1) - mean.square()
            observed = logp.gather(1, ids[0, 1:, None]).sum()
            scores.append(float((observed - mean.sum()) / variance.sum().sqrt()))
        return scores


def ours(ensemble: str | textjury.Ensemble, dtype: str) -> Contender:
    """Remembers nothing between calls, so that every round does the whole work."""
    detector = textjury.load(ensemble, dtype=dtype, device="cpu", cache=False)

    def score(texts: Sequence[str]) -> None:
        detector.session.open(detector.models["scoring"])._recent.clear()
        assert all(result.usage.scored_tokens for result in detector.detect_many(texts))

    return score


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def operations_per_second(dtype: str) -> float:
    """The best rate of a large matrix product."""
    matrix = torch.ones(1536, 1536, dtype=getattr(torch, dtype))
    product = torch._int_mm if dtype == "int8" else torch.mm
    return 2 * 1536**3 / min(seconds(partial(product, matrix, matrix.T)) for _ in range(10))


def throughput(options: argparse.Namespace) -> None:
    texts = [text for text, _ in paper_texts(options.paper, options.pairs)]
    native = loading.dtype_name(loading.choose_float("auto", CPU))
    dtypes = dict.fromkeys(["float32", native, *["int8"] * loading.has_native_int8(CPU)])
    loop = PlainLoop(torch.float32)
    contenders: dict[tuple[str, str], Contender] = {
        ("plain loop", "float32"): loop,
        ("plain loop", "bfloat16"): PlainLoop(torch.bfloat16),
        **{("nine statistics", dtype): ours(NINE, dtype) for dtype in dtypes},
        **{(name, native): ours(name, native) for name in options.ensemble},
    }
    spent = dict.fromkeys(contenders, 0.0)
    for contender in contenders.values():
        contender([texts[0][:300]])
    # Turns are short and alternate, so that a machine whose speed drifts favours nobody.
    for start in range(0, len(texts), 6):
        for key, contender in contenders.items():
            spent[key] += seconds(partial(contender, texts[start : start + 6]))
    tokens = sum(len(loop.tokenizer(text).input_ids) for text in texts)
    per_token = 2 * sum(model.num_parameters() for model in loop.models)
    ceilings = {dtype: operations_per_second(dtype) / per_token for _, dtype in contenders}
    print(f"{len(texts)} texts, {tokens:,} tokens, {torch.get_num_threads()} threads\n")
    print("| | dtype | tokens/s | x float32 loop | x bfloat16 loop | share of ceiling |")
    print("|---|---|---|---|---|---|")
    for (name, dtype), taken in spent.items():
        ratios = [f"{spent['plain loop', base] / taken:.2f}" for base in ("float32", "bfloat16")]
        both_models = name not in options.ensemble
        share = f"{tokens / taken / ceilings[dtype]:.0%}" if both_models else ""
        print(f"| {name} | {dtype} | {tokens / taken:.0f} | {' | '.join(ratios)} | {share} |")
    print("\nCeilings, tokens/s:", {dtype: round(rate) for dtype, rate in ceilings.items()})


def scaling(options: argparse.Namespace) -> None:
    score = ours(NINE, "auto")
    short = one_long_text(options.paper, 1500)
    score([short[:300]])
    before, long, after = (
        seconds(partial(score, [text])) for text in (short, " ".join([short] * 10), short)
    )
    print(f"1,500 words ten times over take {2 * long / (before + after):.1f}x the time")


def start_up(_: argparse.Namespace) -> None:
    # pip compiles what it installs, torch included, but not an editable checkout.
    package = Path(textjury.__file__).parent
    for folder in [package, *filter(Path.is_dir, package.iterdir())]:
        compileall.compile_dir(folder, quiet=1)
    imports = "import torch; from transformers import AutoModelForCausalLM, AutoTokenizer"
    commands = [
        [sys.executable, "-c", imports],
        [Path(sys.executable).with_name("detect"), "--help"],
        [Path(sys.executable).with_name("textjury"), "list"],
    ]
    run = partial(subprocess.run, capture_output=True, check=True)
    rounds = [[seconds(partial(run, command)) for command in commands] for _ in range(7)]
    base, *times = map(statistics.median, zip(*rounds, strict=True))
    for (program, argument), taken in zip(commands[1:], times, strict=True):
        print(f"{program.name} {argument}: {taken / base:.2f} of the imports' {base:.1f} s")


def main() -> None:
    parts = {"throughput": throughput, "scaling": scaling, "start-up": start_up}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paper", type=Path, help="the folder of *.raw_data.json files")
    parser.add_argument("--pairs", type=int, default=1, help="pairs of texts from each set")
    parser.add_argument("-e", "--ensemble", action="append", default=[], help="time this too")
    parser.add_argument("--only", choices=parts, action="append")
    options = parser.parse_args()
    for name in options.only or parts:
        parts[name](options)


if __name__ == "__main__":
    main()
