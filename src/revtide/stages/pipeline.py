"""Runs the topology in one process, over tables whose writes are atomic together."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial

from revtide.model.rules import Rules
from revtide.stages import findings, signals
from revtide.stages.days import UNDATED
from revtide.stages.decoding import Copies
from revtide.stages.facts import as_parts
from revtide.stages.stage import EVERYWHERE, FIRST_STAGE, Handoff, Outputs, Stage
from revtide.stages.table import MemoryTable, Table
from revtide.stages.topology import STAGES, open_processor, stages_behind
from revtide.support.batches import in_batches

KEYS_AT_ONCE = 500
TALLIES_AT_ONCE = 4
"""Where sums are not kept. A repository's hold its whole history."""
_KEEP_NO_SUMS = FIRST_STAGE, findings.STAGE.name


def latest_parts(handoffs: Iterable[Handoff]) -> dict[tuple[str, str], dict[str, bytes | None]]:
    """By stage and key."""
    latest: dict[tuple[str, str], dict[str, bytes | None]] = {}
    for stage, key, name, value in handoffs:
        if (stage, key) in latest:
            latest[stage, key][name] = value
        else:
            latest[stage, key] = {name: value}
    return latest


class Pipeline:
    """Take in any number of events, then publish: each key that they touched comes out once.

    With ``topics``, it does only the work that those depend on. A pull request whose key is not ``wanted``
    gives only evidence.
    """

    def __init__(
        self,
        table: Callable[[Stage], Table],
        rules: Rules,
        topics: Collection[str] | None = None,
        stages: Sequence[Stage] = STAGES,
        wanted: Callable[[str], bool] = bool,
    ) -> None:
        self._wanted = wanted
        stages, self._rules = stages if topics is None else stages_behind(topics, stages), rules.stored
        self.tables = {stage.name: table(stage) for stage in stages}
        # With the findings first, no pull request is published before they are known.
        self._processors = {
            stage.name: open_processor(stage, self.tables[stage.name], self._rules, stages)
            for stage in sorted(stages, key=lambda stage: stage.name != findings.STAGE.name)
        }
        self.touched: dict[str, set[str]] = {name: set() for name in self.tables}

    @property
    def rules(self) -> Rules:
        """With the findings of the day that was last published."""
        return self._rules.with_findings(self.tables[FIRST_STAGE].parts(EVERYWHERE).values())

    def take_in(self, copies: Copies) -> None:
        """The facts must have been made under the stored rules."""
        first = self._processors[FIRST_STAGE]
        for key, facts in copies.items():
            first.absorb(key, as_parts(facts))
        self.touched[FIRST_STAGE].update(copies)
        evidence = first.publish((), UNDATED).handoffs + findings.evidence_of_bots(copies)
        self._pass_on(FIRST_STAGE, Outputs(handoffs=evidence))

    def publish(
        self,
        day: int,
        due: Mapping[str, Collection[str]] | None = None,
        since: int | None = None,
        *,
        keep_sums: bool = True,
    ) -> Iterator[tuple[str, Outputs]]:
        """Each stage's outputs in turn. The keys that are ``due`` were last published for the day ``since``.

        Running sums make the next call quick, and take memory in proportion to the keys touched.
        """
        for name, processor in self._processors.items():
            touched, self.touched[name] = self.touched[name], set()
            if name == FIRST_STAGE:
                touched = set(filter(self._wanted, touched))
            only_older = set((due or {}).get(name, ())) - touched
            at_once = KEYS_AT_ONCE if keep_sums or name in _KEEP_NO_SUMS else TALLIES_AT_ONCE
            for keys, published_for in ((touched, None), (only_older, since)):
                for some in in_batches(sorted(keys), at_once):
                    yield name, self._pass_on(name, processor.publish(some, day, published_for))
                    if not keep_sums:
                        processor.forget()

    def _pass_on(self, sender: str, outputs: Outputs) -> Outputs:
        sent = signals.messages(outputs.signals)
        signals.confirm(self.tables[sender], outputs.signals)
        outputs.rows += sent.rows
        for (stage, key), parts in latest_parts(outputs.handoffs + sent.handoffs).items():
            if stage in self._processors:
                self.touched[stage].update(self._processors[stage].absorb(key, parts))
        return outputs


class InMemory:
    """The smallest runner. It looks at a key again only on the day for which that asked."""

    def __init__(
        self, rules: Rules, topics: Collection[str] | None = None, stages: Sequence[Stage] = STAGES
    ) -> None:
        self.tables: dict[str, MemoryTable] = defaultdict(MemoryTable)
        self.published: dict[str, dict[str, bytes]] = defaultdict(dict)
        self._new_pipeline = partial(Pipeline, lambda stage: self.tables[stage.name], rules, topics, stages)
        self._due: dict[str, dict[str, int | None]] = defaultdict(dict)
        self._day: int | None = None
        self.restart()

    def restart(self) -> None:
        """Lose all that is not in the tables."""
        self.pipeline = self._new_pipeline()

    def step(self, copies: Copies, day: int) -> list[Outputs]:
        """What these facts, and the coming of this day, publish."""
        self.pipeline.take_in(copies)
        due = {
            name: [key for key, on in keys.items() if on and on <= day] for name, keys in self._due.items()
        }
        since, self._day, steps = self._day, day, []
        for stage, outputs in self.pipeline.publish(day, due, since):
            steps.append(outputs)
            self._due[stage].update(outputs.due)
            for topic, key, value in outputs.rows:
                if value:
                    self.published[topic][key] = value
                else:
                    self.published[topic].pop(key, None)
        return steps
