"""Tries many seeds at once, in processes whose crash or hang loses only the seed that caused it."""

import collections
import multiprocessing
import resource
import signal
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field

from .generate import generate
from .shrink import shrink, without_refused_steps
from .traits import Trait, traits_of
from .trial import Verdict, worst_outcomes

SEEDS_AT_ONCE = 20
SECONDS_WITHOUT_PROGRESS = 900
MAX_BYTES = 4 << 30


@dataclass(frozen=True)
class Finding:
    seed: int
    verdict: Verdict
    text: str = ""
    codes: tuple = ()

    def __str__(self):
        traits = ", ".join(sorted(trait.value for trait in traits_of(self.seed)))
        return f"seed {self.seed} ({traits or 'plain'}): {self.text}"


def report(seed, outcome, keep):
    case = outcome.trial.case
    text = f"{outcome}\n{case}\n"
    if keep:
        case.save(keep / f"seed_{seed}")
        (keep / f"seed_{seed}" / "failure.txt").write_text(text)
    return text


def try_together(seeds, keep=None, shrinks=True):
    """A finding for each seed. A refused graph is tried again without the refused nodes."""
    outcomes = dict(zip(seeds, worst_outcomes(list(map(generate, seeds))), strict=True))
    refused = {seed: one for seed, one in outcomes.items() if one.verdict is Verdict.REFUSED}
    rests = {seed: rest for seed, one in refused.items() if (rest := without_refused_steps(one))}
    for seed, outcome in zip(rests, worst_outcomes(list(rests.values())), strict=True):
        if outcome.verdict.is_fault:
            outcomes[seed] = outcome
    for seed, outcome in outcomes.items():
        is_shrunk = shrinks and outcome.verdict.is_fault
        text = report(seed, shrink(outcome), keep) if is_shrunk else str(outcome)
        codes = tuple(sorted({blocker["code"] for blocker in outcome.blockers}))
        yield Finding(seed, outcome.verdict, text, codes)


def limit_memory():
    """A runtime that reads a wild size then fails at once, and does not fill the machine."""
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_BYTES, MAX_BYTES))


def try_with_alarm(seeds, keep, shrinks):
    """The alarm ends this process, even if it hangs within a library."""
    findings = []
    signal.alarm(SECONDS_WITHOUT_PROGRESS)
    for finding in try_together(seeds, keep, shrinks):
        findings.append(finding)
        signal.alarm(SECONDS_WITHOUT_PROGRESS)
    signal.alarm(0)
    return findings


def try_seeds(seeds, jobs, keep=None, shrinks=True):
    """A finding for each seed, in order. Each job has its own process, which it can replace."""
    local = threading.local()
    pools = []

    def in_own_process(group):
        if getattr(local, "pool", None) is None:
            local.pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), limit_memory)
            pools.append(local.pool)
        future = local.pool.submit(try_with_alarm, group, keep, shrinks)
        error = future.exception()
        if error is None:
            return future.result()
        if isinstance(error, BrokenProcessPool):
            local.pool = None
        if len(group) == 1:
            return [Finding(group[0], Verdict.LOST, str(error.__cause__ or error))]
        return [finding for seed in group for finding in in_own_process([seed])]

    groups = [seeds[at : at + SEEDS_AT_ONCE] for at in range(0, len(seeds), SEEDS_AT_ONCE)]
    threads = ThreadPoolExecutor(jobs)
    try:
        for findings in threads.map(in_own_process, groups):
            yield from findings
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
