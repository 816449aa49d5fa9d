"""``revtide bots``"""

from pydantic import BaseModel

from revtide.cli.options import RULES, STORE, with_settings
from revtide.cli.output import Column, chosen_format, print_lines, print_records, print_table
from revtide.cli.terminal import say
from revtide.model.rules import Finding, Rules
from revtide.runners import open_store
from revtide.settings import Settings
from revtide.support.wildcards import wildcards


class Bot(BaseModel):
    login: str
    counted_as_bot: bool
    evidence: str


_COLUMNS = (
    Column("Login", lambda bot: bot.login, words=True),
    Column("Why it is counted as a bot", lambda bot: bot.evidence, words=True, wraps=True),
)


@with_settings(
    "format", "repo", "as_of", *STORE, *RULES, describe={"format": "table, jsonl or csv. Default: table."}
)
def bots(settings: Settings) -> None:
    """List who is set aside as a bot, and why.

    \b
    Examples:
      revtide bots
      revtide bots --repo apache/maven --format jsonl
    """
    style, scope = chosen_format(settings), settings.scope()
    with open_store(settings, ["findings", "events"]) as store:
        rules, has_mail = store.rules, bool(store.spans(scope) if scope else store.events_head)
        found = {one.subject: one.evidence for one in store.models(Finding) if one.kind == "bot"}
        logins = [
            one for one in store.logins() if rules.is_bot(one) and (not scope or store.acted_on(one, scope))
        ]
    logins.sort(key=lambda login: (login not in found, login))
    rows = [
        Bot(login=one, counted_as_bot=True, evidence=found.get(one) or _listed(one, rules)) for one in logins
    ]
    if style != "table":
        print_records(Bot, rows, style)
    elif rows:
        print_table("Bots", _COLUMNS, rows)
        people = ",".join([*rules.people, "LOGIN"])
        print_lines(
            ["", f"If one of them is a person, run `{settings.command(f'rebuild --people {people}')}`."]
        )
    elif has_mail:
        print_lines(["Nobody here is counted as a bot."])
    if not has_mail:
        say(f"No mail about {scope or 'any pull request'} has been read.")


def _listed(login: str, rules: Rules) -> str:
    entries = ((name, entry) for name in ("extra_bots", "bot_logins") for entry in getattr(rules, name))
    reasons = (f"{name} has {entry}" for name, entry in entries if wildcards([entry])(login))
    return "the login ends in [bot]" if login.endswith("[bot]") else next(reasons)
