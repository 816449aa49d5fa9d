"""The rights that docs/operating.md lists for each role are enough, and each of them is needed."""

import asyncio
import itertools
import re
from contextlib import closing

import pytest
from aiokafka.protocol.admin import CreateAclsRequest, DescribeAclsRequest, DescribeAclsRequest_v1

from revtide.kafka.worker.admission import admit
from revtide.model.rejected import Rejected
from revtide.runners import open_reader, open_sink
from revtide.stages.topology import TOPICS
from revtide.support.errors import RevtideError
from tests.support.broker import administer, started_broker
from tests.support.processes import ROOT, complete, eventually
from tests.support.runners import KafkaRunner
from tests.support.traffic import AS_OF, event

pytestmark = [pytest.mark.kafka, pytest.mark.own_server]

PASSWORD = "synthetic-Passw0rd"
USERS = [f"user{number}" for number in range(60)]
KINDS = {"topic": 2, "group": 3}
OPERATIONS = {
    "Read": 3,
    "Write": 4,
    "Create": 5,
    "Delete": 6,
    "Describe": 8,
    "DescribeConfigs": 10,
    "AlterConfigs": 11,
}
LITERAL, PREFIXED, ALLOW = 3, 4, 3

_unused = iter(USERS)


def documented(role):
    """``(kind, name, operation)`` for each right in the role's rows of the table."""
    page = (ROOT / "docs" / "operating.md").read_text()
    rows = re.findall(rf"(?m)^\| {role} \| (topic|group)s? (.*?) \| (.*?) \|", page)
    assert rows
    return [
        (kind, name, operation)
        for kind, names, operations in rows
        for name in re.findall("`(.*?)`", names)
        for operation in operations.split(", ")
    ]


@pytest.fixture(scope="module")
def strict_broker(tmp_path_factory):
    """Whoever does not log in is the administrator."""
    passwords = " ".join(f'user_{user}="{PASSWORD}"' for user in USERS)
    properties = {
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.login.plain.sasl.jaas.config": (
            f"org.apache.kafka.common.security.plain.PlainLoginModule required {passwords};"
        ),
    }
    folder = tmp_path_factory.mktemp("strict")
    with started_broker(folder, listeners={"LOGIN": "SASL_PLAINTEXT"}, properties=properties) as broker:
        yield broker


@pytest.fixture
def owner(strict_broker, tmp_path):
    with closing(KafkaRunner(tmp_path, strict_broker.address)) as runner:
        yield runner


@pytest.fixture(scope="module")
def filled(strict_broker, tmp_path_factory):
    """A prefix with rows, and a worker."""
    with closing(KafkaRunner(tmp_path_factory.mktemp("filled"), strict_broker.address)) as runner:
        runner.write([event("comment")])
        runner.catch_up(AS_OF)
        yield runner


@pytest.fixture
def login(strict_broker):
    """Gives the settings of a new user who has these rights to the runner's prefix."""

    def grant(runner, rights, topics=TOPICS):
        user = next(_unused)

        async def create(admin):
            for (kind, pattern, operation), topic in itertools.product(rights, topics):
                if "TOPIC" not in pattern and topic != topics[0]:
                    continue
                name = (
                    pattern.replace("PREFIX", runner.prefix).replace("TOPIC", topic).replace("GROUP", "bot")
                )
                resource = KINDS[kind], name.rstrip("*"), PREFIXED if name.endswith("*") else LITERAL
                request = CreateAclsRequest(*resource, f"User:{user}", "*", OPERATIONS[operation], ALLOW)
                assert (await admin._send_request(request)).creation_responses[0][0] == 0
            last = DescribeAclsRequest(*resource, f"User:{user}", "*", OPERATIONS[operation], ALLOW)
            last._CLASSES = (DescribeAclsRequest_v1,)
            while not (await admin._send_request(last)).resources:
                await asyncio.sleep(0.01)  # The broker hears of it a moment after the controller.

        administer(runner.address, create)
        address = f"127.0.0.1:{strict_broker.ports['LOGIN']}"
        return {
            "broker": address,
            "sasl_mechanism": "PLAIN",
            "sasl_username": user,
            "sasl_password": PASSWORD,
        }

    return grant


def variables(settings):
    return {f"REVTIDE_{name.upper()}": value for name, value in settings.items()}


