"""Option tables, which derive command-line options for a family of frozen dataclasses.

One option selects a class by name, and the others set its fields. The class is imported only
when an instance is built, so declaring a table imports no array library.
"""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass, field, fields
from inspect import Parameter
from typing import Annotated, Any, NamedTuple

from typer import Option

from jetanneal.cli.error_messages import use_option_names
from jetanneal.cli.option_groups import set_signature


class OptionRow(NamedTuple):
    """One command-line option."""

    flags: str
    """The long flag, optionally followed by a space and the short flag."""
    value_type: type
    metavar: str | None
    help: str

    @property
    def parameter_name(self) -> str:
        """A Python name that is unique within a command, even if two tables share a field name."""
        return self.flags.split()[0].removeprefix("--").replace("-", "_")

    @property
    def shortest_flag(self) -> str:
        return self.flags.split()[-1]


class OptionChoice(NamedTuple):
    """The values of a table's options. None means unspecified."""

    name: str | None
    arguments: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class OptionTable[Value]:
    """The options that select and construct one of several dataclasses.

    Args:
        help_panel: The heading of the options in `--help`.
        selector_flags: The flags of the option that selects the class.
        class_paths: The `module:Class` path of each class, by command-line name.
        field_options: The option of each dataclass field, by field name.
        default_name: The default key of `class_paths`. If None, the value is optional.
        aliases: Additional command-line names, mapped to keys of `class_paths`.
        preset_options: Flags that take default arguments from a class attribute, by its name.
    """

    help_panel: str
    selector_flags: str
    class_paths: Mapping[str, str]
    field_options: Mapping[str, OptionRow]
    default_name: str | None = None
    aliases: Mapping[str, str] = field(default_factory=dict)
    preset_options: Mapping[str, OptionRow] = field(default_factory=dict)

    def build_value(self, name: str, /, **arguments: Any) -> Value:
        """Construct class `name` from `arguments`, by field name. None means unspecified."""
        return self.build_from_choice(OptionChoice(name, arguments))

    def build_from_choice(self, choice: OptionChoice, **defaults: Any) -> Any:
        """The value that `choice` selects, or None. `defaults` apply to the fields that it has."""
        arguments = {key: value for key, value in choice.arguments.items() if value is not None}
        rows = {**self.field_options, **self.preset_options}
        flags = {key: row.shortest_flag for key, row in rows.items()}
        if (name := choice.name or self.default_name) is None:
            for key in arguments:
                raise ValueError(f"{flags[key]} requires {self._selector.shortest_flag}")
            return None
        name = self._resolve_name(name)
        value_class = pkgutil.resolve_name(self.class_paths[name])
        class_fields = {item.name: item for item in fields(value_class) if item.init}
        accepted_keys = [
            *class_fields,
            *(k for k in self.preset_options if hasattr(value_class, k)),
        ]
        for key in arguments:
            if key not in accepted_keys:
                accepted_flags = ", ".join(flags[item] for item in accepted_keys if item in flags)
                raise ValueError(
                    f"{name} does not accept {flags[key]}; its options are {accepted_flags}"
                )
        for key in self.preset_options:
            if arguments.pop(key, False):
                defaults |= getattr(value_class, key)
        arguments = {key: defaults[key] for key in defaults if key in class_fields} | arguments
        for key, class_field in class_fields.items():
            if class_field.default is MISSING and key not in arguments:
                raise ValueError(f"{name} requires {flags[key]}")
        with use_option_names(flags):
            return value_class(**arguments)

    def build_option_group(self) -> Callable[..., OptionChoice]:
        """A builder for `expand_option_groups` that has one parameter per option."""
        rows = {**self.field_options, **self.preset_options}

        def collect_options(**options: Any) -> OptionChoice:
            arguments = {key: options[row.parameter_name] for key, row in rows.items()}
            return OptionChoice(options[self._selector.parameter_name], arguments)

        set_signature(
            collect_options, list(map(self._build_parameter, [self._selector, *rows.values()]))
        )
        return collect_options

    def build_field_option(self, field_name: str) -> Any:
        """The Typer option of one field, for a command that does not offer the complete table."""
        return self._build_option(self.field_options[field_name])

    @property
    def _selector(self) -> OptionRow:
        names = (
            f"{name} (default)" if name == self.default_name else name for name in self.class_paths
        )
        return OptionRow(self.selector_flags, str, "NAME", f"{', '.join(names)}.")

    def _build_option(self, row: OptionRow) -> Any:
        return Option(
            *row.flags.split(), metavar=row.metavar, help=row.help, rich_help_panel=self.help_panel
        )

    def _build_parameter(self, row: OptionRow) -> Parameter:
        annotation = Annotated[row.value_type | None, self._build_option(row)]  # type: ignore[name-defined]
        return Parameter(
            row.parameter_name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation
        )

    def _resolve_name(self, name: str) -> str:
        """The key of `class_paths` that matches `name`, ignoring case and all but letters."""
        keys_by_name = {key: key for key in self.class_paths} | dict(self.aliases)
        for candidate, key in keys_by_name.items():
            if _normalise_name(candidate) == _normalise_name(name):
                return key
        raise ValueError(
            f"unknown {self._selector.parameter_name} {name!r}: "
            f"choose from {', '.join(self.class_paths)}"
        )


def _normalise_name(name: str) -> str:
    return "".join(filter(str.isalpha, name.lower()))
