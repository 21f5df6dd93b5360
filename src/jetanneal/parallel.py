"""Map a function over items on threads or on processes."""

import os
import signal
import threading
import time
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor

_PARENT_POLL_SECONDS = 0.2


def get_usable_core_count() -> int:
    """The number of cores in this process's affinity mask."""
    return os.process_cpu_count() or 1


def map_on_threads[Item, Output](
    function: Callable[[Item], Output],
    items: Iterable[Item],
    thread_count: int,
    cancel_running: Callable[[], object] = lambda: None,
) -> list[Output]:
    """`function` of each item, in order. `cancel_running` is called before threads are joined."""
    # One pool per call: a pool that outlives the call deadlocks in a forked child.
    pool = ThreadPoolExecutor(thread_count)
    try:
        return list(pool.map(function, items))
    finally:
        cancel_running()
        pool.shutdown(cancel_futures=True)


def map_on_processes[Item, Output](
    function: Callable[[Item], Output], items: Iterable[Item], process_count: int
) -> Generator[tuple[Item, Output]]:
    """Yield `(item, function(item))` in order of completion. Workers exit when this process does.

    Raises:
        ChildProcessError: A worker process was killed.
    """
    from joblib import Parallel, delayed

    parallel = Parallel(
        process_count,
        return_as="generator_unordered",
        batch_size=1,
        max_nbytes=None,
        initializer=_initialise_worker,
        initargs=(os.getpid(),),
    )
    try:
        yield from parallel(delayed(call_with_item)(function, item) for item in items)
    except BrokenExecutor as error:
        raise ChildProcessError("a worker process was killed: run the command again") from error


def call_with_item[Item, Output](
    function: Callable[[Item], Output], item: Item
) -> tuple[Item, Output]:
    """`(item, function(item))`, which identifies a result that arrives out of order."""
    return item, function(item)


def disable_interrupts() -> None:
    """Ignore SIGINT in a worker process, so that only its parent handles Ctrl-C."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _initialise_worker(parent_pid: int) -> None:
    """Exit when process `parent_pid` does, even if it receives SIGKILL."""

    def wait_for_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(_PARENT_POLL_SECONDS)
        os._exit(1)

    disable_interrupts()
    threading.Thread(target=wait_for_parent, daemon=True).start()
