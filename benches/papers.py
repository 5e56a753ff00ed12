"""The command line and the tables that the papers' experiments share."""

import argparse
from collections.abc import Collection, Iterable
from pathlib import Path


def parse_options(
    description: str, sets: Collection[str], quick_sets: Collection[str], quick_help: str
) -> argparse.Namespace:
    """`data`, `quick`, the folder `out`, which then exists, and the `names` of the sets to run."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help=f"a folder with NAME.csv for {', '.join(sets)}")
    parser.add_argument("--quick", action="store_true", help=quick_help)
    parser.add_argument("--out", type=Path, default=Path("out"), help="where the plots go")
    options = parser.parse_args()
    options.names = tuple(quick_sets if options.quick else sets)
    files = [f"{name}.csv" for name in options.names]
    if missing := [file for file in files if not (options.data / file).is_file()]:
        parser.error(f"{options.data} lacks {', '.join(missing)}")
    options.out.mkdir(parents=True, exist_ok=True)
    return options


def print_table(title: str, header: list[str], rows: Iterable[list[str]]) -> None:
    print(f"{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(row) + " |")
    print()
