"""Takes a person out of the store in one transaction, and then out of the file's free space and its log."""

import sqlite3
import time
from contextlib import closing
from functools import partial

from revtide.model.rules import Rules
from revtide.privacy.plan import Plan
from revtide.privacy.register import Register
from revtide.privacy.scrubber import Scrubber, cleaned_rules
from revtide.runners import Forgetting, no_login
from revtide.settings import Settings
from revtide.stages.recipe import described
from revtide.store import event_view
from revtide.store.database import (
    StoreThread,
    create_store,
    open_existing,
    snapshot,
    writing,
)
from revtide.store.log import FORGOTTEN, Log
from revtide.store.position import position_of, store_position
from revtide.store.publisher import Publisher
from revtide.store.sink import DROP_TEXT
from revtide.store.subscriber import groups_with_rows
from revtide.support.errors import RevtideError
from revtide.support.progress import progress

_READERS_MAY_TAKE_SECONDS = 60
_GROUPS = (
    "No deletion is kept, since its key would be the login. Empty the copy of each of these subscriber"
    " groups that is not running now, and start it under a new name: {}."
)


async def forget(settings: Settings, login: str, *, for_real: bool) -> Forgetting:
    thread = StoreThread(settings.db)
    try:
        return await thread.run(partial(_forget, settings, login, thread, for_real=for_real))
    finally:
        await thread.close(lambda: None)


def _forget(settings: Settings, login: str, thread: StoreThread, *, for_real: bool) -> Forgetting:
    def keep_waiting(_seconds: float) -> bool:
        return not thread.stopping

    with closing(open_existing(settings.db)) as store, snapshot(store):
        _stored_rules(Log(store), settings)  # It refuses a store that it cannot compute again.
        if not (login or Log(store).cursor(DROP_TEXT)):
            raise no_login(settings)
        if not for_real:
            return Forgetting(_plan(Log(store), settings, login, thread)[0])
    with closing(create_store(settings.db, keep_waiting)) as store:
        store.execute("PRAGMA secure_delete = ON")
        with writing(store, keep_waiting):
            log = Log(store)
            plan, register, blocks = _plan(log, settings, login, thread)
            rules = cleaned_rules(_stored_rules(log, settings), register)
            _clean_log(log, Scrubber(register, rules, drop_text=not login), blocks)
            _compute_again(log, rules, register, settings.stages, thread)
        _wipe(store, thread)
        groups = groups_with_rows(log) if login and (plan.own_events or plan.mentioning_events) else []
    return Forgetting(plan, (_GROUPS.format(", ".join(groups)),) if groups else ())


def _stored_rules(log: Log, settings: Settings) -> Rules:
    if not (position := position_of(log.connection)):
        return settings.rules()
    where = f"the store {settings.db}"
    position.recipe.refuse_if_newer(where)
    position.recipe.refuse_writer_with(described(settings.stages), where, settings.command("rebuild"))
    return position.recipe.rules_today


def _plan(log: Log, settings: Settings, login: str, thread: StoreThread) -> tuple[Plan, Register, list[int]]:
    """With the new register, and the numbers of the blocks that change."""
    plan, blocks = Plan(login, log.register(), _stored_rules(log, settings), settings.rules()), []
    with progress("Looking through the events", 2 * log.end()) as done:
        for _, values in log.blocks():
            thread.check()
            for value in values:
                plan.learn(value)
            done(len(values))
        for seq, values in log.blocks():
            thread.check()
            must_change = list(map(plan.see_event, values))
            blocks += [seq] * any(must_change)
            done(len(must_change))
    for one in log.kept():
        plan.see_rejected(one)
    plan.see_cursors({name: text for name, text in log.cursors("").items() if name != FORGOTTEN})
    return plan, plan.finish(settings.rules()), blocks


def _clean_log(log: Log, scrubber: Scrubber, blocks: list[int]) -> None:
    for seq in blocks:
        log.rewrite(seq, scrubber.records)
    log.resolve([one.id for one in log.kept() if scrubber.must_go(one.raw)])
    cursors = {**scrubber.cursors(log.cursors("")), FORGOTTEN: scrubber.register.model_dump_json()}
    log.append([], [], cursors)


def _compute_again(
    log: Log, rules: Rules, register: Register, stages: tuple[str, ...], thread: StoreThread
) -> None:
    store = log.connection
    if not (position := position_of(store)):
        return
    store_position(store, position.model_copy(update={"unfinished": True}))
    Publisher(log, store, rules, stages=stages).publish(
        "now" if position.follows_clock else position.day, check=thread.check
    )
    (last,) = store.execute("SELECT max(seq) FROM rows").fetchone()
    deletions = store.execute("SELECT seq, key FROM rows WHERE value IS NULL").fetchall()
    theirs = [[seq] for seq, key in deletions if register.is_key_of_theirs(key)]
    store.executemany("DELETE FROM rows WHERE seq = ?", theirs)
    # A number that a subscriber has passed must not be given out again.
    store.execute("UPDATE rows SET seq = ? WHERE seq = (SELECT max(seq) FROM rows)", [last])
    event_view.catch_up(store, thread.check)


def _wipe(store: sqlite3.Connection, thread: StoreThread) -> None:
    """VACUUM writes every page afresh, but to the log, which cannot be emptied while anyone reads it."""
    store.execute(f"PRAGMA busy_timeout = {_READERS_MAY_TAKE_SECONDS * 1000}")
    with progress("Rewriting the file", None):
        store.execute("VACUUM")
        store.execute("PRAGMA busy_timeout = 500")  # Writers wait for as long as a checkpoint does.
        deadline = time.monotonic() + _READERS_MAY_TAKE_SECONDS
        while store.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            if thread.stopping or time.monotonic() > deadline:
                raise RevtideError(
                    f"forgotten, but another program is still reading old pages of {thread.path},"
                    " which hold the login: stop it, and run this command again"
                )
            time.sleep(0.1)
