"""The flow, declared once. The runners, the topics and the schemas all derive from it."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from revtide.model.rules import Rules
from revtide.stages import findings, history, pull_requests, repositories, reviewers
from revtide.stages.stage import EVENTS, Processor, Stage
from revtide.stages.table import Table

STAGES: tuple[Stage, ...] = (
    pull_requests.STAGE,
    findings.STAGE,
    repositories.STAGE,
    reviewers.STAGE,
    history.STAGE,
)
"""Each reads only those before it, except that the findings go back to the first."""


def check(stages: Sequence[Stage]) -> None:
    sources = {EVENTS}
    for stage in stages:
        if stage.name in sources or not stage.reads or not sources.issuperset(stage.reads):
            raise ValueError(f"the stage {stage.name!r} needs a name of its own, and earlier stages to read")
        sources.add(stage.name)


def open_processor(stage: Stage, table: Table, rules: Rules, among: Sequence[Stage] = STAGES) -> Processor:
    check(among)
    return stage.processor(stage, table, rules, [one for one in among if stage.name in one.reads])


def stages_behind(topics: Collection[str], stages: Sequence[Stage] = STAGES) -> tuple[Stage, ...]:
    """Those that the rows of these topics depend on, each publishing none but these and the findings."""
    topics = {*topics, findings.FINDINGS.name}
    needed = {stage.name for stage in stages if any(topic.name in topics for topic in stage.publishes)}
    for stage in reversed(stages):
        if stage.name in needed:
            needed.update(stage.reads)
    return tuple(
        replace(stage, publishes=tuple(topic for topic in stage.publishes if topic.name in topics))
        for stage in stages
        if stage.name in needed
    )
