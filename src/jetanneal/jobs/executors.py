"""Serial and Dask executors. `parallel.map_on_processes` is the multiprocess one."""

import logging
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from jetanneal import __version__
from jetanneal.parallel import call_with_item, disable_interrupts
from jetanneal.validation import require_at_most_one, require_count

type Executor = Callable[[Callable[[Any], Any], Iterable[Any]], Generator[tuple[Any, Any]]]
"""Takes `function` and `items`, and yields `(item, function(item))` in order of completion."""


def map_serially[Item, Output](
    function: Callable[[Item], Output], items: Iterable[Item]
) -> Generator[tuple[Item, Output]]:
    """Yield `(item, function(item))`, computed in this process."""
    return (call_with_item(function, item) for item in items)


def map_on_dask[Item, Output](
    function: Callable[[Item], Output], items: Iterable[Item], client: Any
) -> Generator[tuple[Item, Output]]:
    """Yield `(item, function(item))` in order of completion, computed by `client`'s workers."""
    import cloudpickle
    from distributed import KilledWorker, as_completed

    run_task = _build_task_runner(__version__)
    # Dask would decompose and rebuild dataclasses, and another version may fail to unpickle them.
    payloads = (cloudpickle.dumps(partial(call_with_item, function, item)) for item in items)
    futures = [client.submit(run_task, payload, pure=False) for payload in payloads]
    try:
        for future in as_completed(futures, loop=client.loop):
            yield future.result()
    except KilledWorker as error:
        raise ChildProcessError(
            "several Dask workers were killed during the same task: check their memory limit"
        ) from error
    finally:
        client.cancel(futures)


def _build_task_runner(client_version: str) -> Callable[[bytes], Any]:
    """A function that checks the worker's version, and then runs a pickled task.

    Each task checks, because workers can join at any time. A nested function is pickled by value,
    so the worker needs no particular module of jetanneal.
    """

    def run_task(payload: bytes) -> Any:
        import pickle

        import jetanneal

        if jetanneal.__version__ != client_version:
            raise ImportError(
                f"a Dask worker has jetanneal {jetanneal.__version__}, but this process has "
                f"{client_version}: install the same version on all workers"
            )
        return pickle.loads(payload)()

    return run_task


@contextmanager
def open_dask_client(workers: int | None, scheduler: str | None) -> Iterator[Any]:
    """Connect to `scheduler`, or start `workers` local workers. Yields None if both are None."""
    require_at_most_one(workers=workers, scheduler=scheduler)
    if workers is None and scheduler is None:
        yield None
        return
    try:
        from distributed import Client, LocalCluster
    except ImportError as error:
        raise ImportError(
            'Dask is not installed: run pip install ".[dask]" in your clone'
        ) from error
    if scheduler is not None:
        with Client(scheduler, set_as_default=False) as client:
            yield client
        return
    require_count("workers", workers)
    with (
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        client.run(disable_interrupts)
        yield client
