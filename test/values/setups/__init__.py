"""Runs the value tests on other stock set-ups of the runtimes than those of environment.yml."""

import atexit
import contextlib
import functools
import sys
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from circlet.verification.runner import Runner
from harness import runtimes
from harness.converter import ROOT

INSTALLED = ROOT / "build/setups"
EMULATED_PYTHON = (
    INSTALLED / "qemu/bin/qemu-execve-aarch64",
    "-L",
    INSTALLED / "arm/aarch64-conda-linux-gnu/sysroot",
    INSTALLED / "arm/bin/python",
)


@dataclass(frozen=True)
class Setup:
    runtime: str
    packages: Path | None = None  # Where ./dev installs another build of the runtime.
    python: tuple = (sys.executable,)
    may_refuse: bool = False  # Whether the manual lets it fail on some files, with an error.


SETUPS = {
    "onert-arm": Setup("onert", INSTALLED / "onert-arm", EMULATED_PYTHON),
    "onert-0.1": Setup("onert", INSTALLED / "onert-0.1", may_refuse=True),
    "litert-builtin": Setup("litert"),
    "litert-compiled": Setup("litert", may_refuse=True),
    "litert-compiled-sized": Setup("litert"),
}


class Refused(Exception):
    """A set-up that may refuse a file has done so, with an error and no crash."""


@functools.cache
def runner_for(name):
    setup = SETUPS[name]
    assert not setup.packages or setup.packages.exists(), f"./dev has not installed {name}"
    search_path = ":".join(str(path) for path in (setup.packages, ROOT / "apps/python") if path)
    server = Path(__file__).with_name("server.py")
    runner = Runner(["env", f"PYTHONPATH={search_path}", *setup.python, server, name])
    atexit.register(runner.close)
    return runner


@dataclass
class Dispatcher:
    """Sends the jobs of one runtime to a set-up, and the others where they went before."""

    name: str
    usual: Runner

    def run(self, job):
        setup = SETUPS[self.name]
        if job.runtime != setup.runtime:
            return self.usual.run(job)
        outcome = runner_for(self.name).run(job)
        failure = outcome.failure
        if failure and setup.may_refuse and not failure.startswith(("it crashed", "it did not")):
            raise Refused(failure)
        return outcome


@contextlib.contextmanager
def running_on(name):
    dispatcher = Dispatcher(name, runtimes.shared_runner())
    with mock.patch.object(runtimes, "shared_runner", lambda: dispatcher):
        yield
