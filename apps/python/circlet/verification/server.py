"""The other end of a Runner: reads jobs from standard input, and answers with their outcomes."""

import functools
import os
import pickle
import signal
import sys
import tempfile
from collections.abc import Callable
from typing import IO

from . import runtimes
from .latency import best_milliseconds
from .runner import Job, Outcome, Result

_LOG_TAIL = 300


def serve(load: Callable[[str], Callable[[str], runtimes.Session]] = runtimes.load) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not end up among the answers.
    load = functools.cache(load)
    while True:
        try:
            job: Job = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        pickle.dump(_run_in_child(job, load(job.runtime)), answers)
        answers.flush()


def _run_in_child(job: Job, open_file: Callable[[str], runtimes.Session]) -> Outcome:
    with tempfile.TemporaryFile() as log, tempfile.TemporaryFile() as stored:
        child = os.fork()
        if child == 0:
            os.dup2(log.fileno(), 1)
            os.dup2(log.fileno(), 2)
            os._exit(_run(job, open_file, stored))
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        end = stored.tell()
        stored.seek(0)
        results = []
        while stored.tell() < end:
            results.append(pickle.load(stored))
        log.seek(0)
        return Outcome(results, _failure(status, log.read()) if status else None)


def _run(job: Job, open_file: Callable[[str], runtimes.Session], stored: IO[bytes]) -> int:
    signal.alarm(job.timeout_seconds)
    try:
        session = open_file(str(job.path))
        for inputs in job.runs:
            run = functools.partial(session, inputs)
            pickle.dump(Result(run(), best_milliseconds(run) if job.timed else None), stored)
            stored.flush()
    except Exception as error:
        print(error, file=sys.stderr, flush=True)
        return 1
    return 0


def _failure(status: int, log: bytes) -> str:
    if status == -signal.SIGALRM:
        return "it did not finish"
    said = " ".join(log.decode(errors="replace").split())[-_LOG_TAIL:]
    return f"it crashed ({signal.Signals(-status).name}) {said}".strip() if status < 0 else said
