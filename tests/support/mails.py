"""Synthetic notification mail, in every format that revtide reads. Plain string work, so it is fast."""

import re
from datetime import UTC, datetime
from email.utils import format_datetime
from html import escape

ERAS = ("G1", "G2", "G3", "G4", "G5")
NOON = datetime(2024, 3, 5, 12, tzinfo=UTC)
TOKEN = "SYNTHETIC7TOKEN7AAAABBBBCCCCDDDDEEEEFFFF"
HUNK = "@@ -10,3 +10,4 @@ def spin(widget):\n     widget.start()\n-    return None\n+    return widget"

_COMMENTS = ("inline_comment", "comment", "comment_edited", "comment_removed")
_MIRROR = {
    "opened": "GitHub user {} opened a pull request:",
    "reopened": "GitHub user {} reopened a pull request:",
    "closed": "Github user {} closed the pull request at:",
    "comment": "Github user {} commented on the issue:",
    "inline_comment": "Github user {} commented on a diff in the pull request:",
}
_GITBOX = {
    "opened": "opened a new {}",
    "closed": "closed {}",
    "merged": "merged {}",
    "comment": "commented on {}",
    "inline_comment": "commented on a change in {}",
    "comment_edited": "edited a comment on {}",
    "comment_removed": "removed a comment on {}",
}
_NOTIFIER_SUBJECT = {**_GITBOX, "opened": "opened a new {},", "inline_comment": "commented on a diff in {}"}
_NOTIFIER = {**_NOTIFIER_SUBJECT, "inline_comment": "commented on code in {}"}
_SERVICE = (
    "This is an automated message from the Apache Git Service.\n"
    "To respond to the message, please log on to GitHub and use the\n"
    "URL above to go to the specific comment.\n\n"
    "For queries about this service, please contact Infrastructure at:\nusers@infra.apache.org\n"
)
_FOOTERS = {
    "G1": "\n\n\n---\n",
    "G2": f"\n\n{'-' * 64}\n{_SERVICE}\n\nWith regards,\nApache Git Services\n",
    "G3": f"\n\n\n\n{'-' * 64}\n{_SERVICE}",
    "G4": f"\n\n\n-- \n{_SERVICE}",
    "G5": f"\n\n\n-- \n{_SERVICE}",
}
KINDS = {
    "G1": tuple(_MIRROR),
    "G2": tuple(_GITBOX),
    "G3": tuple(_GITBOX),
    "G4": ("opened", "closed", "merged", "comment", "inline_comment"),
    "G5": ("opened", "closed", "merged", "comment", "inline_comment"),
    "github": (
        "opened", "reopened", "closed", "merged", "comment", "inline_comment",
        "approved", "changes_requested",
    ),
}  # fmt: skip
"""What each era really mails. ``notification`` writes any other kind in the nearest wording that has it."""


def notification(
    kind,
    *,
    repo="acme/widgets",
    number=1,
    actor="alice",
    time=NOON,
    comment_id=None,
    title="Make widgets spin",
    path="src/widget.py",
    text="Looks fine to me.",
    era="G5",
    list_id="dev.acme.example.org",
    target="pull_request",
    batch=(),
    headers=None,
    relay=None,
):
    """One mail, as bytes.

    ``era`` is G1 to G5, or "github". ``batch`` holds the (path, text) of further inline comments; in
    GitHub's own mail their ids count up from ``comment_id``. ``headers`` adds or replaces headers, and
    None removes one. ``relay`` is "comment" or "worklog", for JIRA's mail of the same notification.
    Without a ``comment_id``, a comment's id comes from its time, and a G1 conversation comment has none.
    """
    if kind not in KINDS[era]:
        era = "G3" if kind in _GITBOX else "github"
    if comment_id is None and (era, kind) != ("G1", "comment"):
        comment_id = int((time or NOON).timestamp())
    url = f"https://github.com/{repo}/{'pull' if target == 'pull_request' else 'issues'}/{number}"
    files = [(path, text), *batch]
    if era == "github":
        own, body = _github(kind, repo, number, actor, title, url, comment_id, files)
    else:
        if kind in _COMMENTS and comment_id is not None:
            url += f"#{'discussion_r' if kind == 'inline_comment' else 'issuecomment-'}{comment_id}"
        write = _mirror if era == "G1" else _gitbox
        own, body = write(era, kind, repo.partition("/")[2], number, actor, title, url, files)
        own["Message-ID"] = f"<{kind}-{number}-{comment_id}.{repo.replace('/', '.')}@gitbox.example.org>"
        own, body = _jira(relay, body) if relay else (own, body + _FOOTERS[era])
    return mail(body, {**_list_headers(time, list_id), **own, **(headers or {})})


