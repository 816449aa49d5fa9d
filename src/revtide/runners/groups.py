"""The figures of several repositories as one, computed over their pull requests by the same stages."""

from collections import defaultdict
from contextlib import aclosing

from revtide.model.change import Change
from revtide.model.keys import repo_of
from revtide.model.rows import Row
from revtide.model.selection import Scope
from revtide.runners.ports import Published, Reader
from revtide.stages.decoding import Copies, FactReader
from revtide.stages.pipeline import Pipeline
from revtide.stages.table import MemoryTable
from revtide.stages.topics import ROW_MODELS, RowTopic

GROUP_TOPICS = ("repositories", "history")
_STAND_IN = "one/group"


async def group_rows(
    reader: Reader, published: Published, topic: RowTopic, scope: Scope
) -> list[tuple[Change, Row]]:
    """What the topic would hold if the scope were one repository. Their ``repo`` names the scope."""
    if published.as_of is None:
        return []
    facts = FactReader(published.rules)
    copies: Copies = defaultdict(list)
    async with aclosing(reader.read(["events"])) as batches:
        async for batch in batches:
            values = [change.value for change in batch.changes if change.value]
            for key, some in facts.decode(values, invalid=lambda *_: None).items():
                if scope.covers(repo_of(key)):
                    copies[key] += some
    renumbered: Copies = {f"{_STAND_IN}#{number}": some for number, some in enumerate(copies.values(), 1)}
    pipeline = Pipeline(lambda _stage: MemoryTable(), published.rules, [topic])
    pipeline.take_in(renumbered)
    rows = [
        ROW_MODELS[topic].model_validate_json(change.value).model_copy(update={"repo": str(scope) or "*"})
        for _, outputs in pipeline.publish(published.as_of.toordinal())
        for change in outputs.rows
        if change.value
    ]
    return [(Change(topic, row.key, row.model_dump_json().encode()), row) for row in rows]
