"""The stages' own rows, computed without a runner."""

from revtide.stages.decoding import FactReader
from revtide.stages.pipeline import InMemory
from revtide.stages.topology import ROW_MODELS


def aggregate(events, as_of, rules):
    """Every row of every topic."""
    run = InMemory(rules)
    run.step(FactReader(rules).gather(events), as_of.toordinal())
    return {
        topic: {key: model.model_validate_json(value) for key, value in run.published[topic].items()}
        for topic, model in ROW_MODELS.items()
    }
