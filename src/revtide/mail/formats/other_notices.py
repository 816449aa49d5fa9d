"""Mail from the ASF's notifiers that is about no pull request or issue."""

import re

from revtide.mail.formats.reading import LOGIN, Ignored, Reading
from revtide.mail.message import Mail

DISCUSSION = (
    rf"GitHub user {LOGIN} (?:(?:created|edited|closed|reopened) a discussion"
    r"|(?:added|edited|deleted) a comment (?:to|on) the discussion|closed the discussion with a comment):"
)
_DISCUSSION = re.compile(rf"\s*+{DISCUSSION}")
_WORKFLOW = re.compile(r"\[GH\] \([^()]{1,400}\): Workflow run ")
_DIFF = re.compile(r"(?:\[[^\]]{1,110}\] ){0,3}Diff for: \[GitHub\] ")


def read(mail: Mail) -> Reading:
    subject = mail.subject
    if "Diff for: " in subject and _DIFF.match(subject) and ":\nURL: " not in mail.text[:400]:
        return Ignored('a "Diff for" mail')
    if "Workflow run" in subject and _WORKFLOW.search(subject) and "\nURL: " not in mail.text[:400]:
        return Ignored("a GitHub Actions result")
    return Ignored("a GitHub discussion") if _DISCUSSION.match(mail.text) else None
