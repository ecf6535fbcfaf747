"""Marking off data in a prompt, so that it cannot pass for instructions."""

from textjury.core.store import digest


def delimit(kind: str, content: str) -> str:
    """`content`, unchanged, between tags that do not occur in it.

    The tag comes from the content and not from chance, so that replies can be cached.
    """
    mark = digest(content)
    while mark[:8] in content:
        mark = digest(mark)
    tag = f"{kind}-{mark[:8]}"
    return f"<{tag}>\n{content}\n</{tag}>"
