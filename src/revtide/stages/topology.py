"""The flow and its public topics, declared once. The runners and the schemas derive from it."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache

from revtide.model.rows import Row
from revtide.model.rules import Rules
from revtide.stages import findings, history, pull_requests, queue, repositories, reviewers
from revtide.stages.own import OwnStage, as_stage
from revtide.stages.stage import EVENTS, Processor, Stage
from revtide.stages.table import Table
from revtide.support.errors import RevtideError

STAGES: tuple[Stage, ...] = (
    pull_requests.STAGE,
    findings.STAGE,
    repositories.STAGE,
    reviewers.STAGE,
    history.STAGE,
    queue.STAGE,
)
"""Each reads only those before it, except that the findings go back to the first."""


ENTRY_POINTS = "revtide.stages"
_TAKEN = {"events", "rejected", "edges", "organisations", "manifest", *(stage.name for stage in STAGES)} | {
    topic.name for stage in STAGES for topic in stage.publishes
}
"""The names of revtide's own topics, and of the tables of an export."""


@cache
def stages_with(names: tuple[str, ...]) -> tuple[Stage, ...]:
    """With the user's own stages of these names. Only the user's settings may give those, never a store."""
    return (*STAGES, *(as_stage(name, _load(name)) for name in sorted(set(names))))


def _load(name: str) -> OwnStage:
    from importlib.metadata import entry_points  # It takes as long to load as a short command does to run.

    offered = entry_points(group=ENTRY_POINTS)
    if len(found := list(offered.select(name=name))) != 1:
        offers = f"; those installed are {', '.join(sorted(offered.names))}" * bool(offered and not found)
        raise RevtideError(
            f"{'more than one' if found else 'no'} installed package offers the stage {name}{offers}"
        )
    if name in _TAKEN or not re.fullmatch(r"[a-z][a-z0-9_-]{0,59}", name):
        raise RevtideError(
            f"a stage cannot be called {name}: its entry point needs a name that revtide does not use,"
            " of small letters, digits, - and _"
        )
    try:
        stage = found[0].load()
    except Exception as error:
        raise RevtideError(f"the stage {name} cannot be loaded from {found[0].value}: {error!r}") from error
    if not isinstance(stage, OwnStage):
        raise RevtideError(f"the stage {name} cannot be used: {found[0].value} is no revtide.extend.OwnStage")
    return stage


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


Topic = str

_DECLARED = {topic.name: topic for stage in STAGES for topic in stage.publishes}

ROW_MODELS: dict[Topic, type[Row]] = {name: topic.model for name, topic in _DECLARED.items()}
ROW_TOPICS: tuple[Topic, ...] = tuple(ROW_MODELS)
TOPICS: tuple[Topic, ...] = ("events", *ROW_TOPICS, "rejected")
KEYED_BY: dict[Topic, str] = {"events": "owner/repo#N", "rejected": "Opaque"} | {
    name: topic.keyed_by for name, topic in _DECLARED.items()
}


def topic_name(prefix: str, topic: Topic) -> str:
    return f"{prefix}.{topic}.v1"