def ordinary(text="Shall we release on Friday?\n", *, subject="Release plan", time=NOON, headers=None):
    """A person's mail to the list."""
    own = {"From": "Pat Example <pat@example.org>", "Subject": subject}
    return mail(text, {**_list_headers(time, "dev.acme.example.org"), **own, **(headers or {})})


def mail(body, headers):
    head = "".join([f"{name}: {value}\n" for name, value in headers.items() if value is not None])
    return f"{head}\n".encode() + (body if isinstance(body, bytes) else body.encode())


def mbox(mails):
    """An mboxrd. Those of several calls can be joined."""
    return b"".join(
        [_ENVELOPE + _escaped(raw) + (b"\n" if raw.endswith(b"\n") else b"\n\n") for raw in mails]
    )


def digest(mails, *, style="mime"):
    """A list's digest: "mime", or "plain" as RFC 1153 has it."""
    own = {"From": "dev-digest-help@acme.example.org"}
    if style == "plain":
        rule = b"\n" + b"-" * 30 + b"\n\n"
        body = (
            b"Topics:\n\n" + b"-" * 70 + b"\n\n" + rule.join(mails) + rule + b"End of dev Digest\n*******\n"
        )
    else:
        own["Content-Type"] = "multipart/digest; boundary=digest"
        body = b"".join(b"--digest\n\n" + raw + b"\n" for raw in mails) + b"--digest--\n"
    return ordinary(body, subject="dev Digest 5 Mar 2024 Issue 7", headers=own)


def forwarded(raw):
    """A person's mail with another attached."""
    mark = b"forward%d" % len(raw)
    body = b"--%s\n\nHave a look.\n--%s\nContent-Type: message/rfc822\n\n%s\n--%s--\n" % (
        mark,
        mark,
        raw,
        mark,
    )
    return ordinary(body, headers={"Content-Type": f"multipart/mixed; boundary={mark.decode()}"})


_ENVELOPE = b"From dev-return@acme.example.org Thu Jan  1 00:00:00 1970\n"


def _escaped(raw):
    return re.sub(rb"\n(>*From )", rb"\n>\1", raw) if b"From " in raw else raw


def _list_headers(time, list_id):
    return {
        "List-Id": list_id and f"<{list_id}>",
        "To": list_id and list_id.replace(".", "@", 1),
        "Date": time and format_datetime(time),
        "Content-Type": "text/plain; charset=utf-8",
    }


def _indent(text, width):
    return " " * width + (text or "").replace("\n", "\n" + " " * width)


def _mirror(_era, kind, name, number, actor, title, url, files):
    ((path, text),) = files
    subject = f"[GitHub] {name} {'issue' if kind == 'comment' else 'pull request'} #{number}: {title}"
    body = f"{_MIRROR[kind].format(actor)}\n\n    {url}"
    if kind == "comment":
        body += f"\n  \n{_indent(text, 4)}"
    elif kind == "inline_comment":
        body += "\n  \n" + _indent(f"--- Diff: {path} ---\n{HUNK}\n--- End diff --\n\n{text}", 4)
    elif kind != "closed":
        body += (
            f"\n\n    {title}\n\n{_indent(text, 4)}\n\n"
            "You can merge this pull request into a Git repository by running:\n\n"
            f"    $ git pull https://github.com/{actor}/{name} topic\n\n    This closes #{number}\n    \n"
            f"----\ncommit {'5' * 40}\nAuthor: Pat Example <pat@example.org>\n\n    {title}\n\n----"
        )
    subject = subject if len(subject) <= 88 else subject[:85] + "..."
    return {"From": f"{actor} <git@git.apache.org>", "Subject": subject, "Content-Type": "text/plain"}, body


def _gitbox(era, kind, name, number, actor, title, url, files):
    noun = "pull request" if "/pull/" in url else "issue"
    if era in ("G2", "G3"):
        line = said = _GITBOX[kind].format("issue" if (era, kind) == ("G2", "comment") else noun)
    else:
        short = "PR" if noun != "issue" and kind not in ("opened", "closed") else noun
        line, said = _NOTIFIER[kind].format(short), _NOTIFIER_SUBJECT[kind].format(noun)
    titled = era == "G2" or (era != "G3" and kind == "closed")
    body = f"{actor} {line} #{number}:{' ' + title if titled else ''}\nURL: {url}\n"
    if kind == "inline_comment":
        assert era != "G2" or len(files) == 1, "G2 has no batches"
        body += "\n\n".join([_block(era, path, text) for path, text in files])
    elif kind in ("opened", "comment", "comment_edited"):
        body += (" \n \n" if era == "G2" else "\n") + _indent(files[0][1] or "(no comment)", 3)
    if era != "G5":
        subject = f"[GitHub] [{name}] {actor} {said} #{number}: {title}"
        return {"From": "GitBox <git@apache.org>", "Subject": subject}, body
    subject = f"{'' if kind == 'opened' else 'Re: '}[{'I' if noun == 'issue' else 'PR'}] {title} [{name}]"
    return {"From": f'"{actor} (via GitHub)" <git@apache.org>', "Subject": subject}, body


