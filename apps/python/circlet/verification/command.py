"""`circlet-verify`, to which `circlet verify` hands over."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from .. import api, command_line
from .text import Printer


def main(arguments: Sequence[str] | None = None) -> int:
    parser = command_line.Parser("verify")
    parser.add_argument("converted", nargs="?")
    parser.add_argument("--data", action="append", default=[])
    parser.add_argument("--rtol", type=float)
    parser.add_argument("--atol", type=float)
    parser.add_argument("--seed", type=int, default=0)
    return command_line.run(parser, _verify, arguments)


def _verify(options: dict[str, Any]) -> int:
    as_json = options.pop("json")
    result = api.verify(**options)
    if as_json:
        command_line.print_json(dataclasses.asdict(result))
    else:
        with command_line.standard_output() as stream:
            Printer(stream).verification(options["converted"] or options["model"], result)
    return 0 if result.ok else 1
