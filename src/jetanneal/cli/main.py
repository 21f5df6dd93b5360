"""The entry point of the `jetanneal` command."""

import atexit
import gc
import io
import sys
import warnings
from importlib import import_module
from typing import Any

import typer

from jetanneal.cli.error_messages import render_parameters_as_options

# The function, or the group of subcommands, in each module of `cli.commands`.
_COMMANDS = {
    "demo": "run_demo",
    "cluster": "cluster_events",
    "export": "export_jet_rows",
    "show": "show_event",
    "convert": "convert_events",
    "generate": "generate_events",
    "variables": "compute_variables",
    "train": "train_model",
    "classify": "classify_events",
    "study": "study_app",
}


def build_app(command_name: str | None = None) -> typer.Typer:
    """The application with all commands, or only with `command_name`, which starts faster."""
    app = typer.Typer(
        help="Collider events from particles to jets to event classes.",
        # Without a callback, Typer would merge a single command into the application.
        callback=lambda: None,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["--help", "-h"]},
    )
    for name in [command_name] if command_name in _COMMANDS else _COMMANDS:
        command = getattr(import_module(f"jetanneal.cli.commands.{name}"), _COMMANDS[name])
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main() -> None:
    """Run a command. Invalid input prints a one-line error; only a bug prints a traceback."""
    # Importing Numba creates many long-lived objects. Scanning them in each garbage collection,
    # and again at exit, would take a third of a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors != "backslashreplace":
        # A label or unit that the locale cannot encode must not fail a finished run.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _print_warning
            app = build_app(*sys.argv[1:2])
            sys.exit(app(prog_name="jetanneal", standalone_mode=False))
    except typer.TyperException as error:
        # The message is empty if the help was printed because there were no arguments.
        if message := error.format_message():
            _print_error(message)
        sys.exit(error.exit_code)
    except (ValueError, OSError, ImportError) as error:
        _print_error(render_parameters_as_options(str(error)))
        sys.exit(1)


def _print_warning(message: Warning | str, *_location: Any, **_options: Any) -> None:
    print("warning:", render_parameters_as_options(str(message)), file=sys.stderr)


def _print_error(message: str) -> None:
    print("error:", *message.splitlines(), file=sys.stderr)
