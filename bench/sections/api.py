"""A page of each API list on a large store, against the same page on a small one."""

import asyncio

from bench import api_pages
from bench.results import Figure


async def measure(run):
    ratios = await asyncio.to_thread(api_pages.measure, run.options.api_small, run.options.api_large)
    for name, ratio in ratios.items():
        yield Figure(name, ratio, "times", at_most=3)
