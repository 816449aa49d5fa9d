"""``revtide report``"""

from revtide.cli.options import RULES, STORE, with_settings
from revtide.cli.terminal import say
from revtide.runners import open_store
from revtide.settings import Settings
from revtide.support.clock import today

FORMATS = {"markdown": "markdown", "md": "markdown", "txt": "markdown", "html": "html", "htm": "html"}


@with_settings(
    *("from_", "to", "quarter", "against", "output", "format", "repo", "committers", "affiliations"),
    *("limit", "as_of", *STORE, *RULES),
    describe={
        "format": "markdown or html. Default: as the file's suffix tells, else markdown.",
        "limit": "The most rows in each table.",
        "as_of": "Report as if today were this day.",
    },
)
def report(settings: Settings) -> None:
    """Write a period's evidence: a summary, activity, response times, reviewers and waits.

    \b
    Examples:
      revtide report --quarter 2024Q2
      revtide report --from 2017-11-01 --to 2017-11-30 -o november.html
      revtide report --quarter 2024Q2 --repo apache/maven --committers committers.txt
      revtide report --quarter 2024Q2 --repo 'apache/maven*' --against year-before --affiliations people.csv
    """
    from revtide.reports.destination import choose_format, destination, written_whole
    from revtide.reports.question import read_question
    from revtide.reports.rendering import render
    from revtide.reports.report import report_on

    if settings.pseudonymise:
        say("A report names people: pseudonymise applies only to export.")
    path = destination(settings.output, settings.db)
    as_html = choose_format(settings.format, path, FORMATS) == "html"
    question = read_question(settings, today())
    needs = "events", "history", "repositories", "rejected"
    with written_whole(path) as out, open_store(settings, needs, question.reach, present=True) as store:
        found = report_on(question, store)
        out.write(render(found, as_html=as_html).encode())
    if (now := found.now).extent == "none":
        span = now.coverage.span
        mail = f"the mail runs from {span.dates}" if span else "there is no dated mail at all"
        say(f"There is no mail{f' of {now.scope}' if now.scope else ''} from {now.asked.name}: {mail}.")
