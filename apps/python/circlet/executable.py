"""Finds and drives the `circlet` executable."""

import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .errors import CircletError, InvalidError, RefusedError
from .options import Flags, arguments_from
from .results import Diagnostic, Report, diagnostics_in

_ERRORS = {1: RefusedError, 2: InvalidError}
# A line of the help such as "  -O [ --optimize ] LEVEL   0 does ...".
_HELP_LINE = re.compile(r"^  (?:-(\w) \[ )?--([\w-]+)(?: \])?( \S+)?", re.MULTILINE)


@dataclass(frozen=True)
class ModelOption:
    name: str
    letter: str
    takes_value: bool


def path() -> str:
    """The one that the variable CIRCLET names, or else the one in this package."""
    return os.environ.get("CIRCLET") or str(Path(__file__).parent / "native/bin/circlet")


def run(*arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [path(), *arguments], capture_output=True, encoding="utf-8", errors="replace", check=False
    )


def model_options() -> list[ModelOption]:
    """The executable defines them, and checks their values."""
    lines = run("verify", "--help").stdout.partition("Model options:")[2]
    return [ModelOption(name, letter, bool(v)) for letter, name, v in _HELP_LINE.findall(lines)]


def report(command: str, model: Path, flags: Flags, *, may_refuse: bool = False) -> Report:
    """What the command prints with --json. Raises unless it succeeds."""
    done = run(command, "--json", *arguments_from(flags), "--", str(model))
    if done.returncode not in (0, *_ERRORS) or not done.stdout:
        message = f"circlet ended with status {done.returncode}. {done.stderr}".strip()
        raise CircletError([Diagnostic("internal-error", message, "Please report this.")])
    document: Report = json.loads(done.stdout)
    error = _ERRORS.get(done.returncode)
    if error is None or (error is RefusedError and may_refuse):
        return document
    raise error(diagnostics_in(document, "blockers"), diagnostics_in(document, "warnings"))
