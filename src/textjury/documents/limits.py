"""How large an input may be. `docs/inputs.md` lists these."""

from textjury.core.errors import TextjuryError
from textjury.ensembles.admission import MAX_CHARACTERS

_MB = 1_000_000

PLAIN_BYTES = 4 * MAX_CHARACTERS
MARKUP_BYTES = 50 * _MB
"""HTML, Markdown, and the XML in a docx. Pictures written inline count too."""
DOCUMENT_BYTES = 500 * _MB
"""A PDF, a docx packed or unpacked, and any piped file that cannot be read as it comes."""
PDF_PAGES = 5_000
JSON_CHARACTERS = 200 * _MB
WORKBOOK_BYTES = 2_000 * _MB
"""An xlsx, unpacked."""
SHEET_ROWS = 1 << 20
"""As in Excel."""
ROW_CHARACTERS = 8 * MAX_CHARACTERS
"""JSON may spend six characters on one."""
GZIP_RATIO = 500
"""Text packs about 3 to 1, and gzip cannot pass about 1,000 to 1."""
GZIP_FREE_BYTES = 50 * _MB


class UnreadableError(TextjuryError):
    """A file, or the rest of it, cannot be read. It spoils that file only."""


def check(size: int, limit: int, what: str = "the file", unit: str = "bytes") -> None:
    if size > limit:
        raise UnreadableError(f"{what} is over the limit of {limit:,} {unit}")
