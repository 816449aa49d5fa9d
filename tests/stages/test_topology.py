"""The declaration of the flow."""

from dataclasses import replace

import pytest

from revtide.stages.decoding import FactReader
from revtide.stages.pipeline import Pipeline
from revtide.stages.table import MemoryTable
from revtide.stages.topology import ROW_TOPICS, STAGES, check
from tests.stages.running import RULES, Run
from tests.support.traffic import AS_OF, traffic


@pytest.mark.parametrize(
    "change", [{}, {"name": "new", "reads": ()}, {"name": "new", "reads": ("new",)}, {"name": "events"}]
)
def test_a_stage_needs_a_name_of_its_own_and_earlier_stages_to_read(change):
    with pytest.raises(ValueError, match="a name of its own"):
        check([*STAGES, replace(STAGES[-1], **change)])


@pytest.mark.parametrize("topic", ROW_TOPICS)
def test_the_stages_behind_one_topic_give_all_of_it(topic):
    events, whole = traffic(1, 300), Run()
    whole.step(events, AS_OF)
    pipeline = Pipeline(lambda _stage: MemoryTable(), RULES, [topic])
    pipeline.take_in(FactReader(RULES).gather(events))
    changes = [change for _, outputs in pipeline.publish(AS_OF.toordinal()) for change in outputs.rows]
    assert {key: value for name, key, value in changes if name == topic and value} == whole.published[topic]
    assert len(pipeline.tables) < len(STAGES)
