"""Option groups: several command-line options that a command receives as one value."""

from annotationlib import Format
from collections.abc import Callable, Mapping
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Any

type Command = Callable[..., Any]


def expand_option_groups(**builders: Callable[..., Any]) -> Callable[[Command], Command]:
    """Replace each command parameter named in `builders` with the parameters of its builder.

    The command receives the builder's return value. A keyword that a `partial` binds is no option.
    A builder may itself have groups.
    """
    groups = {name: _find_unbound_parameters(builder) for name, builder in builders.items()}

    def wrap_command(command: Command) -> Command:
        @wraps(command)
        def run_command(**arguments: Any) -> Any:
            for name, group in groups.items():
                group_arguments = {option.name: arguments.pop(option.name) for option in group}
                arguments[name] = builders[name](**group_arguments)
            return command(**arguments)

        parameters = [
            option.replace(kind=Parameter.KEYWORD_ONLY)
            for name, parameter in _get_parameters(command).items()
            for option in groups.get(name, [parameter])
        ]
        set_signature(run_command, parameters)
        return run_command

    return wrap_command


def set_signature(function: Callable[..., Any], parameters: list[Parameter]) -> None:
    """Declare `parameters` as those of `function`, for `inspect` and Typer."""
    function.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    function.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}


def _find_unbound_parameters(builder: Callable[..., Any]) -> list[Parameter]:
    bound_names = getattr(builder, "keywords", {})
    return [item for item in _get_parameters(builder).values() if item.name not in bound_names]


def _get_parameters(function: Callable[..., Any]) -> Mapping[str, Parameter]:
    # Annotations may name types that are imported only under TYPE_CHECKING.
    return signature(function, annotation_format=Format.FORWARDREF).parameters
