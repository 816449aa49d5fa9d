"""The tutorial job on Quix Streams, with its defaults: RocksDB, changelogs, at least once."""

import tutorial
from quixstreams import Application


def main():
    job = tutorial.arguments()
    app = Application(
        job.broker,
        consumer_group=job.name,
        auto_offset_reset="earliest",
        state_dir=job.folder,
        loglevel="WARNING",
    )
    pull_requests = app.topic(f"{job.name}.pull-requests")
    reviewers = app.topic(f"{job.name}.reviewers", key_serializer="str")

    def counted(comment, state):
        counters = tutorial.count(state.get("counters"), comment["day"], job.as_of)
        state.set("counters", counters)
        return tutorial.row(counters)

    comments = app.dataframe(app.topic(job.source))
    comments = comments.filter(lambda event: event["kind"] in tutorial.COMMENTS)
    comments = comments.apply(lambda event: {"actor": event["actor"].lower(), "day": event["day"]})
    comments.apply(counted, stateful=True).to_topic(pull_requests)
    comments.group_by("actor").apply(counted, stateful=True).to_topic(reviewers)
    if not job.only_topics:  # Describing the job has created them.
        app.run()


if __name__ == "__main__":
    main()
