"""`circlet-quantize`, to which `circlet quantize` hands over."""

import dataclasses
import os
import re
import sys
from collections.abc import Sequence
from typing import Any

from .. import api, command_line
from ..terminal import Terminal, printable
from .text import summary


def main(arguments: Sequence[str] | None = None) -> int:
    parser = command_line.Parser("quantize")
    parser.add_argument("--data", action="append", required=True)
    parser.add_argument("--mean", type=numbers)
    parser.add_argument("--std", type=numbers)
    parser.add_argument("--output", "-o")
    parser.add_argument("--activations")
    parser.add_argument("--keep-float", action="append", default=[])
    parser.add_argument("--min-sqnr", type=float)
    parser.add_argument("--report")
    parser.add_argument("--save-calibration")
    return command_line.run(parser, _quantize, arguments)


def numbers(text: str) -> list[float]:
    """Also as they are copied from code, in brackets. argparse puts this name in its message."""
    return [float(word) for word in re.split(r"[,\s]+", text.strip("[](), "))]


def _silence_runtimes() -> None:
    """They log to descriptor 2 as they load a file. Python's own messages move to a copy of it."""
    sys.stderr = os.fdopen(os.dup(2), "w", buffering=1, errors="backslashreplace")
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)


def _quantize(options: dict[str, Any]) -> int:
    as_json = options.pop("json")
    _silence_runtimes()
    result = api.quantize(**options, progress=True)
    Terminal(sys.stderr).warnings(result.warnings)
    if as_json:
        fields = dataclasses.asdict(result) | {"conversion": result.conversion.report}
        command_line.print_json({"ok": True} | fields)
        return 0
    with command_line.standard_output() as stream:
        title = f"{options['model']} -> {result.conversion.output} ({result.conversion.target})"
        print(printable(title), file=stream)
        for label, text in summary(result):
            print(f"  {label:8}{printable(text)}", file=stream)
    return 0
