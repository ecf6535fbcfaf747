"""The built-in back ends. Declaring one imports neither torch nor an SDK; opening it does."""

from collections.abc import Iterable

from textjury.core.hooks import hookimpl
from textjury.core.plugin import Backend
from textjury.plugins.backends.causal_lm import CausalLM
from textjury.plugins.backends.classifier import SequenceClassifier
from textjury.plugins.backends.local_chat import LocalChat
from textjury.plugins.backends.remote.providers import REMOTE
from textjury.plugins.backends.seq2seq import Seq2Seq


@hookimpl
def textjury_backends() -> Iterable[type[Backend]]:
    return [CausalLM, Seq2Seq, SequenceClassifier, LocalChat, *REMOTE]
