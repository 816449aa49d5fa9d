"""Fixtures for every part: the broker, the two runners, and the real data."""

import gc
import os
import tempfile
from contextlib import ExitStack, closing

import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support.broker import shared_broker, sharing_a_broker  # noqa: E402
from tests.support.processes import ROOT, missing  # noqa: E402
from tests.support.runners import EmbeddedRunner, KafkaRunner  # noqa: E402

MARKED_FIXTURES = {"broker": "kafka", "browser": "browser", "dovecot": "own_server", "postfix": "own_server"}
MARKED_FOLDERS = {"faults": "faults", "deployment": "own_server"}


def pytest_configure(config):
    """A developer's own settings must not send a test to their store."""
    for name in [name for name in os.environ if name.upper().startswith("REVTIDE_")]:
        del os.environ[name]
    # Without cached bytecode, each of the many programs that tests start takes twice as long to load.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    gc.set_threshold(50_000, 20, 100)  # As the program does, since the tests hold as many objects.
    if not hasattr(config, "workerinput"):  # The other test processes inherit these variables.
        config.add_cleanup((stack := ExitStack()).close)
        os.environ["XDG_CACHE_HOME"] = stack.enter_context(tempfile.TemporaryDirectory())
        stack.enter_context(sharing_a_broker())


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        for marker in *map(MARKED_FIXTURES.get, item.fixturenames), MARKED_FOLDERS.get(item.path.parent.name):
            if marker:
                item.add_marker(marker)


def pytest_collection_finish():
    gc.freeze()  # What is loaded by now stays, and no collection need look at it.


@pytest.fixture(scope="session")
def broker():
    """All test processes share it. A test that harms its broker starts its own."""
    return shared_broker()


@pytest.fixture(scope="session")
def shared_data():
    """Real mail, which is not the project's to ship."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        missing(f"the folder of real mail, {folder}, is not beside this checkout")
    return folder


@pytest.fixture
def embedded(tmp_path):
    with closing(EmbeddedRunner(tmp_path / "embedded")) as runner:
        yield runner


@pytest.fixture
def kafka(tmp_path, broker):
    with closing(KafkaRunner(tmp_path / "kafka", broker.address)) as runner:
        yield runner


@pytest.fixture(params=["embedded", pytest.param("kafka", marks=pytest.mark.kafka)])
def runner(request):
    return request.getfixturevalue(request.param)
