"""The built-in scorers."""

from collections.abc import Iterable

from textjury.core.hooks import hookimpl
from textjury.core.plugin import Scorer
from textjury.plugins.scorers.classifier import Classifier
from textjury.plugins.scorers.column import Column
from textjury.plugins.scorers.dna_gpt import DnaGPT
from textjury.plugins.scorers.perturbation import DetectGPT, PerturbedLogRank
from textjury.plugins.scorers.probe import Probe
from textjury.plugins.scorers.similarity import BartScore
from textjury.plugins.scorers.statistics import STATISTICS


@hookimpl
def textjury_scorers() -> Iterable[type[Scorer]]:
    return [*STATISTICS, Probe, DetectGPT, PerturbedLogRank, DnaGPT, Classifier, BartScore, Column]
