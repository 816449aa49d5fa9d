"""``revtide forget``"""

from collections.abc import Iterator
from typing import Annotated

import typer

from revtide.cli.options import RULES, STORE, with_settings
from revtide.cli.output import print_lines
from revtide.cli.running import run
from revtide.model.selection import Selection
from revtide.model.setting_types import login_of
from revtide.privacy.plan import Plan
from revtide.privacy.register import is_anonymous
from revtide.runners import forget_person
from revtide.settings import Settings
from revtide.store.replica import wipe_replica
from revtide.support.errors import RevtideError
from revtide.support.text import counted, listed

_REGISTERED = "The login is registered, so whatever is read from now on is cleaned too."
_UNCHANGED = "Settings files, backups, exports, subscribers' copies and the list's archive are unchanged."


@with_settings(
    "yes", "wait", *STORE, *RULES,
    describe={"wait": "On Kafka, return only once a worker has made the rows again."},
)  # fmt: skip
def forget(
    settings: Settings,
    typed: Annotated[
        str | None, typer.Argument(metavar="LOGIN", help="A GitHub login, or one of its aliases.")
    ] = None,
) -> None:
    """Erase a person. Their events stay under an anonymous login, so no total changes.

    Without --yes it only shows what it would do. It cannot be undone.
    --verbose lists every place where the same letters stay. It exits 1 if nothing names the login.
    Without a login, it erases the text that was stored before drop_text was turned on.

    \b
    Examples:
      revtide forget jdoe
      revtide forget jdoe --yes
      revtide forget jdoe --yes --wait --broker localhost:9092
    """
    try:
        login = "" if typed is None else login_of(Selection(key=typed).key or "")
    except ValueError:
        raise RevtideError(f"{typed!r} is not a GitHub login") from None
    if is_anonymous(login):
        raise RevtideError(f"{login} is an anonymous login already")
    plan, afterwards = run(forget_person(settings, login, for_real=settings.yes))
    who, changes = listed(plan.logins, most=len(plan.logins)) or "all text", [*_changes(plan)]
    if changes:
        heading = f"Forgot {who}:" if settings.yes else f"Forgetting {who} would change:"
        print_lines([heading, *(f"  {line}" for line in changes)])
    else:
        reason = "they were forgotten before" if plan.was_forgotten else "check the spelling"
        print_lines([f"Nothing that is stored names {who}: {reason}." if login else "No text is stored."])
    if plan.matches:
        print_lines(["", "The same letters stay in these places, which are not known to mean the person:"])
        for kind, places in sorted(plan.matches.items()):
            names = [place for place, _ in places.most_common()]
            print_lines([f"  {kind}: {listed(names, most=len(names) if settings.verbose else 3)}"])
    if settings.yes:
        print_lines(["", *[_REGISTERED] * bool(login), *afterwards])
        print_lines([_replicas(settings), _UNCHANGED] if settings.broker else [_UNCHANGED])
    else:
        print_lines(["", "Nothing was changed. Add --yes to do it. That cannot be undone."])
    if login and not (changes or plan.was_forgotten):
        raise typer.Exit(1)


def _replicas(settings: Settings) -> str:
    folder = wipe_replica(settings)
    own = f"Your replica in {folder} is wiped." if folder else "You have no replica on this machine."
    return (
        f"{own} Those of other users and other machines are beyond this command's reach. Each wipes itself"
        " when it next reads the topics; delete any that is no longer in use."
    )


def _changes(plan: Plan) -> Iterator[str]:
    if plan.own_events:
        yield f"{counted(plan.own_events, 'event')} of theirs: under an anonymous login, without text"
    if plan.mentioning_events:
        how = " of other people: without the mention" if plan.logins else ": without text"
        yield counted(plan.mentioning_events, "event") + how
    if plan.quoting_events:
        yield f"{counted(plan.quoting_events, 'comment')} of other people: without the quotation"
    if plan.other_events:
        how = "without the login in ids and Message-IDs" if plan.logins else "erased"
        yield f"{counted(plan.other_events, 'other record')}: {how}"
    if plan.rejected:
        yield f"{counted(plan.rejected, 'rejected mail')}: erased"
    if plan.cursors:
        yield f"the notes of {counted(plan.cursors, 'feed')}: without the login"
    if plan.rules:
        yield f"the stored {listed(plan.rules, most=len(plan.rules))}: without the login"