async def subscribe(settings):
    async with open_reader(settings) as reader:
        batches = reader.read(["reviewers"], group="bot")
        assert [change.key async for batch in batches for change in batch.changes] in (["alice"], [])


async def look(settings):
    async with open_reader(settings) as reader:
        assert [change async for batch in reader.read(TOPICS) for change in batch.changes]
        assert (await reader.status()).workers == 1
        assert (await reader.status()).as_of == AS_OF


async def feed(settings):
    async with open_sink(settings) as sink:
        await sink.write([event("comment")], [odd := Rejected(b"odd", "a.eml", "odd")], {"feed": "here"})
        assert (await sink.cursor("feed"), await sink.kept()) == ("here", [odd])
        await sink.settle()


ROLES = {"Subscriber": subscribe, "Reader": look, "Producer": feed}


def warnings(caplog):
    return [record.getMessage() for record in caplog.records if record.name.startswith("revtide")]


@pytest.mark.parametrize("role", ROLES)
def test_a_roles_rights_are_enough(filled, login, caplog, role):
    complete(ROLES[role](filled.settings(**login(filled, documented(role)))))

    assert not warnings(caplog)


@pytest.mark.parametrize(
    ("role", "right"),
    [(role, right) for role in ROLES for right in documented(role)],
    ids=lambda value: value if isinstance(value, str) else f"{value[2]}-{value[1]}",
)
def test_a_missing_right_is_named(filled, login, caplog, role, right):
    settings = filled.settings(**login(filled, [one for one in documented(role) if one != right]))

    if right[2] == "DescribeConfigs":
        complete(ROLES[role](settings))
        (warning,) = warnings(caplog)
        assert f"without the DescribeConfigs right to {filled.prefix}." in warning
    else:
        name = re.sub(r"TOPIC.*|\*", "", right[1]).replace("PREFIX", filled.prefix).replace("GROUP", "bot")
        with pytest.raises(RevtideError, match=f"lacks a right to the (consumer )?{right[0]} {name}"):
            complete(ROLES[role](settings))


def test_the_command_subscribes_with_a_right_to_one_public_topic(filled, login):
    user = login(filled, [("topic", "PREFIX.TOPIC.v1", "Read")], ["reviewers"])

    done = filled.run("subscribe", "reviewers", "--once", "--broker", user["broker"], env=variables(user))

    assert ("alice" in done.stdout, done.stderr) == (True, "")


def add_worker(owner, user):
    owner.as_of = AS_OF
    return owner.add_worker("--broker", user["broker"], env=variables(user))


def test_a_workers_rights_are_enough_to_make_the_topics_to_work_to_rebuild_and_to_forget(owner, login):
    user = login(owner, documented("Worker"))
    worker = add_worker(owner, user)
    eventually(lambda: owner.watch_workers() or len(owner.topics()) > len(TOPICS))
    owner.write([event("comment")])
    assert list(owner.rows("reviewers")) == ["alice"]
    owner.stop_workers()

    owner.configure(extra_bots="alice")
    rebuilt = owner.run("rebuild", "--broker", user["broker"], "--as-of", AS_OF, env=variables(user))
    add_worker(owner, user)

    assert owner.rows("reviewers")["alice"]["is_bot"]
    assert (worker.err, "right" in rebuilt.stderr) == ("", False)

    owner.run("forget", "alice", "--yes", "--wait", "--broker", user["broker"], env=variables(user))
    assert "alice" not in owner.rows("reviewers")


@pytest.mark.parametrize(
    ("lacking", "instead", "named"),
    [
        (("group", "PREFIX", "Read"), [], "right to the consumer group test-"),
        (("group", "PREFIX", "Read"), [("group", "PREFIX", "Describe")], "right to the consumer group test-"),
        (("topic", "PREFIX.*", "Read"), [], "right to the topic test-"),
        (("topic", "PREFIX.*", "Write"), [], "right to write to any topic"),
        (("topic", "PREFIX.*", "Create"), [], "lacks the Create right"),
    ],
    ids=["group", "group-seen-only", "read", "write", "create"],
)
def test_a_worker_that_lacks_a_right_is_not_admitted_and_names_it(owner, login, lacking, instead, named):
    rights = documented("Worker")
    rights.remove(lacking)
    if lacking[2] != "Create":
        owner.write([event("comment")])

    with pytest.raises(RevtideError, match=named):
        complete(admit(owner.settings(**login(owner, rights + instead))))
