"""Synthetic findings at a fixed moment."""

from datetime import UTC, date, datetime, timedelta

from revtide.health.judging import Observation, judge
from revtide.health.report import FeedReport
from revtide.runners import RunnerStatus
from revtide.settings.health import HealthSettings

NOW = datetime(2025, 3, 5, 12, tzinfo=UTC)
WELL = RunnerStatus(date(2025, 3, 5), 100, 0, True, 0, newest_event=NOW - timedelta(days=400))
KAFKA = WELL._replace(workers=2, partitions=4, handoffs_behind=0)


def ago(**span):
    return NOW - timedelta(**span)


def report(mode="following", **fields):
    usual = {"source": "dev@x.test", "release": "1", "written_at": ago(seconds=4), "last_success": NOW}
    return FeedReport(mode=mode, **usual | fields)


def health(*reports, runner=WELL, lag=0, **limits):
    return judge(Observation(NOW, reports, runner, lag), HealthSettings(**limits))
