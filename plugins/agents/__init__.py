"""The built-in agents and routers, and the aggregators that are prompts."""

from collections.abc import Iterable

from textjury.core.hooks import hookimpl
from textjury.core.plugin import Agent, Aggregator, Router
from textjury.plugins.agents.agentx.guideline import Criterion, Guideline
from textjury.plugins.agents.agentx.meta import ComprehensiveAgent, MetaAgent
from textjury.plugins.agents.agentx.router import GuidelineRouter, RandomRouter
from textjury.plugins.agents.cma_zsd.rewrite import Rewrite
from textjury.plugins.agents.triage import Triage


@hookimpl
def textjury_agents() -> Iterable[type[Agent | Router]]:
    return [Guideline, Criterion, GuidelineRouter, RandomRouter, Rewrite, Triage]


@hookimpl
def textjury_aggregators() -> Iterable[type[Aggregator]]:
    return [MetaAgent, ComprehensiveAgent]
