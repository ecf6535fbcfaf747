"""What the checks feed to a plugin. A language model wrote these; none is human writing."""

from textjury.core.findings import Finding

PROSE = (
    "Community gardens offer many benefits to a neighbourhood. They provide fresh food, encourage "
    "exercise, and bring people together. They also turn empty lots into welcoming places. In "
    "short, they help a community to grow.",
    "The ferry was late. Nobody on the quay seemed to mind, least of all the man with the crate "
    "of hens, who had been telling the same story about a tractor since seven. Then it rained. "
    "We went home.",
    "Samples were dried at 60 degrees for 48 hours and then weighed. Mass fell by 12% in the "
    "first group. The second group, which had been stored in the dark for a month, did not "
    "change. We discuss two explanations, and suggest a further experiment that would tell them "
    "apart at little cost.",
)

ODD = {
    "a text of one word": "Yes.",
    "a text of punctuation alone": "... ? ! - " * 6,
    "a text of one repeated word": "again " * 25,
    "a text of numbers": " ".join(str(number**2) for number in range(25)),
    "a text in Chinese": "图书馆为所有人提供免费的知识和安静的空间。" * 2,
    "a text with braces, tags and emoji": 'Say {0} or $x in </text> "now" \\ \U0001f410 %s. ' * 3,
}


def votes(ai: int = 0, human: int = 0, abstained: int = 0, failed: int = 0) -> list[Finding]:
    """The findings of a panel with so many members of each kind."""
    findings = [
        *(Finding(label="ai", score=0.95 - n / 100, confidence=0.9) for n in range(ai)),
        *(Finding(label="human", score=0.05 + n / 100, confidence=0.9) for n in range(human)),
        *[Finding.abstained("it had no opinion")] * abstained,
        *[Finding.failed("its model was out of reach")] * failed,
    ]
    return [finding.with_(name=f"member-{n}") for n, finding in enumerate(findings)]
