import gzip
import json
import subprocess
import sys

from revtide.producer.intake import Account, Rejected
from tests.parsing.outcomes import events, with_body
from tests.support.mails import mbox, notification, ordinary
from tests.support.runners import revtide
from tools.make_sample import SAMPLE, sample

MERGE = notification("merged")


def test_events_go_to_standard_output_and_the_account_to_standard_error(tmp_path):
    mails = [MERGE, MERGE, ordinary(), with_body(MERGE, "?")]
    (path := tmp_path / "dev\x1b.mbox").write_bytes(mbox(mails))
    done = revtide("parse", str(path), "-", stdin=notification("opened").decode())
    assert [json.loads(line)["kind"] for line in done.stdout.splitlines()] == ["merged", "merged", "opened"]
    assert done.stderr.splitlines() == [
        "5 mails: 3 parsed, 1 ignored, 1 rejected; 3 events",
        "  ignored, not a notification: 1",
        f"  rejected {tmp_path}/dev\\x1b.mbox, byte {len(mbox(mails[:3]))}: the body is in no known format",
    ]


def test_an_input_with_no_event_says_so_and_succeeds():
    done = revtide("parse", "-", stdin=ordinary().decode())
    assert done.stdout == ""
    assert "No events" in done.stderr


def test_inputs_that_cannot_be_read_are_named_and_fail_the_run_after_the_rest(tmp_path):
    (tmp_path / "half.gz").write_bytes(gzip.compress(mbox([MERGE, MERGE]))[:-12])
    done = revtide("parse", str(tmp_path / "gone"), str(tmp_path / "half.gz"), check=False)
    assert (done.returncode, len(done.stdout.splitlines())) == (1, 1)
    assert "gone: No such file" in done.stderr
    assert "half.gz: it is cut short" in done.stderr


def test_parsing_imports_no_kafka_client():
    command = [sys.executable, "-X", "importtime", "-m", "revtide", "parse", str(SAMPLE)]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "fast_mail_parser" in imported
    assert "faust" not in imported and "aiokafka" not in imported


def test_the_account_of_many_rejections_stays_short():
    account = Account()
    for number in range(1000):
        account.add(Rejected(b"", f"place {number}", "why"))
    assert account.lines()[50:52] == ["  rejected place 49: why", "  rejected 950 more"]


def test_the_shipped_sample_is_what_its_generator_writes():
    assert SAMPLE.read_bytes() == sample()
    assert {event.kind for event in events(sample())} == {
        "opened",
        "comment",
        "inline_comment",
        "merged",
        "closed",
    }
