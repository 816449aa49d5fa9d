"""``revtide notify``"""

import sys

from revtide.cli.inbox import Login
from revtide.cli.options import RULES, STORE, with_settings
from revtide.cli.running import run, until_stopped
from revtide.cli.terminal import say
from revtide.settings import Settings
from revtide.support.errors import RevtideError


@with_settings(
    "notify_url_file", "everyone", "dry_run", "at", "interval", "repo", "limit", "notify_memory", "as_of",
    *STORE, *RULES, describe={"limit": "How many pull requests a message lists."},
)  # fmt: skip
def notify(settings: Settings, login: Login = None) -> None:
    """Send what is new in a person's queue or a project's attention list.

    It goes to each Apprise URL in REVTIDE_NOTIFY_URL or --notify-url-file, such as
    mailtos://user:password@example.org, slack://A/B/C or jsons://example.org/hook.
    A line such as `octocat URL` makes the URL that person's own.

    \b
    Examples:
      revtide notify octocat --dry-run
      revtide notify octocat --notify-url-file my-mail.txt
      revtide notify --project maven --notify-url-file slack.txt --at 08:00
      revtide notify --everyone --notify-url-file team.txt
    """
    from revtide.notify.recipients import readers_of
    from revtide.notify.sending import Notifier

    if login and "://" in login and "github.com/" not in login.lower():
        raise RevtideError("a URL is a secret: put it in REVTIDE_NOTIFY_URL or --notify-url-file")
    readers = readers_of(settings, login)
    notifier = Notifier(settings, readers)
    if settings.dry_run:
        if messages := notifier.preview(login):
            sys.stdout.buffer.write(
                "\n\n".join(f"{one.subject}\n\n{one.body}\n" for one in messages).encode()
            )
        else:
            say("Nothing is new, so nothing would be sent.")
    elif not readers:
        raise RevtideError("say where to send: set REVTIDE_NOTIFY_URL or --notify-url-file, or try --dry-run")
    elif settings.at or settings.interval:
        if sys.stderr.isatty():
            say("Looking for news on the schedule. Ctrl-C stops.")
        run(until_stopped(notifier.keep_looking()))
    else:
        run(notifier.look())
