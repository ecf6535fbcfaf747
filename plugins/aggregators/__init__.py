"""The built-in aggregators."""

from collections.abc import Iterable

from textjury.core.hooks import hookimpl
from textjury.core.plugin import Aggregator
from textjury.plugins.aggregators.fusion import Fusion
from textjury.plugins.aggregators.k_of_n import KOfN
from textjury.plugins.aggregators.steering_conf import SteeringConf


@hookimpl
def textjury_aggregators() -> Iterable[type[Aggregator]]:
    return [Fusion, KOfN, SteeringConf]
