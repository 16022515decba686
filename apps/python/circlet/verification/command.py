"""`circlet-verify`, to which `circlet verify` hands over."""

import argparse
import contextlib
import dataclasses
import json
import re
import signal
import sys
from collections.abc import Iterator, Sequence
from typing import NoReturn, TextIO

from .. import api, executable
from ..errors import CircletError, InvalidError, RefusedError, invalid
from ..results import Diagnostic, Report
from .text import Printer


class _OutputError(InvalidError):
    """Standard output cannot be written."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise invalid("bad-usage", message, "See 'circlet verify --help'.")


def main(arguments: Sequence[str] | None = None) -> int:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        return _run(arguments)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except CircletError as error:
        Printer(sys.stderr).error(error)
        if "--json" in arguments and not isinstance(error, _OutputError):
            try:
                _print_json({"ok": False}, error.blockers)
            except _OutputError as unwritable:
                Printer(sys.stderr).error(unwritable)
                return 2
        return 1 if isinstance(error, RefusedError) else 2


def _run(arguments: Sequence[str]) -> int:
    if "--help" in arguments or "-h" in arguments:
        with _standard_output() as stream:
            stream.write(executable.run("verify", "--help").stdout)
        return 0
    options = vars(_parser().parse_intermixed_args(_with_numbers_attached(arguments)))
    as_json = options.pop("json")
    result = api.verify(**options)
    if as_json:
        _print_json(dataclasses.asdict(result), blockers=())
    else:
        with _standard_output() as stream:
            Printer(stream).verification(options["converted"] or options["model"], result)
    return 0 if result.ok else 1


def _with_numbers_attached(arguments: Sequence[str]) -> list[str]:
    """argparse would take the number in `--mask-value -1e4` for a flag."""
    words: list[str] = []
    for word in arguments:
        if words and re.fullmatch(r"--[\w-]+", words[-1]) and re.match(r"-\.?\d", word):
            words[-1] += f"={word}"
        else:
            words.append(word)
    return words


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("model")
    parser.add_argument("converted", nargs="?")
    parser.add_argument("--data", action="append", default=[])
    parser.add_argument("--rtol", type=float)
    parser.add_argument("--atol", type=float)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--json", action="store_true")
    for option in executable.model_options():
        names = [f"--{option.name}", *(f"-{letter}" for letter in option.letter)]
        parser.add_argument(*names, action="append" if option.takes_value else "store_true")
    return parser


def _print_json(report: Report, blockers: Sequence[Diagnostic]) -> None:
    document = report | {"blockers": list(map(dataclasses.asdict, blockers))}
    with _standard_output() as stream:
        print(json.dumps(document, indent=2), file=stream)


@contextlib.contextmanager
def _standard_output() -> Iterator[TextIO]:
    """Unlike `sys.stdout`, it is flushed while a failure can still decide the exit code."""
    try:
        with open(1, "w", errors="backslashreplace", closefd=False) as stream:
            yield stream
    except OSError as error:
        message = f"cannot write to standard output: {error.strerror}"
        hint = "Send it to a file that has room, or to a program that reads all of it."
        raise _OutputError([Diagnostic("unwritable-output", message, hint)]) from None
