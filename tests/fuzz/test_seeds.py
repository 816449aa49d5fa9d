import pytest

from revtide.producer.intake import Parsed
from tests.fuzz.readers import READERS, check


@pytest.mark.parametrize("name", READERS)
def test_the_fuzzer_starts_from_inputs_that_give_events(name):
    for seed in READERS[name].seeds():
        check(outcomes := list(READERS[name].read(seed)))
        assert any(isinstance(outcome, Parsed) for outcome in outcomes), seed
