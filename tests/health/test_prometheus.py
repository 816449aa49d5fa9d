"""The metrics and the shipped alert rules, judged by Prometheus's own promtool."""

import json
import subprocess
from typing import get_args

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.parser import text_string_to_metric_families

from revtide.health import Health
from revtide.health.account import Kind
from revtide.health.judging import Observation, judge
from revtide.health.metrics import HealthCollector
from revtide.settings.health import HealthSettings
from tests.health.findings import KAFKA, NOW, ago, health, report
from tests.support.processes import ROOT, require

RULES = ROOT / "config" / "alerts.yml"
OF_THE_FEED = {"source": "dev@x.test"}

CASES = [
    (
        "RevtideStoreUnavailable",
        "critical",
        {},
        judge(Observation(NOW, [], store_error="down"), HealthSettings()),
    ),
    ("RevtideNoWorker", "critical", {}, health(runner=KAFKA._replace(workers=0))),
    ("RevtideFeedDown", "critical", OF_THE_FEED, health(report(written_at=ago(hours=1)), report(source="b"))),
    ("RevtideMailRejected", "warning", OF_THE_FEED, health(report(recent=[True] * 5))),
    ("RevtideBehind", "warning", {}, health(runner=KAFKA._replace(events_behind=9), lag=60)),
    ("RevtideUpgradeUnfinished", "warning", {}, health(runner=KAFKA._replace(unfinished="an upgrade"))),
    ("RevtideNoFeed", "warning", {}, health(max_hours_without_feed=1)),
    ("RevtideEventsOld", "warning", {}, health(max_event_age_hours=1)),
]


def exposed(found):
    registry = CollectorRegistry()
    registry.register(HealthCollector(lambda: found))
    return generate_latest(registry).decode()


def samples(found):
    families = text_string_to_metric_families(exposed(found))
    return [sample for family in families for sample in family.samples]


def promtool(*words, stdin=None):
    done = subprocess.run([require("promtool"), *words], input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def selector(name, labels):
    return name + "{" + ",".join(f"{key}={json.dumps(value)}" for key, value in labels.items()) + "}"


def scenario(found, firing, up=1):
    """An hour of what two servers expose. Nothing fires in the first minute, and then only ``firing``."""
    series = [(sample.name, sample.labels, sample.value) for sample in samples(found)] + [("up", {}, up)]
    alerts = 'ALERTS{alertstate="firing"}'
    expected = [
        {"labels": selector("ALERTS", {"alertstate": "firing", "job": "revtide"} | labels), "value": 1}
        for labels in firing
    ]
    return {
        "interval": "1m",
        "input_series": [
            {
                "series": selector(name, labels | {"job": "revtide", "instance": one}),
                "values": f"{value:f}x60",
            }
            for name, labels, value in series
            for one in "ab"
        ],
        "promql_expr_test": [
            {"expr": alerts, "eval_time": "1m", "exp_samples": []},
            {"expr": alerts, "eval_time": "45m", "exp_samples": expected},
        ],
    }


def test_each_kind_of_problem_fires_its_own_alert_once_and_health_fires_none(tmp_path):
    assert {problem.kind for *_, found in CASES for problem in found.problems} == set(get_args(Kind))
    down = [{"alertname": "RevtideDown", "severity": "critical", "instance": one} for one in "ab"]
    tests = [
        scenario(health(report(), report("stopped", source="b"), runner=KAFKA), []),
        scenario(Health(), down, up=0),
        *(
            scenario(found, [{"alertname": name, "severity": severity} | labels])
            for name, severity, labels, found in CASES
        ),
    ]
    (tmp_path / "tests.yml").write_text(json.dumps({"rule_files": [str(RULES)], "tests": tests}))
    promtool("check", "rules", "--lint-fatal", RULES)
    promtool("test", "rules", tmp_path / "tests.yml")


def test_metrics_are_per_source_and_well_formed_whatever_a_source_is_called():
    odd = 'C:\\mail "new"\n'
    failing = report(source=odd, error="no", failing_since=ago(minutes=1), recent=[True, False], rejected=7)
    found = health(report(), failing, report("stopped", source="gone"), runner=KAFKA)
    promtool("check", "metrics", stdin=exposed(found))
    values = {(sample.name, *sorted(sample.labels.values())): sample.value for sample in samples(found)}
    assert [values.get(("revtide_feed_up", one)) for one in ("dev@x.test", odd, "gone")] == [1, 0, None]
    assert values["revtide_feed_last_success_timestamp_seconds", odd] == NOW.timestamp()
    assert values["revtide_feed_rejected_ratio", odd] == 0.5
    assert values["revtide_feed_mails_total", odd, "rejected"] == 7
    assert (values["revtide_healthy",], values["revtide_workers",]) == (0, 2)
