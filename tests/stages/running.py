"""The stages over memory, driven step by step as a runner drives them."""

import json

from revtide.model.rules import Rules
from revtide.stages.decoding import FactReader
from revtide.stages.pipeline import InMemory
from revtide.stages.topology import ROW_TOPICS

RULES = Rules(overloaded_awaiting=2, overloaded_min_comments=5, overloaded_share=0.3)
"""Thresholds that a little traffic can cross."""


class Run(InMemory):
    def __init__(self, rules=RULES):
        super().__init__(rules)
        self.rules, self.handoffs = rules, []
        """The handoffs are those of the last step."""

    def step(self, events, day):
        """The changes that these events, and the coming of this day, publish."""
        return self.step_with_facts(FactReader(self.rules).gather(events), day)

    def step_with_facts(self, copies, day):
        steps = super().step(copies, day.toordinal())
        self.handoffs = [handoff for outputs in steps for handoff in outputs.handoffs]
        return [change for outputs in steps for change in outputs.rows]

    @property
    def rows(self):
        return {
            topic: {key: json.loads(value) for key, value in self.published[topic].items()}
            for topic in ROW_TOPICS
        }

    @property
    def parts(self):
        """The stage, owner, name and value of everything that is stored."""
        return sorted(
            (stage, owner, name, value)
            for stage, table in self.tables.items()
            for owner, parts in table.owners.items()
            for name, value in parts.items()
        )
