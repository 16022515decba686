"""Text for a person: colours, diagnostics, and names that cannot steer the terminal."""

import itertools
import os
from collections.abc import Iterable
from typing import TextIO

from .errors import CircletError
from .results import Diagnostic

GREEN, RED, YELLOW = 32, 31, 33
# Warnings are cut off here; blockers never are.
_SHOWN_WARNINGS = 5


class Terminal:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._colored = stream.isatty() and not os.environ.get("NO_COLOR")

    def error(self, error: CircletError) -> None:
        self._groups(self._paint("error", RED), error.blockers, None)

    def warnings(self, warnings: Iterable[Diagnostic]) -> None:
        self._groups(self._paint("warning", YELLOW), warnings, _SHOWN_WARNINGS)

    def _groups(self, title: str, diagnostics: Iterable[Diagnostic], limit: int | None) -> None:
        for (code, hint), group in itertools.groupby(diagnostics, lambda d: (d.code, d.hint)):
            self._line(f"{title} [{code}]")
            for diagnostic in itertools.islice(group, limit):
                self._line(f"  {printable(str(diagnostic))}")
            if more := len(list(group)):
                self._line(f"  ... and {more} more; --json lists them all")
            self._line("  hint: " + "\n        ".join(map(printable, hint.split("\n"))))

    def _paint(self, text: str, color: int) -> str:
        return f"\x1b[{color}m{text}\x1b[0m" if self._colored else text

    def _line(self, text: str) -> None:
        print(text, file=self._stream)


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
