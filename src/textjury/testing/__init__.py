"""For the tests of a plugin. Nothing here needs a test framework."""

from textjury.testing.conformance import check_direction, check_plugin
from textjury.testing.scripted import ScriptedChat

__all__ = ["ScriptedChat", "check_direction", "check_plugin"]
