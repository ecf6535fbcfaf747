"""Finding the rewrite in a chat model's reply, or the reason that there is none."""

import regex

from textjury.core.chat import ChatReply

VERSION = 1
"""Part of a calibration's fingerprint. Raise it when any rule here changes."""

_EDITED = r"(?:revis|rewrit|rewor|rephras|paraphras|correct|reconstruct|edit)\w*"
_NOUN = r"(?:text|version|passage|paragraph|notes|points)"
_THINKING = regex.compile(r"(?s)\A.*?</think>|\A<think>.*")
_TAGGED = regex.compile(r"(?s)<text-[0-9a-f]{8}>(.*?)(?:</text|\Z)")
_TAG = regex.compile(r"</?text-[0-9a-f]{8}>")
_PREAMBLE = regex.compile(
    rf"""(?ix) \A (?:
        [^:\n]{{0,160}}? \s* \b (?: here (?:['\u2019]s | \ is | \ are) | below \ is )
            \b [^:\n]{{0,80}}? \b (?:{_EDITED}|{_NOUN}) \b [^:\n]{{0,120}} :
      | [#*\ ]* (?:the\ )? {_EDITED} (?:\ {_NOUN})? (?:\ is)? \** (?: : | (?=\n) )
      | [#*\ ]* (?:the\ )? (?:key|main)\ points (?:\ of\ the\ text)? (?:\ are)? \** :
      | (?:sure|certainly|of\ course) [!.] (?=\ *\n)
    ) \** \s* (?:---\s+)?"""
)
_REMARKS = regex.compile(
    rf"""(?isx) \n\s* (?:---\s+)? [(*#\ ]* (?:
        let\ me\ know | i\ hope\ (?:this|that)\ helps | would\ you\ like\ me
      | (?:notes?|explanation|corrections|changes)(?:\ made)? \** :
      | i (?:['\u2019]ve|\ have)? \ (?: made \ [^.\n]{{0,30}} (?:changes|corrections)
                                     | {_EDITED} \ the \ (?:{_NOUN}|grammar) )
    )"""
)
_ENCLOSED = regex.compile(r'(?s)```\w*\n(.*)```|"([^"]*)"|\u201c([^\u201c]*)\u201d')
_REFUSAL = regex.compile(
    r"""(?ix) \b i (?: \ can['\u2019]?t | \ cannot | \ won['\u2019]t | \ will\ not
                     | (?:['\u2019]m|\ am) \ (?:unable|not\ able) \ to )
        \ (?: help \ (?:you\ )? with | assist | comply | fulfill? | provide | do\ that
            | rewrite | revise | correct | process ) \b
      | \b as\ an\ ai \b"""
)
_OPENING = 160
_UNFINISHED = {"length": "was cut off", "refusal": "was a refusal"}


def unwrap(reply: str, original: str) -> str:
    """The reply without what a model puts around it. Whatever the original has too stays."""
    text = reply.strip()
    if "think>" not in original:
        text = _THINKING.sub("", text, count=1)
    if tagged := _TAGGED.search(text):
        text = tagged[1]
    text = _TAG.sub("", text).strip()
    rest = _PREAMBLE.sub("", text, count=1)
    if _PREAMBLE.match(rest) or not _PREAMBLE.match(original):
        text = rest
    for remark in _REMARKS.finditer(text):
        if remark[0].strip("\n -(*#").lower() not in original.lower():
            text = text[: remark.start()].strip()
            break
    if (inner := _ENCLOSED.fullmatch(text)) and not _ENCLOSED.fullmatch(original):
        text = inner[inner.lastindex or 0]
    return text.strip()


def fault(reply: ChatReply, text: str, original: str, least: float) -> str | None:
    """Why the unwrapped `text` will not do. `least` is its shortest share of the original."""
    if reply.finish != "stop":
        return _UNFINISHED[reply.finish]
    if _REFUSAL.search(text[:_OPENING]) and not _REFUSAL.search(original):
        return _UNFINISHED["refusal"]
    if not text:
        return "was empty"
    if len(text) < least * len(original):
        return f"was a summary, at {len(text) / len(original):.0%} of the text's length"
    return None
