"""What the commands share that the executable hands over to Python."""

import argparse
import contextlib
import dataclasses
import json
import re
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn, TextIO

from . import executable
from .errors import CircletError, InvalidError, RefusedError, invalid
from .results import Diagnostic, Report
from .terminal import Terminal


class _OutputError(InvalidError):
    """Standard output cannot be written."""


class Parser(argparse.ArgumentParser):
    """It takes the model, --json and the model options, besides what a command adds."""

    def __init__(self, command: str) -> None:
        super().__init__(command, add_help=False, allow_abbrev=False)
        self.add_argument("model")
        self.add_argument("--json", action="store_true")

    def error(self, message: str) -> NoReturn:
        raise invalid("bad-usage", message, f"See 'circlet {self.prog} --help'.")

    def options_in(self, arguments: Sequence[str]) -> dict[str, Any]:
        for option in executable.model_options():
            names = [f"--{option.name}", *(f"-{letter}" for letter in option.letter)]
            self.add_argument(*names, action="append" if option.takes_value else "store_true")
        return vars(self.parse_intermixed_args(_with_numbers_attached(arguments)))


def run(
    parser: Parser, body: Callable[[dict[str, Any]], int], arguments: Sequence[str] | None
) -> int:
    """Gives the exit code: that of `body`, or that of the error which it raises."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        if "--help" in arguments or "-h" in arguments:
            with standard_output() as stream:
                stream.write(executable.run(parser.prog, "--help").stdout)
            return 0
        return body(parser.options_in(arguments))
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except CircletError as error:
        Terminal(sys.stderr).error(error)
        if "--json" in arguments and not isinstance(error, _OutputError):
            try:
                print_json({"ok": False}, error.blockers)
            except _OutputError as unwritable:
                Terminal(sys.stderr).error(unwritable)
                return 2
        return 1 if isinstance(error, RefusedError) else 2


def _with_numbers_attached(arguments: Sequence[str]) -> list[str]:
    """argparse would take the number in `--mask-value -1e4` for a flag."""
    words: list[str] = []
    for word in arguments:
        if words and re.fullmatch(r"--[\w-]+", words[-1]) and re.match(r"-\.?\d", word):
            words[-1] += f"={word}"
        else:
            words.append(word)
    return words


def print_json(report: Report, blockers: Sequence[Diagnostic] = ()) -> None:
    document = report | {"blockers": list(map(dataclasses.asdict, blockers))}
    with standard_output() as stream:
        print(json.dumps(document, indent=2), file=stream)


@contextlib.contextmanager
def standard_output() -> Iterator[TextIO]:
    """Unlike `sys.stdout`, it is flushed while a failure can still decide the exit code."""
    try:
        with open(1, "w", errors="backslashreplace", closefd=False) as stream:
            yield stream
    except OSError as error:
        message = f"cannot write to standard output: {error.strerror}"
        hint = "Send it to a file that has room, or to a program that reads all of it."
        raise _OutputError([Diagnostic("unwritable-output", message, hint)]) from None
