"""``export`` of everything against the ingest, and DuckDB copying the same tables as the limit."""

import time

import duckdb

from bench.results import Figure

FORMATS = ("csv", "jsonl", "parquet")


async def measure(run, release):
    store = await run.loaded(release, "embedded", run.history(run.options.embedded_events))
    yield Figure("ingest", store.seconds, "s")
    for form in FORMATS:
        seconds = store.cost("export", "--format", form, "-o", folder := run.folder()).seconds
        yield Figure(f"{form}: export", seconds, "s")
        yield Figure(f"{form}: against the ingest", seconds / store.seconds, "times", at_most=1)
    with duckdb.connect() as database:
        tables = {f"t{number}": file for number, file in enumerate(folder.glob("*.parquet"))}
        for name, file in tables.items():
            database.execute(f"CREATE TABLE {name} AS FROM read_parquet(?)", [str(file)])
        for form in FORMATS:
            began = time.time()
            for name in tables:
                database.execute(f"COPY {name} TO '{folder / name}' (FORMAT {form.removesuffix('l')})")
            yield Figure(f"{form}: DuckDB, from tables in memory", time.time() - began, "s", own=False)
