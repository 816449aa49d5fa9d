from datetime import timedelta
from textwrap import indent

import pytest

from revtide.model.events import GITHUB_FORMAT, MAX_TEXT
from revtide.producer.intake import Ignored, Rejected
from tests.parsing.outcomes import body_of, events, ids, only, outcomes, refusal, with_body
from tests.support.mails import ERAS, KINDS, NOON, notification, ordinary

EVERY = [(era, kind) for era, kinds in KINDS.items() for kind in kinds]
ASF = [(era, kind) for era, kind in EVERY if era != "github"]
TRAILER = b"\n" + b"-" * 69 + b"\nTo unsubscribe, e-mail: dev-unsubscribe@acme.example.org\n"


@pytest.mark.parametrize(("era", "kind"), EVERY)
def test_every_action_of_every_era_gives_its_event(era, kind):
    event = only(notification(kind, era=era, repo="Acme/Widgets", number=7, actor="Bob", comment_id=55))
    token = f"bob@{int(NOON.timestamp())}" if kind in ("opened", "reopened", "merged", "closed") else "55"
    assert event.id == f"acme/widgets#7/{kind}/{token}"
    assert (event.kind, event.key, event.target, event.actor) == (
        kind,
        "acme/widgets#7",
        "pull_request",
        "Bob",
    )
    assert (event.time, event.title, event.title_cut) == (NOON, "Make widgets spin", False)
    assert event.path == ("src/widget.py" if kind == "inline_comment" else None)
    silent = kind in ("merged", "closed", "comment_removed") or (era, kind) == ("github", "reopened")
    assert event.text == (None if silent else "Looks fine to me.")
    assert event.provenance.list == "dev.acme.example.org"
    assert (event.provenance.format == GITHUB_FORMAT) == (era == "github")
    assert "pat@example.org" not in event.model_dump_json()


@pytest.mark.parametrize("era", ["G2", "G3", "G4", "G5", "github"])
@pytest.mark.parametrize("kind", ["opened", "comment", "closed"])
def test_the_link_says_whether_it_is_an_issue(era, kind):
    event = only(notification(kind, era=era, target="issue"))
    assert (event.kind, event.target, event.title) == (kind, "issue", "Make widgets spin")


@pytest.mark.parametrize("era", ["G3", "G4", "G5"])
def test_a_batch_gives_an_event_for_each_comment(era):
    raw = notification(
        "inline_comment", era=era, comment_id=9, batch=[("b.py", "Two\n\n  lines"), ("b.py", "")]
    )
    assert [(event.id.rpartition("/")[2], event.path, event.text) for event in events(raw)] == [
        ("9", "src/widget.py", "Looks fine to me."),
        ("9.1", "b.py", "Two\n\n  lines"),
        ("9.2", "b.py", None),
    ]


@pytest.mark.parametrize("era", ERAS)
@pytest.mark.parametrize("kind", ["comment", "inline_comment", "opened"])
@pytest.mark.parametrize("quoted_era", ["G1", "G2", "G3", "G5"])
def test_a_comment_that_quotes_a_notification_is_one_event_with_its_whole_text(era, kind, quoted_era):
    quoted = body_of(notification("inline_comment", era=quoted_era, actor="mallory", number=2))
    text = f"See:\n##########\n-- \n---\n{quoted}\nFrom here on, fine."
    event = only(notification(kind, era=era, text=text) + TRAILER)
    assert (event.actor, event.number, event.text) == ("alice", 1, text)


def test_a_hunk_that_looks_like_a_footer_or_a_block_is_only_a_hunk():
    raw = notification("inline_comment", batch=[("b.py", "Second")]).replace(
        b"-    return None", b"-- \n-------------\n ##########\n x.py:\n ##########\n Review Comment:"
    )
    assert [event.text for event in events(raw)] == ["Looks fine to me.", "Second"]


@pytest.mark.parametrize("era", [*ERAS, "github"])
@pytest.mark.parametrize("lead", ["", "I disagree.\n\nOn Tuesday, GitBox wrote:\n"])
def test_a_reply_that_quotes_a_notification_is_ignored(era, lead):
    raw = notification("inline_comment", era=era)
    subject = raw.decode().partition("Subject: ")[2].partition("\n")[0]
    reply = ordinary(lead + indent(body_of(raw), "> "), subject=f"Re: {subject}")
    assert refusal(reply, Ignored) == "not a notification"


def test_a_reply_that_starts_with_an_unmarked_quotation_is_ignored():
    body = body_of(notification("closed", era="G1"))
    assert refusal(ordinary(body, subject="RE: [GitHub] widgets pull request #1: x"), Ignored)


def test_a_persons_mail_that_starts_like_a_notification_is_ignored():
    assert refusal(ordinary("Alice merged PR #12: shall we release?\n"), Ignored) == "not a notification"


@pytest.mark.parametrize("era", [*ERAS, "github"])
@pytest.mark.parametrize(
    "title",
    [
        "Undo #12: again",
        "URL: https://github.com/a/b/pull/9",
        "[PR] [X-1] a [b]",
        "issue #3: (x)",
        "naïve 日本",
    ],
)
def test_odd_titles_paths_and_logins_are_kept(era, title):
    path = "docs/File path: a b:c --- d.md:"
    raw = notification("inline_comment", era=era, title=title, path=path, actor="dependabot[bot]")
    event = only(raw.replace(b"Subject: ", b"Subject: [acme-dev] "))
    assert (event.key, event.title, event.path, event.actor) == (
        "acme/widgets#1",
        title,
        path,
        "dependabot[bot]",
    )


