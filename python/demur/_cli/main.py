"""The arguments of `demur score` and `demur show`, and errors as one line."""

import argparse
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from .._core import VERSION
from .._runtime.compiled_model import load_model
from .show import describe_model

_INTERRUPTED = 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"demur: {message}; see {self.prog} --help\n")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="demur", description="Scores files with a saved demur model.")
    parser.add_argument("--version", action="version", version=VERSION)
    commands = parser.add_subparsers(dest="command", required=True)
    show = commands.add_parser(
        "show", help="print a model's input columns, rule and held-out rates"
    )
    score = commands.add_parser("score", help="predict or reject every row of Parquet or CSV files")
    for command in (show, score):
        command.add_argument("model", metavar="MODEL", help="a file written by CompiledModel.save")
    score.add_argument("input", metavar="INPUT", help="a Parquet or CSV file, or a glob in quotes")
    score.add_argument("output", metavar="OUTPUT", help="the .parquet or .csv file to write")
    score.add_argument(
        "--keep",
        nargs="+",
        action="extend",
        default=[],
        metavar="COLUMN",
        help="columns of the input to copy to the output, such as an id",
    )
    score.add_argument("--top", type=int, metavar="K", help="add the K best classes of each row")
    return parser


def _run(options: argparse.Namespace) -> str:
    if options.command == "show":
        return describe_model(load_model(options.model))
    try:
        from .score import score_files
    except ModuleNotFoundError as error:
        raise ValueError(f"{error}; install demur[cli] to use this command") from error
    return score_files(options.model, options.input, options.output, options.keep, options.top)


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    # A scheduler stops a job with this signal, and the temporary file must be removed then too.
    former = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        print(_run(options))
    except KeyboardInterrupt:
        print("demur: interrupted", file=sys.stderr)
        return _INTERRUPTED
    except Exception as error:
        print("demur:", *(str(error).split() or [type(error).__name__]), file=sys.stderr)
        return 1
    finally:
        signal.signal(signal.SIGTERM, former)
    return 0
