"""What the benchmarks share: timing a process, and printing tables."""

import os
import subprocess
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

MIB = 2**20
BUILD = Path(__file__).resolve().parents[2] / "build"
CIRCLET = Path(os.environ.get("CIRCLET", BUILD / "bin/circlet"))

Command = Sequence[str | Path]


@dataclass
class Measurement:
    seconds: float
    peak_bytes: int
    cpu_seconds: float = 0


def attempt(command: Command, limit_seconds: float, folder: Path | None) -> Measurement | None:
    """None if the command fails or takes too long.

    A child starts with its parent's peak memory, so the caller must not have loaded much.
    """
    silent = subprocess.DEVNULL
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdin=silent, stdout=silent, stderr=silent)
    deadline = threading.Timer(limit_seconds, process.kill)
    deadline.start()
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    deadline.cancel()
    cpu_seconds = usage.ru_utime + usage.ru_stime
    return Measurement(seconds, usage.ru_maxrss * 1024, cpu_seconds) if status == 0 else None


def measure(command: Command, output: Path) -> Measurement:
    """Runs a command that takes its output last, and removes that output."""
    result = attempt([*command, output], limit_seconds=600, folder=None)
    if result is None:
        raise SystemExit(f"failed: {' '.join(map(str, command))}")
    output.unlink()
    return result


def best_of_three(commands: Sequence[Command], output: Path) -> list[Measurement]:
    """The least time and the most memory of each command. The commands take turns."""
    rounds = [[measure(command, output) for command in commands] for _ in range(3)]
    return [
        Measurement(min(run.seconds for run in runs), max(run.peak_bytes for run in runs))
        for runs in zip(*rounds, strict=True)
    ]


def convert_command(model: Path, *flags: str) -> Command:
    return [CIRCLET, "convert", model, "--quiet", *flags, "-o"]


def name_of(model: Path) -> str:
    return model.parent.name if model.stem == "model" else model.stem


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print("|---|" + "--:|" * (len(titles) - 1))
