"""Short ways to look at what an input gave."""

import io

from revtide.producer.intake import Parsed, read_stream


def outcomes(data):
    return list(read_stream(io.BytesIO(data.encode() if isinstance(data, str) else data), "input"))


def events_in(results):
    return [event for result in results if isinstance(result, Parsed) for event in result.events]


def events(data):
    return events_in(outcomes(data))


def ids(data):
    return [event.id for event in events(data)]


def only(data):
    """The one event of an input, apart from the review that GitHub's mail puts around a comment."""
    (event,) = (event for event in events(data) if event.kind != "reviewed" or event.text)
    return event


def refusal(data, kind):
    """The reason for the one outcome of an input, which must be of this kind."""
    (outcome,) = outcomes(data)
    assert isinstance(outcome, kind), outcome
    return outcome.reason


def body_of(raw):
    return raw.partition(b"\n\n")[2].decode()


def with_body(raw, body):
    return raw.partition(b"\n\n")[0] + b"\n\n" + (body.encode() if isinstance(body, str) else body)
