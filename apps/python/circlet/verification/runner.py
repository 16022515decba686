"""Runs converted files in other processes, since a runtime may crash on a bad one."""

import importlib.util
import os
import pickle
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

from ..errors import invalid
from .arrays import Array
from .runtimes import DECODER, PACKAGES


@dataclass(frozen=True)
class Job:
    runtime: str
    path: Path
    runs: Sequence[Sequence[Array]]
    timed: bool = False
    timeout_seconds: int = 1800


@dataclass(frozen=True)
class Result:
    outputs: list[Array]
    milliseconds: float | None


@dataclass(frozen=True)
class Outcome:
    """A result for each run, up to the one that `failure` tells of."""

    results: list[Result]
    failure: str | None


class Runner:
    """Owns a server that loads the runtimes once, and forks for each job.

    This process does not fork itself: it may have threads, as a Dask worker does.
    """

    def __init__(self, command: Sequence[str] | None = None) -> None:
        """`command` starts another server, such as one for another build of a runtime."""
        one_thread = {"NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        search_path = os.pathsep.join(map(os.path.abspath, sys.path))
        self._server = subprocess.Popen(
            command or [sys.executable, "-c", f"from {__package__}.server import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | one_thread | {"PYTHONPATH": search_path},
        )

    def run(self, job: Job) -> Outcome:
        """All runs of the job share one session."""
        package = PACKAGES[job.runtime.removesuffix(DECODER)]
        if importlib.util.find_spec(package) is None:
            raise invalid(
                "missing-package",
                f"running this file needs the package '{package}'",
                'Install "circlet[verify]" with pip. onert has wheels up to Python 3.12.',
            )
        requests = cast(IO[bytes], self._server.stdin)
        pickle.dump(job, requests)
        requests.flush()
        return cast(Outcome, pickle.load(cast(IO[bytes], self._server.stdout)))

    def close(self) -> None:
        self._server.kill()
        self._server.communicate()
