"""Tells whether a text was written by a language model, and why.

The names here, in `textjury.testing` and in `textjury.estimator` are the public API. Other
modules may change between releases.
"""

from textjury.api import build, calibrate, load
from textjury.core.calibration import Calibration
from textjury.core.chat import ChatReply, ChatRequest
from textjury.core.context import Context, Ledger
from textjury.core.document import Document
from textjury.core.errors import MemberError, SetupError, TextjuryError
from textjury.core.findings import Finding, Quote, Span
from textjury.core.hooks import hookimpl
from textjury.core.plugin import Agent, Aggregator, Alias, Backend, Member, Route, Router, Scorer
from textjury.core.reading import Needs, Reading
from textjury.core.result import Result
from textjury.core.session import Session
from textjury.core.text import Text
from textjury.ensembles.detector import Detector
from textjury.ensembles.ensemble import Ensemble
from textjury.plugins.scorers.function import scorer

__all__ = [
    "Agent",
    "Aggregator",
    "Alias",
    "Backend",
    "Calibration",
    "ChatReply",
    "ChatRequest",
    "Context",
    "Detector",
    "Document",
    "Ensemble",
    "Finding",
    "Ledger",
    "Member",
    "MemberError",
    "Needs",
    "Quote",
    "Reading",
    "Result",
    "Route",
    "Router",
    "Scorer",
    "Session",
    "SetupError",
    "Span",
    "Text",
    "TextjuryError",
    "build",
    "calibrate",
    "hookimpl",
    "load",
    "scorer",
]
