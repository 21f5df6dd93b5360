"""The progress bar, and the notice that kernels are being compiled."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import rich.progress
from numba.core import event as numba_event

from jetanneal.cli.console import status_console
from jetanneal.jobs.progress import ProgressCallback
from jetanneal.kernels.numba_internals import disable_extension_loading


class _CompilationListener(numba_event.Listener):
    has_notified = False

    def on_start(self, event: Any) -> None:
        if not self.has_notified:
            self.has_notified = True
            status_console.print(
                "Compiling kernels for this machine. Later runs skip this.", style="dim"
            )

    def on_end(self, event: Any) -> None:
        pass


def configure_compilation() -> AbstractContextManager[Any]:
    """Set up Numba for a command. In the returned context, the first cache miss prints a notice."""
    # Loading third-party Numba extensions takes a fifth of a short run, and no kernel uses them.
    disable_extension_loading()
    return numba_event.install_listener("numba:compile", _CompilationListener())


@contextmanager
def show_progress_bar() -> Iterator[ProgressCallback]:
    """Yield a callback that updates a progress bar, which is drawn only on a terminal."""
    with (
        rich.progress.Progress(
            rich.progress.BarColumn(),
            rich.progress.TaskProgressColumn(),
            rich.progress.TimeElapsedColumn(),
            rich.progress.TimeRemainingColumn(),
            console=status_console,
            transient=True,
            redirect_stdout=False,
            disable=not status_console.is_terminal,
        ) as progress_bar,
        configure_compilation(),
    ):
        task_id = progress_bar.add_task("", total=1)
        yield lambda fraction: progress_bar.update(task_id, completed=fraction)
