"""The oracle's queue: for each person in turn, what docs/metrics.md says of their place in a pull request."""

import statistics
from collections import Counter
from datetime import timedelta

from tests.support.oracle_facts import COMMENTS, REVIEWS, is_bot

_ANCHORS = {"comment": "issuecomment-", "inline_comment": "discussion_r"}


def queue_rows(pulls, rules):
    """Of one repository's pull requests, without ``why``."""
    mergers, own_mergers, usual = _habits(pulls, rules)
    for pull in pulls:
        if pull.state != "open":
            continue
        acts = [one for one in pull.events if _is_act(one, pull)][-200:]
        fresh = [one for login, one in pull.endorsements.items() if not pull.is_stale(login)]
        named = {login for one in acts for login in (one.actor, *one.asked)}
        for login in {*named, *(pull.requested or ()), *own_mergers, pull.author}:
            if not _is_person(login, rules):
                continue
            may_merge = login in mergers or (login == pull.author and login in own_mergers)
            causes = {
                "asked": _asked(login, acts, pull),
                "requested": not pull.draft and login in (pull.requested or ()) and _request(login, pull),
                "replied": not pull.draft and _replied(login, acts, pull),
                "yours": login == pull.author and pull.needs == "author" and _yours(acts, pull),
                "merge": may_merge and pull.needs == "merge" and _merge(login, fresh, usual),
                "followed": not (pull.draft or pull.is_dormant(rules)) and _followed(login, acts, pull),
            }
            for reason, cause in [pair for pair in causes.items() if pair[1]][:1]:
                counts = (min(len(fresh), 100), usual) if reason == "merge" else (None, None)
                own_acts = [one for one in acts if one.actor == login]
                yield _row(login, pull, reason, cause, rules) | {
                    "last_acted": _text(own_acts[-1].day) if own_acts else None,
                    "endorsements": counts[0],
                    "usual_endorsements": counts[1],
                }


def _row(login, pull, reason, cause, rules):
    url, number = f"https://github.com/{pull.repo}/pull/{pull.number}", cause.token.split(".")[0]
    is_review = cause.kind in REVIEWS or number.startswith("review-")
    anchor, number = (
        "pullrequestreview-" if is_review else _ANCHORS.get(cause.kind),
        number.split("review-")[-1],
    )
    stored_ids = sorted(
        {copy.id for copy in cause.copies if copy.id.partition("#")[2] == cause.id.partition("#")[2]}
    )
    return {
        "login": login,
        "repo": pull.repo,
        "number": pull.number,
        "reason": reason,
        "by": None if cause.kind == "status" else cause.actor,
        "since": _text(cause.day),
        "at": cause.time and cause.time.strftime("%Y-%m-%dT%H:%M:%SZ"),
        "turn": cause.id if cause.id in stored_ids else stored_ids[0],
        "link": f"{url}#{anchor}{number}" if anchor and number.isdigit() else url,
        "url": url,
        "title": pull.title,
        "author": pull.author,
        "dormant": pull.is_dormant(rules),
    }


def _habits(pulls, rules):
    ended = [
        one for one in pulls if one.ending and one.ending.day and (one.as_of - one.ending.day).days < 365
    ]
    merged = [one for one in ended if one.state == "merged"]
    if len(merged) * 20 < len(ended):
        merged = [one for one in ended if one.state == "merged" or one.ending.actor != one.author]
    start = merged and max(one.ending.day for one in merged) - timedelta(90)
    lately = [one for one in merged if one.ending.day > start and _is_person(one.ending.actor, rules)]
    for_others = Counter(one.ending.actor for one in lately if one.ending.actor != one.author)
    counts = [sum(not one.is_stale(login) for login in one.endorsements) for one in merged]
    usual = statistics.median_low(counts) if counts else None
    return (
        sorted(for_others, key=lambda login: (-for_others[login], login))[:20],
        {one.ending.actor for one in lately},
        usual if rules.merge_endorsements is None else rules.merge_endorsements,
    )


def _asked(login, acts, pull):
    later = _since_own_last(login, acts)
    for question in [one for one in later if login in one.asked][-1:]:
        there = [
            one
            for one in later[later.index(question) + 1 :]
            if one.kind in COMMENTS + REVIEWS and one.path == question.path and one.actor != question.actor
        ]
        states = [one for one in there[:1] if one.has_text and one.tone in ("plain", "objects")]
        is_answered = any(not one.reports_change for one in states) or any(
            one.actor in question.asked or question.actor in one.mentioned for one in there
        )
        if not is_answered and not (question.day and (pull.as_of - question.day).days > 30):
            return question
    return None


def _request(login, pull):
    """The first fact since which the request has stood without a break."""
    found = None
    for position, one in enumerate(pull.told):
        stands = login in (
            type(pull)(pull.repo, pull.number, pull.told[: position + 1], (), pull.as_of).requested or ()
        )
        is_renewed = one.kind == "review_requested" and one.reviewer == login
        found = one if is_renewed or (stands and not found) else found if stands else None
    return found


def _replied(login, acts, pull):
    for answer in _since_own_last(login, acts):
        if answer in pull.author_answers:
            before = acts[: acts.index(answer)]
            if _answers_review(answer, login, before, pull) or _makes_stale(answer, login, before, pull):
                return answer
    return None


def _answers_review(answer, login, before, pull):
    outstanding = []
    for one in [*before, answer]:
        if one in pull.author_answers:
            to_all = not one.path and (_is_change(one) or not one.mentioned)
            if (
                to_all
                or login in one.mentioned
                or (one.path and one.path in [its.path for its in outstanding])
            ):
                if one is answer:
                    return bool(outstanding)
                outstanding = []
        elif one.actor == login and one in pull.passing:
            outstanding.append(one)
        elif one.actor == login and _endorses(one):
            outstanding = []
    return False


def _makes_stale(answer, login, before, pull):
    changes = [one for one in before if one in pull.author_answers and _is_change(one)]
    since = before[before.index(changes[-1]) + 1 :] if changes else before
    theirs = [one for one in since if one.actor == login != pull.author and one not in pull.passing]
    return _is_change(answer) and any(map(_endorses, theirs))


def _yours(acts, pull):
    answers = [one for one in acts if one in pull.author_answers]
    later = acts[acts.index(answers[-1]) + 1 :] if answers else acts
    return next((one for one in later if one in pull.passing), pull.opening)


def _merge(login, fresh, usual):
    others = [one for one in fresh if one.actor != login]
    return (others or not usual or usual == 1) and max(others or fresh, key=lambda one: one.order)


def _followed(login, acts, pull):
    def has_weight(one):
        return one in pull.passing or one in pull.author_answers

    own = [one for one in acts if one.actor == login]
    if not any(login == pull.author or has_weight(one) or _endorses(one) for one in own):
        return None
    news = (
        one
        for one in _since_own_last(login, acts)
        if _endorses(one) or (has_weight(one) and one.tone != "remark")
    )
    return next(news, None)


def _since_own_last(login, acts):
    own = [position for position, one in enumerate(acts) if one.actor == login]
    return acts[own[-1] + 1 :] if own else acts


def _is_act(fact, pull):
    is_hidden = fact.kind in COMMENTS and fact not in pull.comments
    return not (fact.bot or is_hidden or fact.kind == "comment_edited")


def _endorses(fact):
    return fact.kind == "approved" or (fact.kind in COMMENTS + REVIEWS and fact.tone == "endorses")


def _is_change(fact):
    return fact.kind == "pushed" or fact.reports_change


def _is_person(login, rules):
    return login not in (None, "ghost") and not is_bot(login, rules)


def _text(day):
    return day and str(day)
