"""The tutorial job on plain Faust: two agents, two tables, and a message for each step."""

import faust
import tutorial


def main():
    job = tutorial.arguments()
    app = faust.App(
        job.name,
        broker=f"kafka://{job.broker}",
        datadir=job.folder,
        topic_partitions=job.partitions,
        key_serializer="raw",
        web_enabled=False,
    )
    by_actor = app.topic(f"{job.name}.by-actor", internal=True)
    pull_requests, reviewers = app.topic(f"{job.name}.pull-requests"), app.topic(f"{job.name}.reviewers")
    pull_request_days, reviewer_days = app.Table("pull-request-days"), app.Table("reviewer-days")

    async def publish(table, topic, key, day):
        table[key] = counters = tutorial.count(table.get(key), day, job.as_of)
        await topic.send(key=key, value=tutorial.row(counters))

    @app.agent(app.topic(job.source))
    async def count_by_pull_request(events):
        async for key, event in events.items():
            if event["kind"] in tutorial.COMMENTS:
                await publish(pull_request_days, pull_requests, key.decode(), event["day"])
                await by_actor.send(key=event["actor"].lower(), value={"day": event["day"]})

    @app.agent(by_actor)
    async def count_by_reviewer(comments):
        async for key, comment in comments.items():
            await publish(reviewer_days, reviewers, key.decode(), comment["day"])

    app.finalize()
    faust.Worker(app, loglevel="WARNING", redirect_stdouts=False, quiet=True).execute_from_commandline()


if __name__ == "__main__":
    main()
