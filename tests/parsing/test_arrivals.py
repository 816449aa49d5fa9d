"""Mail as it arrives gives the events of the clean mail, or is rejected with the true cause."""

import random

import pytest

from revtide.producer.intake import Ignored, Parsed, Rejected, read_again, read_mail, read_path
from tests.parsing import arrivals
from tests.parsing.arrivals import BANNERS, BREAKAGES, GATEWAYS
from tests.parsing.outcomes import body_of, events, events_in, only, outcomes, refusal, with_body
from tests.support.mails import KINDS, TOKEN, forwarded, mail, mbox, notification, ordinary

FORMS = [
    {"era": era, "kind": kind, "relay": relay}
    for era, kinds in KINDS.items()
    for kind in kinds
    for relay in ([None] if era == "github" else [None, "comment", "worklog"])
]
TEXTS = (
    "Fine.",
    "Note: see [this](https://example.org/a_b-c#d) and https://example.org/x?y=%20 first.\n\n  Then ask.",
    "From here on, " + "très bien, " * 20 + "and so on.\n\n> quoted\n\nAgreed",
)


def clean_mail(form, chance):
    batched = form["kind"] == "inline_comment" and form["era"] not in ("G1", "G2")
    batch = [("some/very/long/path/" * 4 + "b c.py", "Second")] * batched
    return notification(**form, text=chance.choice(TEXTS), batch=batch, number=chance.randrange(1, 900))


@pytest.mark.parametrize("seed", range(8))
def test_every_format_gives_the_same_events_after_any_mix_of_changes(seed):
    chance = random.Random(seed)
    changes = [
        lambda raw: arrivals.with_banner(raw, chance.choice(BANNERS), chance.choice(["", "[EXT] ", "EXT: "])),
        lambda raw: arrivals.with_links(raw, chance.choice(list(GATEWAYS.values()))),
        lambda raw: arrivals.flowed(raw, chance.randrange(30, 79), chance.random() < 0.5),
        arrivals.with_list_parts,
        lambda raw: raw.replace(b"\n", b"\r\n"),
        arrivals.emlx,
    ]
    for form in FORMS:
        raw = clean = clean_mail(form, chance)
        for change in [change for change in changes if chance.random() < 0.5]:
            raw = change(raw)
        assert events(raw) == events(clean) != [], raw.decode()


@pytest.mark.parametrize("cause", BREAKAGES)
def test_a_broken_mail_of_any_format_is_kept_with_its_cause_however_it_comes(cause):
    for form in FORMS:
        raw = BREAKAGES[cause](notification(**form))
        (alone,), (delivered,) = outcomes(raw), read_mail(raw, "input")
        _, in_mbox, _ = outcomes(mbox([notification("merged"), raw, ordinary()]))
        assert alone == delivered and cause in alone.reason and in_mbox.reason == alone.reason
        assert alone.raw == raw.replace(TOKEN.encode(), b"x" * len(TOKEN))
        assert read_again(alone) == [alone]


def test_with_no_blank_line_after_the_headers_a_mail_is_read_right_or_rejected_for_that():
    for form in FORMS:
        clean = notification(**form)
        (outcome,) = outcomes(clean.replace(b"\n\n", b"\n", 1))
        assert (
            outcome.events == events(clean) if isinstance(outcome, Parsed) else "no blank" in outcome.reason
        )


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        (b"Content-Type: multipart/alternative; boundary=mimepart\n", b"", "no header says so"),
        (b"\n--mimepart\nContent-Type: text/plain", b"\nContent-Type: text/plain", "boundary above"),
        (b"charset=UTF-8\n\n", b"charset=UTF-8\n", "a part's headers"),
        (b"widgets spin", b"widgets\nspin", "neither a header nor"),
    ],
)
def test_a_fault_that_would_cost_the_text_or_the_title_is_named(before, after, cause):
    assert cause in refusal(notification("comment", era="github").replace(before, after, 1), Rejected)


