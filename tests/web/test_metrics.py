"""The review figures in /metrics, and the docs' alert rules on them, judged by Prometheus's own promtool."""

import json
import re
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from revtide.web import metrics
from tests.health.test_prometheus import promtool, selector
from tests.support.stories import story
from tests.support.traffic import NOON, event
from tests.web.serving import serving

DOCS = Path(__file__).parents[2] / "docs" / "api.md"

EVENTS = [
    *(one for number in range(1, 22) for one in story(number, "alice: opened", repo="acme/busy")),
    *story(5000, "alice: opened", ago=4, repo="acme/slow"),
    event("comment", actor="bob", number=5000, repo="acme/slow", time=NOON),
    *story(1, "alice: opened", "bob: Why?", "bob: merged", repo="acme/quick"),
]


def review_samples(text):
    families = text_string_to_metric_families(text)
    return [one for family in families for one in family.samples if one.name.startswith("revtide_review_")]


def figures(text):
    return {(one.name[15:], *one.labels.values()): one.value for one in review_samples(text)}


def test_each_repository_has_its_figures_and_the_documented_rules_fire_on_them(embedded, tmp_path):
    embedded.write(EVENTS)
    with serving(embedded.settings()) as api:
        api.get("repositories")
        text = api.ask("/metrics").text
    promtool("check", "metrics", stdin=text)
    assert {name: value for name, value in figures(text).items() if value} == {
        ("backlog", "acme/busy"): 21,
        ("unanswered", "acme/busy"): 21,
        ("backlog", "acme/slow"): 1,
        ("backlog_is_lower_bound", "acme/slow"): 1,
        ("median_first_response_seconds", "acme/slow", "30d"): 4 * 86400,
        ("median_first_response_seconds", "acme/quick", "30d"): 60,
    }

    (tmp_path / "rules.yml").write_text(re.search(r"```yaml\n(.*?)```", DOCS.read_text(), re.DOTALL)[1])
    series = [
        {"series": selector(one.name, one.labels), "values": f"{one.value:f}x420"}
        for one in review_samples(text)
    ]
    firing = [
        {"alertname": name, "eval_time": "7h", "exp_alerts": [{"exp_labels": {"repo": repo}}]}
        for name, repo in (("ManyUnanswered", "acme/busy"), ("SlowFirstResponse", "acme/slow"))
    ]
    test = {"interval": "1m", "input_series": series, "alert_rule_test": firing}
    (tmp_path / "test.yml").write_text(json.dumps({"rule_files": ["rules.yml"], "tests": [test]}))
    promtool("test", "rules", tmp_path / "test.yml")


def test_series_are_bounded_and_a_scope_reaches_those_left_out(embedded, monkeypatch):
    monkeypatch.setattr(metrics, "MOST_REPOSITORIES", 2)
    embedded.write(EVENTS)
    with serving(embedded.settings()) as api:
        api.get("repositories")
        found, chosen = (figures(api.ask(f"/metrics{query}").text) for query in ("", "?repo=acme/quick"))
    assert {name[1] for name in found if len(name) > 1} == {"acme/busy", "acme/slow"}
    assert (found["repositories_left_out",], chosen["repositories_left_out",]) == (1, 0)
    assert chosen["backlog", "acme/quick"] == 0
