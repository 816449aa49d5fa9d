"""What a runner sent to the topics of rows, record by record and read without revtide."""

import json
import sqlite3
from collections import Counter
from contextlib import closing

from revtide.stages.topology import ROW_TOPICS
from revtide.store.compression import unpacked
from tests.support.broker import records


class Publications:
    """Everything up to now. The embedded store keeps only each key's last record."""

    def __init__(self, runner):
        self._runner = runner
        self._records = {
            place: (topic, key, json.loads(value) if value else None)
            for place, topic, key, value in (_on_kafka if runner.name == "kafka" else _in_store)(runner)
        }
        latest = {(topic, key): row for topic, key, row in self._records.values()}
        self.rows = {place: row for place, row in latest.items() if row}

    def since(self):
        """The topic, key and row of each later record. A deletion has None."""
        return self._added_in(Publications(self._runner))

    def assert_only_differences_since(self):
        """Every later record gave a key that had to change its final value, and nothing else was sent.

        So no row that stays was deleted, no total fell back, and no alert was cleared and raised again.
        Returns how many were sent to each topic.
        """
        now = Publications(self._runner)
        sent = self._added_in(now)
        for topic, key, row in sent:
            assert row == now.rows.get((topic, key)), f"{topic} {key} was given a value that did not last"
            assert _but_for_day(row) != _but_for_day(self.rows.get((topic, key))), f"{topic} {key} is no news"
        assert len(sent) == len({(topic, key) for topic, key, _ in sent})
        return Counter(topic for topic, _, _ in sent)

    def _added_in(self, later):
        return [record for place, record in later._records.items() if self._records.get(place) != record]


def _but_for_day(row):
    return row and row | {"as_of": None}


def _on_kafka(runner):
    existing = runner.topics()
    for topic in ROW_TOPICS:
        for one in records(runner.address, runner.topic(topic)) if runner.topic(topic) in existing else ():
            yield (topic, one.partition, one.offset), topic, one.key.decode(), one.value


def _in_store(runner):
    with closing(sqlite3.connect(runner.db)) as store:
        stored = store.execute("SELECT seq, topic, key, value FROM rows ORDER BY seq")
        return [(seq, topic, key, value and unpacked(value)) for seq, topic, key, value in stored]