@pytest.mark.parametrize("cause", BREAKAGES)
def test_a_persons_broken_mail_is_ignored(cause):
    assert refusal(BREAKAGES[cause](ordinary()), Ignored) == "not a notification"


@pytest.mark.parametrize("prefix", ["Re: ", "Fwd: ", "[EXTERNAL] FW: "])
def test_a_notification_in_a_persons_reply_or_forward_never_counts(prefix):
    for form in FORMS:
        raw = notification(**form)
        subject = prefix + raw.decode().partition("Subject: ")[2].partition("\n")[0]
        cited = {"In-Reply-To": "<1@gitbox.apache.org>", "Cc": "git@apache.org"}
        body = body_of(raw)
        for reply in (
            ordinary(f"Look.\n\n{body}", subject=subject, headers=cited),
            ordinary(f"---- Forwarded ----\n{raw.decode()}", subject=subject),
            ordinary(raw, subject=subject),
            arrivals.with_list_parts(ordinary(body, subject=subject), "Look."),
            arrivals.with_banner(ordinary(body, subject=subject), BANNERS[0]),
        ):
            assert refusal(reply, Ignored) == "not a notification"


def test_a_banner_is_passed_where_a_list_has_rewritten_the_sender():
    for headers in (
        {"From": '"alice (via GitHub) via dev" <dev@acme.example.org>'},
        {"From": "dev@acme.example.org", "Message-ID": "<PR_kw-1@gitbox.apache.org>"},
    ):
        raw = notification("comment", headers=headers)
        assert events(arrivals.with_banner(raw, "Any words at all")) == events(raw) != []


@pytest.mark.parametrize("era", ["G1", "G5", "github"])
def test_a_notification_that_a_gateway_wrapped_under_its_own_sender_is_read(era):
    raw = notification("comment", era=era)
    sender = raw.partition(b"From: ")[2].partition(b"\n")[0]
    assert events(forwarded(raw).replace(b"Pat Example <pat@example.org>", sender, 1)) == events(raw) != []


def test_a_discussion_below_a_banner_is_not_taken_for_the_notification_that_it_quotes():
    body = f"Beware\n\nGitHub user bob created a discussion: Ideas\n\n{body_of(notification('merged'))}"
    assert "discussion" in refusal(with_body(notification("merged"), body), Ignored)


@pytest.mark.parametrize(
    "text",
    [
        "WARNING: this breaks external users.\n\nSee the message above.",
        "Warning: this changes the email template.\n\nHave a look.",
        "Mail parser\n==============\n\nA rewrite.",
        "Quoting:\n\nbob left a comment (acme/widgets#1)\n\nHi",
        "Subject: a proposal\n\nShall we?",
    ],
)
def test_a_comments_own_first_paragraph_is_no_banner(text):
    assert only(notification("comment", era="github", text=text)).text == text


@pytest.mark.parametrize("era", ["G1", "G5", "github"])
def test_a_wrapped_link_that_a_person_pasted_stays(era):
    text = "See " + arrivals.safe_link("https://github.com/acme/widgets/pull/9")
    assert only(notification("comment", era=era, text=text)).text == text


def test_a_link_that_cannot_be_restored_is_named_as_the_cause():
    raw = arrivals.with_links(
        notification("merged"), lambda _: "https://gw.example.org/s/x?domain=github.com"
    )
    assert "a gateway has replaced it" in refusal(raw, Rejected)


@pytest.mark.parametrize("gateway", ["Safe Links", "URL Defense 2", "URL Defense 3"])
def test_a_token_in_a_rewritten_link_is_not_kept(gateway):
    raw = notification("merged", era="github", headers={"X-GitHub-Sender": None})
    (rejected,) = outcomes(arrivals.with_links(raw, GATEWAYS[gateway]))
    assert TOKEN.encode() not in rejected.raw


def test_quoted_and_signature_lines_flow_as_the_standard_says():
    body = "> one \n> two \n>> deeper\n stuffed \nend \n-- \nReply to this email directly"
    headers = {"Content-Type": "text/plain; format=flowed"}
    raw = with_body(notification("comment", era="github", headers=headers), body)
    assert only(raw).text == "> one two \n>> deeper\nstuffed end"


