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
    (App._on_partitions_revoked, "await T(self.on_partitions_revoked.send)(revoked)"),
    (TableManager.on_start, "await self.sleep(1.0)"),
    (Recovery._add, "table.persisted_offset(tp)"),
    (Recovery._slurp_changelogs.fun, "await table.on_changelog_event(event)"),
    (App.transport.fget, "self._transport = self._new_transport()"),
    (Service.crash, "self._crash(reason)"),
    (Service._wait_stopped, "self._crashed.wait()"),
    (Consumer.__mro__[1].__init__, "self._thread = self._new_consumer_thread()"),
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

REASONS = {
    "Faust spends 200 µs on a message, several times what an event costs, so a fetch is one message": (
        "_new_transport _new_consumer_thread _fetch_records _to_message"
    ),
    "Faust fetches without bound while the agents are busy": "_getmany",
    "Faust's consumer lacks the lease's timeouts and the login": "_create_worker_consumer",
    "Records that Faust drops around a rebalance must show as a gap": "_subscription",
    "A frozen worker would write over its successor": "_coordinator _send_req _sender _send_produce_req",
    "A worker that stops would hold its partitions for a whole session": "_maybe_leave_group",
    "A header key that is not UTF-8 stops the consumer for good": "_buffer _maybe_uncompress",
    "Closing an idempotent producer hangs while the broker is away": "_closed _message_accumulator",
    "One frozen broker of three holds up every question for 40 seconds": (
        "_client _bootstrap_servers _conns _get_conn _metadata_update"
    ),
    "Asking about a topic can create it with the wrong settings": "_get_cluster_metadata",
    "Under KRaft the controller that is named may be down": "_send_to_controller",
    "There is no call for a topic's id or a group's rights, and one hides a failure": "_send_request",
}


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


def test_every_private_name_in_use_is_in_the_hooks_has_a_reason_and_is_watched_here():
    watched = {name for caller, call in CALLS for name in re.findall(r"\w+", f"{caller.__name__} {call}")}
    used = {file: foreign_private_names(file) for file in RUNNER.rglob("*.py")}
    assert {file.parent.name for file, names in used.items() if names} == {"hooks"}
    assert set().union(*used.values()) == set(" ".join(REASONS.values()).split()) <= watched


def test_the_compression_level_reaches_the_batches():
    compress_quickly()
    batch = filled_batch(1000, GZIP, 0, [(b"", b"a" * 400, None)] * 3)
    assert batch.record_count() == 2
    built = bytes(batch._build())
    assert built[built.index(b"\x1f\x8b") + 8] == 4  # gzip's mark for its fastest level
