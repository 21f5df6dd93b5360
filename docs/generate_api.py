"""Write api.md from the docstrings of the public names: `make docs`."""

import importlib
import inspect
import re
from annotationlib import Format
from functools import cached_property
from pathlib import Path

import typer.main

import jetanneal
from jetanneal.cli.main import build_app

OUTPUT_PATH = Path(__file__).with_name("api.md")
HEADER = """# The API

Generated from the docstrings by `make docs`. `ja` is `import jetanneal as ja`.
[Arrays](arrays.md) describes the inputs that every function accepts.
"""
# Title: the prefixes of the modules that define its names.
SECTIONS = {
    "Clustering": ("clustering", "jets.base", "jets.matching"),
    "Definitions": ("jets",),
    "Pile-up and areas": ("pileup", "ghosts"),
    "Substructure": ("substructure",),
    "Event variables": ("variables",),
    "Files": ("io", "jobs", "datasets"),
    "Generation": ("generation",),
}
MODULE_SECTIONS = {"Classifiers": "classify", "Plots": "plot", "Errors": "errors"}


def format_signature(name, value):
    """`name(parameters)`, without annotations."""
    if inspect.isabstract(value) or (inspect.isclass(value) and issubclass(value, Exception)):
        return name
    signature = inspect.signature(value, annotation_format=Format.STRING)
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in signature.parameters.values()
        if parameter.name != "self"
    ]
    return f"{name}{inspect.Signature(parameters)}"


def format_docstring(value):
    """Paragraphs on one line each, and `Args:`, `Returns:` and `Raises:` as list items."""
    blocks, items = [], []
    for block in re.split(r"\n\n(?=\S)", inspect.getdoc(value)):
        heading, _, body = block.partition("\n")
        if heading in ("Args:", "Attributes:", "Raises:"):
            prefix = "Raises " if heading == "Raises:" else ""
            for entry in re.split(r"\n(?= {4}\S)", body):
                names, _, text = entry.partition(":")
                items.append(f"- {prefix}`{names.strip()}`: {text}")
        elif heading in ("Returns:", "Yields:"):
            items.append(f"- {heading} {body}")
        else:
            blocks.append(" ".join(block.split()))
    return "\n\n".join([*blocks, "\n".join(" ".join(item.split()) for item in items)]).strip()


def format_members(cls):
    """A list item for each documented property of `cls`."""
    return "\n".join(
        f"- `.{name}`: {' '.join(inspect.getdoc(member).split('\n\n')[0].split())}"
        for name, member in vars(cls).items()
        if isinstance(member, property | cached_property) and member.__doc__ and name[0] != "_"
    )


def format_entry(name, value):
    parts = [f"### `{name}`", f"`{format_signature(name, value)}`", format_docstring(value)]
    if inspect.isclass(value) and (members := format_members(value)):
        parts.append(members)
        # A result is returned, and never constructed by users.
        del parts[1]
    elif parts[1] == f"`{name}`":
        del parts[1]
    return "\n\n".join(parts)


def format_commands(group, prefix=""):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from format_commands(command, f"{name} ")
        else:
            yield f"| `{prefix}{name}` | {command.help.partition('\n')[0]} |"


def build_page():
    entries = {title: [] for title in SECTIONS}
    for name in sorted(jetanneal.__all__, key=str.lower):
        value = getattr(jetanneal, name)
        module_name = value.__module__.removeprefix("jetanneal.")
        title = next(title for title in SECTIONS if module_name.startswith(SECTIONS[title]))
        entries[title].append(format_entry(f"ja.{name}", value))
    for title, module_name in MODULE_SECTIONS.items():
        module = importlib.import_module(f"jetanneal.{module_name}")
        names = getattr(module, "__all__", [name for name in vars(module) if name[0] != "_"])
        entries[title] = [
            format_entry(f"{module_name}.{name}", getattr(module, name)) for name in names
        ]
    entries["Commands"] = [
        "`jetanneal COMMAND --help` lists the options. Invalid input ends in one line on standard "
        "error, and a non-zero exit code.",
        "\n".join(
            [
                "| command | effect |",
                "|---|---|",
                *format_commands(typer.main.get_command(build_app())),
            ]
        ),
    ]
    sections = ("\n\n".join([f"## {title}", *texts]) for title, texts in entries.items())
    return "\n".join([HEADER, "\n\n".join(sections), ""])


if __name__ == "__main__":
    OUTPUT_PATH.write_text(build_page(), "utf-8")
