"""Print the benchmark table as Markdown: `python -m benchmarks [SUITE ...]`."""

import argparse
import importlib
import os
import sys
from pathlib import Path

SUITES = sorted(path.stem for path in (Path(__file__).parent / "suites").glob("[a-z]*.py"))


def format_quantity(value, unit):
    if unit == "s":
        value, unit = next(
            (value / size, name)
            for size, name in ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"))
            if value >= size or name == "ns"
        )
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}".strip()


def format_row(row):
    peer = ratio = target = ""
    if row.peer_value is not None:
        peer = f"{row.peer}: {format_quantity(row.peer_value, row.unit)}"
        ratio = f"{row.peer_value / row.value:,.{0 if row.peer_value > 100 * row.value else 2}f}"
    if row.target is not None:
        if row.peer_value is None:
            target, is_met = format_quantity(row.target, row.unit), row.value <= row.target
        else:
            target, is_met = f"{row.target:.2f}", row.peer_value / row.value >= row.target
        target += "" if is_met else " **missed**"
    return (
        row.feature,
        row.interface,
        row.sample,
        format_quantity(row.value, row.unit),
        peer,
        ratio,
        target,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    names = parser.parse_args().suites or SUITES
    for unknown in set(names) - set(SUITES):
        parser.error(f"there is no suite {unknown}")
    # FastJet prints its banner from C++, so the table gets standard output to itself.
    sys.stdout = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)
    for name in names:
        print(f"\n### {name}\n")
        print("| feature | interface | input | jetanneal | peer | peer / ours | target |")
        print("|---|---|---|--:|--:|--:|--:|")
        for row in importlib.import_module(f"benchmarks.suites.{name}").run_benchmarks():
            print(f"| {' | '.join(format_row(row))} |", flush=True)


if __name__ == "__main__":
    main()