@pytest.mark.parametrize("heading", ["", "On NOTES:\n\n"])
def test_a_comment_on_a_whole_file_is_its_own_event_and_no_part_of_the_summary(heading):
    link = "https://github.com/acme/widgets/pull/1#discussion_r9"
    block = f'<hr><p>On <a href="{link}">NOTES</a>:</p>\n<p>Move it.</p>\n<pre>mv a b</pre>\n<hr>'
    raw = notification(
        "approved", comment_id=70, text=f"Good.\n\n{heading}Move it.", batch=[("b.py", "Last")]
    )
    found = events(raw.replace(b"<hr>", block.encode(), 1))
    assert [(event.id.rpartition("/")[2], event.path, event.text) for event in found] == [
        ("70", None, "Good."),
        ("9", "NOTES", "Move it.\nmv a b"),
        ("71", "b.py", "Last"),
    ]


@pytest.mark.parametrize(
    "template",
    [
        "{title}",
        "Re: {title}",
        "[PR] {title}",
        "[PR] {title} (#7)",
        "[PR] #7 {title} [widgets]",
        "[PR] widgets#7: {title}",
        "[PR] {title} - widgets",
        "[PR] alice: {title} (widgets)",
        "[PR] {title} by alice",
        "[PR] {title} https://github.com/acme/widgets/pull/7 [widgets]",
        "[GH] {title} (widgets)",
        "Created: PR widgets/#7: {title} (widgets)",
        "Created: PR widgets/#7: {title} by alice",
        "[PR] {title} [widgets] [EXTERNAL]",
    ],
)
def test_any_subject_template_gives_the_right_title_or_none(template):
    for title in (
        "Spin",
        "Revert: PR widgets#6: Spin",
        "[GitHub] Undo pull request #6: Spin",
        "[GitHub] Fix the issue: Spin",
        "[GH] Spin",
        "Diff for: [GitHub] Spin",
    ):
        raw = notification("opened", number=7, headers={"Subject": template.format(title=title)})
        assert only(raw).title in (title, None)


def test_a_title_may_name_its_author_or_another_number():
    for title in ("Spin, by alice", "Undo #17", "Make 7 widgets"):
        assert only(notification("opened", number=7, title=title)).title == title


def test_an_apple_mail_folder_gives_its_mails(tmp_path):
    (messages := tmp_path / "dev.mbox/0A1B/Data/Messages").mkdir(parents=True)
    (tmp_path / "dev.mbox/Info.plist").write_bytes(arrivals.emlx(b"").partition(b"\n")[2])
    mails = [notification("comment", era="G1").removesuffix(b"\n\n\n---\n"), notification("approved")]
    (messages / "1.emlx").write_bytes(arrivals.emlx(mails[0]).replace(b"\n", b"\r\n"))
    (messages / "2.partial.emlx").write_bytes(arrivals.emlx(mails[1]))
    assert events_in(read_path(tmp_path)) == events(mbox(mails))


@pytest.mark.parametrize("others", [0, 2])
def test_a_file_of_events_loses_only_its_cut_first_line(others):
    first = only(notification("comment", text="To: you. From me \x01" * 200)).model_dump_json().encode()
    rest = [only(notification("merged", number=n + 1)) for n in range(others)]
    tail = b"".join(b"\n" + event.model_dump_json().encode() for event in rest)
    cuts = [*range(1, 300, 7), first.index(b"To: you"), first.index(b"From me")]
    for cut in cuts if others else cuts[:-2]:
        rejected, *parsed = outcomes(first[cut:] + tail)
        assert (rejected.raw, rejected.place, events_in(parsed)) == (first[cut:], "input, line 1", rest)


def test_the_jira_bots_other_mail_is_ignored():
    headers = {"From": '"ASF GitHub Bot (Jira)" <jira@apache.org>'}
    assert refusal(mail("ASF GitHub Bot updated ACME-1:\n", headers), Ignored)
