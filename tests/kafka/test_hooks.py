"""Fails when Faust or aiokafka changes something private that revtide.kafka.hooks relies on."""

import ast
import inspect
import re
from pathlib import Path

import pytest
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.client import AIOKafkaClient
from aiokafka.consumer.fetcher import Fetcher, PartitionRecords
from aiokafka.consumer.group_coordinator import CoordinatorGroupRebalance, GroupCoordinator
from aiokafka.producer.message_accumulator import BatchBuilder
from aiokafka.producer.sender import Sender
from aiokafka.record.default_records import _DefaultRecordBatchPy
from faust import App
from faust.tables.manager import TableManager
from faust.tables.recovery import Recovery
from faust.transport.drivers.aiokafka import AIOKafkaConsumerThread, Consumer
from mode import Service

from revtide import kafka
from revtide.kafka.hooks.producing import GZIP, compress_quickly, filled_batch

RUNNER = Path(kafka.__file__).parent
CALLS = [
    (Sender._sender_routine, "self._send_produce_req(node_id, node_batches)"),
    (BatchBuilder.__init__, "compression_type"),
    (
        BatchBuilder.append,
        "self._builder.append(\n            self._relative_offset,",
    ),
    (BatchBuilder.record_count, "return self._relative_offset"),
    (GroupCoordinator._do_heartbeat, "await self._send_req(request)"),
    (CoordinatorGroupRebalance._send_sync_group_request, "self._coordinator._send_req(request)"),
    (GroupCoordinator.close, "self._maybe_leave_group()"),
    (AIOKafkaConsumerThread._create_consumer, "self._create_worker_consumer(transport)"),
    (AIOKafkaConsumerThread.getmany, "self._fetch_records,"),
    (AIOKafkaConsumerThread._seek_wait, "consumer.seek(tp, offset)"),
    (Consumer.seek_to_committed, "self._thread.seek_to_committed()"),
    (Consumer._wait_next_records, "await self._getmany("),
    (Consumer._wait_next_records, "await self.sleep(1)"),
    (Consumer.getmany, "self._to_message"),
    (Consumer._commit, "self._thread.commit(offsets)"),
    (App._on_partitions_revoked, "await T(self.on_partitions_revoked.send)(revoked)"),
    (TableManager.on_start, "await self._update_channels()\n            await self.recovery.start()"),
    (Recovery._add, "table.persisted_offset(tp)"),
    (Recovery._slurp_changelogs.fun, "await table.on_changelog_event(event)"),
    (App.transport.fget, "self._transport = self._new_transport()"),
    (Service.crash, "self._crash(reason)"),
    (Service._crash, "self._crashed.set()"),
    (Consumer.__mro__[1].__init__, "self._thread = self._new_consumer_thread()"),
    (AIOKafkaConsumerThread._ensure_consumer, "return self._consumer"),
    (AIOKafkaConsumer.assignment, "self._subscription.assigned_partitions()"),
    (Fetcher._fetch_requests_routine, "self._subscriptions.subscription.assignment"),
    (AIOKafkaConsumer.start, "await self._client.bootstrap()"),
    (AIOKafkaProducer.stop, "self._closed = True"),
    (AIOKafkaProducer.stop, "self._message_accumulator.close()"),
    (AIOKafkaProducer.stop, "self._sender.sender_task"),
    (AIOKafkaClient.hosts.fget, "self._bootstrap_servers"),
    (AIOKafkaClient.ready, "await self._get_conn(node_id, group=group)"),
    (AIOKafkaClient._get_conn, "async with self._get_conn_lock:"),
    (AIOKafkaClient._get_conn, "self._conns[conn_id] = "),
    (AIOKafkaClient._md_synchronizer, "await self._metadata_update(self.cluster, topics)"),
    (AIOKafkaClient.set_topics, "self._topics = set(topics)"),
    (AIOKafkaAdminClient.describe_topics, "await self._get_cluster_metadata(topics=topics)"),
    (AIOKafkaAdminClient.create_topics, "await self._send_to_controller("),
    (
        AIOKafkaAdminClient.list_consumer_group_offsets,
        "await self._send_request(request, group_coordinator_id)",
    ),
    (Fetcher._proc_fetch_request, "MemoryRecords(part_data[-1])"),
    (PartitionRecords._unpack_records, "for record in next_batch:"),
    (PartitionRecords._consumer_record, "value = record.value"),
    (Fetcher.fetched_records, "res_or_error.getall(max_records)"),
    (_DefaultRecordBatchPy._maybe_uncompress, "self._buffer = bytearray(uncompressed)"),
    (_DefaultRecordBatchPy.__iter__, "self._maybe_uncompress()"),
]


@pytest.mark.parametrize(("caller", "call"), CALLS, ids=lambda value: getattr(value, "__qualname__", ""))
def test_the_library_still_goes_through_the_hook(caller, call):
    assert call in inspect.getsource(caller)


def foreign_private_names(file):
    """Private attributes of other objects, and private names that a subclass uses or overrides."""
    tree = ast.parse(file.read_text())
    names = {
        node.attr
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) not in ("self", "cls")
    }
    for subclass in (node for node in ast.walk(tree) if isinstance(node, ast.ClassDef) and node.bases):
        if file.parent.name == "hooks":
            names |= {node.attr for node in ast.walk(subclass) if isinstance(node, ast.Attribute)}
            names |= {node.name for node in subclass.body if hasattr(node, "name")}
    return {name for name in names if re.fullmatch(r"_[a-z]\w*", name)} - {"_replace", "_asdict", "_exit"}


def test_every_private_name_in_use_is_in_the_hooks_and_is_watched_here():
    watched = {name for caller, call in CALLS for name in re.findall(r"\w+", f"{caller.__name__} {call}")}
    used = {file: foreign_private_names(file) for file in RUNNER.rglob("*.py")}
    assert {file.parent.name for file, names in used.items() if names} == {"hooks"}
    assert set().union(*used.values()) - watched == set()


def test_the_compression_level_reaches_the_batches():
    compress_quickly()
    batch = filled_batch(1000, GZIP, 0, [(b"", b"a" * 400, None)] * 3)
    assert batch.record_count() == 2
    built = bytes(batch._build())
    assert built[built.index(b"\x1f\x8b") + 8] == 4  # gzip's mark for its fastest level
