"""An mbox to stored aggregates, against Perceval merely reading it."""

from bench import peers
from bench.corpus import mails_in
from bench.programs import Program
from bench.results import BenchError, Figure, ratio


async def measure(run, release):
    corpus = run.history(run.options.embedded_events)
    mails = mails_in(corpus.mbox)
    yield Figure("mails", mails, own=False)
    yield Figure("mean size of a mail", corpus.mbox.stat().st_size // mails, "bytes", own=False)
    ours = await run.load_timing(release, "embedded", corpus)
    theirs = await run.timing("Perceval", corpus, _perceval)
    for figure in (*ours.figures("ingest"), *theirs.figures("Perceval", own=False)):
        yield figure
    yield Figure(
        "speed against Perceval's, without start-up", ratio(theirs.net, ours.net), "times", at_least=8
    )
    yield Figure("speed against Perceval's, with start-up", theirs.whole / ours.whole, "times")


async def _perceval(corpus):
    mails = mails_in(corpus.mbox)
    with Program(*peers.perceval(), corpus.mbox.parent) as peer:
        seconds = peer.finish()
        if peer.output.split()[-1:] != [str(mails)]:
            raise BenchError(f"Perceval did not read all {mails} mails: {peer.output[-500:]}")
    return seconds
