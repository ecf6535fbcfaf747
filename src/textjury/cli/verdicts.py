"""A result as people read it: the verdict, then its tree of reasons."""

from rich.text import Text
from rich.tree import Tree

from textjury.cli.terminal import inert
from textjury.core.findings import Finding
from textjury.core.result import Result, verdict_words

_PASSAGES = 8
_STYLES = {"likely AI": "bold red", "no sign of AI": "bold green", "failed": "bold magenta"}


def render(result: Result) -> Tree:
    lines = [_headline(result.id, result)]
    lines += [inert(sentence) for sentence in [result.reason or result.rationale] if sentence]
    passages = [f"{span.start}-{span.end}" for span in result.spans if span.label == "ai"]
    if passages and (result.label != "ai" or len(result.spans) > 1):
        opening = "About" if result.label == "ai" else "But about"
        where = ", ".join(passages[:_PASSAGES]) + ", ..." * (len(passages) > _PASSAGES)
        lines.append(Text(f"{opening} {result.ai_share:.0%} reads like AI: characters {where}."))
    if result.label == "ai" or passages:
        lines.append(Text("A flag is evidence, not proof: human writing is flagged too.", "dim"))
    tree = Tree(Text("\n").join(lines), guide_style="dim")
    if len(result.findings) > 1 or any(map(_has_more, result.findings)):
        for finding in result.findings:
            _add(tree, finding)
    return tree


def _has_more(finding: Finding) -> bool:
    return bool(finding.children or finding.quotes or finding.rationale)


def _add(parent: Tree, finding: Finding) -> None:
    lines = [_headline(finding.name, finding)]
    lines += [inert(sentence) for sentence in (finding.reason, finding.rationale) if sentence]
    for quote in finding.quotes:
        where = f"characters {quote.start}-{quote.end}" if quote.found else "not found in the text"
        lines.append(Text.assemble(inert(f'"{quote.text}"', "italic"), (f" ({where})", "dim")))
    branch = parent.add(Text("\n").join(lines))
    if not finding.details.get("collapsed"):
        for child in finding.children:
            _add(branch, child)


def _headline(name: object, judged: Result | Finding) -> Text:
    line = inert(name, "bold")
    if isinstance(judged, Result) or judged.label or not judged.ok:
        words = verdict_words(judged.status, judged.label)
        line.append(": ").append(words, _STYLES.get(words, "bold yellow"))
    figures = [judged.ensemble] if isinstance(judged, Result) else []
    for title, value in [
        ("score", judged.score),
        ("p-value", judged.p_value),
        ("confidence", judged.confidence),
    ]:
        if value is not None:
            figures.append(f"{title} {value:.3g}")
    return Text.assemble(line, " ", inert(f"({', '.join(figures)})", "dim")) if figures else line