def _block(era, path, text):
    rule, text = "#" * 10, _indent(text, 3)
    if era == "G2":
        return f" \n \n\n {rule}\n File path: {path}\n {rule}\n {HUNK}\n \n Review comment:\n{text}"
    if era == "G3":
        return f"\n\n\n{rule}\nFile path: {path}\n{rule}\n{HUNK}\n\nReview comment:\n    {text}"
    return f"\n\n{rule}\n{path}:\n{rule}\n{HUNK}\n\nReview Comment:\n{text}"


def _jira(relay, body):
    if relay == "worklog":
        lead = f"logged work on ACME-1:\n{'-' * 37}\n\n    Worklog Time Spent: 10m \n      Work Description: "
        body += "\n\n\nIssue Time Tracking\n-------------------\n\n    Time Spent: 20m  (was: 10m)"
    else:
        lead = f"commented on ACME-1:\n{'-' * 35}\n\n"
    own = {
        "From": '"ASF GitHub Bot (Jira)" <jira@apache.org>',
        "Subject": f"[jira] [{'Work logged' if relay == 'worklog' else 'Commented'}] (ACME-1) Widgets stall",
        "Message-ID": "<JIRA.1.2.3@Atlassian.JIRA>",
    }
    return own, (
        "\n    [ https://jira.example.org/browse/ACME-1?focusedCommentId=1 ] \n\n"
        f"ASF GitHub Bot {lead}{body}\n\n\n"
        "> Widgets stall\n> -------------\n>\n>     Key: ACME-1\n\n\n\n"
        "--\nThis message was sent by Atlassian Jira\n"
    )


def _github(kind, repo, number, actor, title, url, github_id, files):
    text, page, thread = files[0][1], "", url.removeprefix("https://github.com/")
    if kind == "opened":
        what, anchor = "", ""
        text += f"\nYou can view, comment on, or merge this pull request online at:\n\n  {url}\n"
    elif kind == "comment":
        what, anchor = f"/{'c' if '/pull/' in url else ''}{github_id}", f"#issuecomment-{github_id}"
    elif kind in ("merged", "closed", "reopened"):
        thread, what, anchor = thread.replace("/issues/", "/issue/"), f"/issue_event/{github_id}", "#event-1"
        text = f"{kind.title()} #{number}{' into main' if kind == 'merged' else ''}."
    else:
        what, anchor = f"/review/{github_id}", f"#pullrequestreview-{github_id}"
        verb = {"approved": "approved", "changes_requested": "requested changes on"}.get(kind, "commented on")
        inline = list(enumerate(files, int(github_id)))[kind != "inline_comment" :]
        text = f"@{actor} {verb} this pull request.\n\n{'' if kind == 'inline_comment' else text}\n"
        for inline_id, (path, said) in inline:
            text += f"\n> {HUNK}\n\n{said}\n"
            page += (
                f'<hr>\n<p>In <a href="{url}#discussion_r{inline_id}">{escape(path)}</a>:</p>\n'
                f"<pre style='color:#555'>&gt; {escape(HUNK)}\n</pre>\n<p dir=\"auto\">{escape(said)}</p>\n"
            )
    leave = f"https://github.com/notifications/unsubscribe-auth/{TOKEN}"
    own = {
        "From": "Pat Example <notifications@github.com>",
        "Reply-To": f"{repo} <reply+{TOKEN}@reply.github.com>",
        "Subject": f"{'' if kind == 'opened' else 'Re: '}[{repo}] {title} (PR #{number})",
        "Message-ID": f"<{thread}{what}@github.com>",
        "X-GitHub-Sender": actor,
        "List-Unsubscribe": f"<mailto:unsub+{TOKEN}@reply.github.com>, <{leave}>",
        "Content-Type": "multipart/alternative; boundary=mimepart",
    }
    return own, (
        f"--mimepart\nContent-Type: text/plain; charset=UTF-8\n\n{text}\n\n-- \n"
        f"Reply to this email directly or view it on GitHub:\n{url}{anchor}\n"
        "You are receiving this because you are subscribed to this thread.\n"
        f"--mimepart\nContent-Type: text/html; charset=UTF-8\n\n{page}"
        f'<p style="font-size:small">&mdash;<br />Reply, or <a href="{leave}">unsubscribe</a>.</p>\n'
        "--mimepart--\n"
    )
