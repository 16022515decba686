"""Tries many seeds at once, in processes whose crash or hang costs one seed."""

import collections
import multiprocessing
import signal
import threading
import traceback
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field

from .generate import generate
from .shrink import shrink
from .traits import Trait, traits_of
from .trial import Verdict, first_failure

SECONDS_PER_SEED = 600


@dataclass(frozen=True)
class Finding:
    seed: int
    verdict: Verdict
    text: str = ""
    codes: tuple = ()

    def __str__(self):
        traits = ", ".join(sorted(trait.value for trait in traits_of(self.seed)))
        return f"seed {self.seed} ({traits or 'plain'}): {self.text}"


def try_seed(seed, keep, shrinks):
    signal.alarm(SECONDS_PER_SEED)
    try:
        case = generate(seed)
        outcome = first_failure(case)
        if outcome is None:
            return Finding(seed, Verdict.PASSED)
        if not outcome.verdict.is_fault or not shrinks:
            return Finding(seed, outcome.verdict, str(outcome), outcome.codes)
        case, outcome = shrink(case, outcome)
        flags = " ".join(["--target", outcome.target, outcome.level, *case.flags(outcome.target)])
        text = f"{outcome}\n{flags}\n{case}\n"
        if keep:
            case.save(keep / f"seed_{seed}")
            (keep / f"seed_{seed}" / "failure.txt").write_text(text)
        return Finding(seed, outcome.verdict, text)
    except Exception:
        return Finding(seed, Verdict.LOST, traceback.format_exc())
    finally:
        signal.alarm(0)


def try_seeds(seeds, jobs, keep=None, shrinks=True):
    """A finding for each seed, in order. Each job has a pool of its own, which it can replace."""
    local = threading.local()
    pools = []

    def in_own_process(seed):
        if getattr(local, "pool", None) is None:
            local.pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
            pools.append(local.pool)
        try:
            return local.pool.submit(try_seed, seed, keep, shrinks).result()
        except BrokenProcessPool:
            local.pool = None
            return Finding(seed, Verdict.LOST, "the generator crashed or did not finish")

    threads = ThreadPoolExecutor(jobs)
    try:
        yield from threads.map(in_own_process, seeds)
    finally:
        threads.shutdown(cancel_futures=True)
        for pool in pools:
            pool.shutdown()


@dataclass
class Summary:
    findings: list = field(default_factory=list)

    @property
    def faults(self):
        return [finding.seed for finding in self.findings if finding.verdict.is_fault]

    def __str__(self):
        def row(title, cells):
            return f"{title:14}" + "".join(f"{cell:>9}" for cell in cells)

        def counted(title, findings):
            counts = collections.Counter(finding.verdict for finding in findings)
            return row(title, [len(findings), *(counts[verdict] for verdict in Verdict)])

        lines = [row("", ["graphs", *(verdict.value for verdict in Verdict)])]
        lines.append(counted("all", self.findings))
        lines.append(counted("plain", [f for f in self.findings if not traits_of(f.seed)]))
        for trait in Trait:
            having = [f for f in self.findings if trait in traits_of(f.seed)]
            lines.append(counted(trait.value, having))
        codes = collections.Counter(code for finding in self.findings for code in finding.codes)
        refusals = ", ".join(f"{count} {code}" for code, count in codes.most_common())
        lines.append(f"refusals: {refusals or 'none'}")
        lines.append(f"faults: {' '.join(map(str, self.faults)) or 'none'}")
        return "\n".join(lines)