@pytest.mark.parametrize(
    ("subject", "title"),
    [
        ("[PR] Spin (widgets)", "Spin"),
        ("[GH] Spin (widgets)", "Spin"),
        ("[PR] Spin [WIP]", "Spin [WIP]"),
        ("[dev] Re: [PR] Spin\n fast [widgets]", "Spin fast"),
        ("Commented: PR widgets/#1: Spin", "Spin"),
        ("Something happened", None),
        (None, None),
    ],
)
def test_a_projects_own_subject_gives_a_title_only_in_a_known_style(subject, title):
    assert only(notification("comment", headers={"Subject": subject})).title == title


def test_a_title_cut_in_the_subject_is_marked_and_the_openings_is_whole():
    title = "Spin " * 30 + "fast"
    comment, opening = (only(notification(kind, era="G1", title=title)) for kind in ("comment", "opened"))
    assert comment.title_cut and title.startswith(comment.title.removesuffix("..."))
    assert (opening.title, opening.title_cut) == (title, False)


def test_an_empty_description_is_no_text_and_a_long_one_is_cut():
    assert only(notification("opened", text="")).text is None
    assert only(notification("opened", text="a\n" * 50_000)).text == "a\n" * (MAX_TEXT // 2)


def test_the_diff_after_a_close_is_no_proof_of_a_merge():
    raw = notification("closed", era="G2") + b"\nThis is a PR merged from a forked repository.\n"
    assert only(raw).kind == "closed"


@pytest.mark.parametrize("relay", ["comment", "worklog"])
@pytest.mark.parametrize(("era", "kind"), ASF)
def test_a_jira_relay_gives_the_event_of_the_original(era, kind, relay):
    details = {"era": era, "text": "One\n\n> quoted\n\ntwo", "comment_id": None if era == "G1" else 5}
    original, copy = only(notification(kind, **details)), only(notification(kind, relay=relay, **details))
    assert (copy.id, copy.text, copy.path) == (original.id, original.text, original.path)
    assert copy.provenance.format == "jira"
    assert copy.title in (None, original.title)


def test_a_comment_without_an_id_is_known_by_its_author_day_and_words():
    def token(text="Ask pat@example.org about it", seconds=0, **details):
        return ids(notification("comment", era="G1", text=text, time=NOON + timedelta(0, seconds), **details))

    assert token() == token(seconds=40, relay="comment") == token("Ask  pat@example.org\nabout it")
    assert token() == token("Ask pat at example.org about it") == token("Ask pat(a)example.org about it")
    assert len({*token(), *token("Other words"), *token(seconds=86400), *token(actor="bob")}) == 4


def test_a_relay_cut_within_a_hunk_keeps_the_comments_before_the_cut():
    raw = notification("inline_comment", batch=[("b.sql", "x")], relay="comment")
    cut = raw[: raw.rindex(b"-    return")] + b"\n\n> Widgets stall\n"
    assert [(event.path, event.text) for event in events(cut)][1:] == [("b.sql", None)]


def test_a_jira_comment_by_a_person_is_ignored():
    raw = notification("comment", relay="comment").replace(b"ASF GitHub Bot", b"Pat Example")
    assert refusal(raw, Ignored) == "not a notification"


@pytest.mark.parametrize(
    ("subject", "body", "name"),
    [
        ("[D] Ideas [widgets]", "GitHub user bob created a discussion: Ideas\n", "discussion"),
        (
            "Re: [D] Ideas [widgets]",
            "GitHub user bob added a comment to the discussion: Ideas\n",
            "discussion",
        ),
        (
            "Re: [D] Ideas [widgets]",
            "GitHub user bob closed the discussion with a comment: x\n",
            "discussion",
        ),
        ('[GH] (widgets/main): Workflow run "CI" failed!', "The GitHub Actions job failed.\n", "Actions"),
        ('[GH] (widgets/fix(core)/npe): Workflow run "CI" failed!', "The job failed.\n", "Actions"),
        ("[widgets] Diff for: [GitHub] bob closed pull request #1: x", "diff --git a b\n", "Diff for"),
        (
            "[GitHub] widgets pull request: x",
            "Github user bob commented on the pull request:\n\n    https://github.com/a/b/commit/5f#c-1\n",
            "commit",
        ),
    ],
)
def test_other_mail_of_the_notifiers_is_ignored_by_name(subject, body, name):
    assert name in refusal(with_body(notification("comment", headers={"Subject": subject}), body), Ignored)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("", "no plain text"),
        ("bob admired PR #1:\nURL: https://github.com/a/b/pull/1\n", "no known format"),
        ("bob commented on PR #1:\n", "no link"),
        ("bob commented on PR #1:\nURL: https://example.org/a/b/pull/1\n", "no link"),
        ("Github user bob commented on the issue:\n", "no link"),
        ("bob commented on PR #1:\nURL: https://github.com/a/b/pull/1\n", "names no comment"),
        ("bob merged PR #1:\nURL: https://github.com/a/b/pull/2\n", "different numbers"),
        ("bob merged PR #0:\nURL: https://github.com/a/b/pull/0\n", "no valid event (number"),
        ("böb merged PR #1:\nURL: https://github.com/a/b/pull/1\n", "no valid event (actor"),
    ],
)
def test_a_notifiers_mail_that_cannot_be_read_is_rejected_whole(body, reason):
    raw = with_body(notification("comment"), body)
    (rejected,) = outcomes(raw)
    assert isinstance(rejected, Rejected)
    assert (rejected.raw, rejected.place) == (raw, "input")
    assert reason in rejected.reason


def test_a_notifications_subject_from_another_sender_is_enough_to_be_rejected():
    assert refusal(ordinary("?", subject="[GitHub] bob closed pull request #1: x"), Rejected)
    assert refusal(ordinary("?", subject="[GitHub] shall we move there?"), Ignored)
