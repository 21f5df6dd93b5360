"""Overlap of reading with processing."""

from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing


def prefetch_items[Item](items: Generator[Item]) -> Generator[Item]:
    """Yield `items`, producing the next on a background thread while the caller processes one."""
    with closing(items), ThreadPoolExecutor(1) as executor:
        next_future = executor.submit(next, items, None)
        while (item := next_future.result()) is not None:
            next_future = executor.submit(next, items, None)
            yield item
