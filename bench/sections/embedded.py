"""An mbox to stored aggregates, against Perceval merely reading it."""

from bench import peers, traffic
from bench.programs import Program
from bench.results import BenchError, Figure


async def measure(run):
    corpus, perceval = run.corpus(traffic.ordinary, run.options.embedded_events), peers.perceval()
    mbox, mails = corpus.mbox, corpus.totals["mails"]
    yield Figure("mails", mails)
    yield Figure("mean size of a mail", mbox.stat().st_size // mails, "bytes")

    ours = await run.store("embedded").load(mbox)
    corpus.check(ours.rows)
    yield Figure("revtide ingest", ours.seconds, "s")

    with Program(*perceval, mbox.parent) as peer:
        seconds = peer.finish()
        if peer.output.split()[-1:] != [str(mails)]:
            raise BenchError(f"Perceval did not read all {mails} mails: {peer.output[-500:]}")
    yield Figure("Perceval", seconds, "s")
    yield Figure("revtide's speed against Perceval's", seconds / ours.seconds, "times", at_least=3)
