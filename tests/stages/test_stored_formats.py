"""What tables, changelogs and handoffs hold. A change here needs a new COMPUTATION_VERSION."""

import json
from zlib import crc32

import msgspec
import pytest

from revtide.model.rules import Rules
from revtide.stages.facts import Fact
from revtide.stages.recipe import COMPUTATION_VERSION, Recipe
from revtide.support.errors import RevtideError
from tests.stages.running import Run
from tests.stages.stories import KEY, REPO, did
from tests.support.traffic import AS_OF

DAY, TIME, FORM = 739067, 1719748800, 2820114815


def test_the_parts_of_each_stage_keep_their_form_and_hold_no_text():
    run, name, path = Run(Rules()), "/inline_comment/7", "src/main.py"
    text = "LGTM. Private words for @carol"
    run.step([did("Bob", "inline_comment", comment_id=7, text=text)], AS_OF)
    stored = {
        (stage, owner): msgspec.msgpack.decode(value)
        for stage, owner, _, value in run.parts
        if not owner.startswith("!")
    }
    activity = [["unknown", None, 0, 0, None, None, None], {"bob": {DAY: 1}}, {}]
    (clue,), (fact,) = stored.pop(("findings", "bot:bob")), stored.pop(("pull-requests", KEY))
    assert COMPUTATION_VERSION == 3
    assert clue == [DAY, crc32(name.encode(), 1), FORM, 1, TIME // 3600]
    assert fact[:9] == [DAY, TIME, 3, name, "inline_comment", "bob", path, "Fix the build", False]
    assert (len(fact), "Private" in str(fact)) == (len(Fact.__struct_fields__), False)
    assert stored == {
        ("repositories", REPO): [activity, True, False, {(DAY, path): 1}, ["other"]],
        ("reviewers", "bob"): [
            True, 1, 0, 0, 0, False, True, False, False, DAY, DAY, None, {DAY: 1}, {path: 1}, None, False,
            ["other"], False,
        ],
        ("history", REPO): [activity, {}, [[DAY, count, 1] for count in ("+", "#", "?", "other")], []],
    }  # fmt: skip
    assert [(owner, name) for _, owner, name, _ in run.parts if owner.startswith("!")] == [
        (f"!{REPO}", f"topic history {REPO}@{period}") for period in ("2024-06", "2024-W26")
    ]


def stored_recipe(rules, *, without=(), defaults_then=None, **fields):
    """As another release would have stored it: one that lacked some rules, or had other defaults."""
    recipe = json.loads(Recipe.current(rules).model_dump_json())
    recipe["rules"] = {name: value for name, value in recipe["rules"].items() if name not in without}
    recipe["rules"] |= defaults_then or {}
    return Recipe.model_validate_json(json.dumps(recipe | fields))


def test_a_recipe_holds_for_its_own_rules_and_names_what_the_user_changed():
    rules = Rules(extra_bots="ci", stalled_days=3)
    recipe = stored_recipe(rules)
    assert set(recipe.model_dump()) == {"rules", "version", "stages", "chosen", "own_stages"}
    assert recipe.holds_for(rules)
    assert not recipe.holds_for(Rules(extra_bots="ci"))
    assert recipe.rules_today.differences(Rules(extra_bots="ci", windows="2d")) == ["windows", "stalled_days"]


@pytest.mark.parametrize(
    "then",
    [
        {"version": COMPUTATION_VERSION - 1},
        {"stages": ["pull-requests", "repositories", "reviewers"]},
        {"without": ["people"]},
        {"defaults_then": {"bot_logins": ["asfbot"]}},
    ],
    ids=["an older computation", "a new stage", "a new rule", "a longer list of bots"],
)
def test_what_a_release_changed_calls_for_an_upgrade_and_is_not_laid_to_the_user(then):
    rules = Rules(stalled_days=3)
    recipe = stored_recipe(rules, **then)
    assert (recipe.holds_for(rules), recipe.rules_today.differences(rules)) == (False, [])
    assert recipe.rules_today.differences(rules) == []


def test_a_later_releases_recipe_is_refused():
    stored_recipe(Rules()).refuse_if_newer("the store")
    with pytest.raises(RevtideError, match="the store come from a later revtide"):
        stored_recipe(Rules(), version=COMPUTATION_VERSION + 1).refuse_if_newer("the store")
