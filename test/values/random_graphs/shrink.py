"""Reduces a failing case to one from which nothing more can be taken."""

import itertools
import time
from dataclasses import fields, replace

from .draft import ANY
from .options import Naming
from .promise import is_promised
from .reference import nodes_within
from .trial import outcomes

SECONDS = 60
CANDIDATES_AT_ONCE = 8


def halves(items):
    middle = len(items) // 2
    return [items[:middle], items[middle:]] if middle else []


def smaller_cases(case):
    """The boldest cuts come first."""
    for outputs in halves(case.outputs):
        yield replace(case, outputs=outputs)
    for steps in halves(case.steps):
        yield with_steps(case, steps)
    for step in reversed(case.steps):
        yield with_steps(case, [other for other in case.steps if other is not step])
    for output in case.outputs:
        yield replace(case, outputs=[other for other in case.outputs if other is not output])
    if len(case.runs) > 1:
        for run in dict.fromkeys(case.runs):
            yield replace(case, runs=[run])
    if len(case.runs) > 2:
        for at in range(len(case.runs)):
            yield replace(case, runs=case.runs[:at] + case.runs[at + 1 :])
    for option in fields(case.options):
        if getattr(case.options, option.name) != option.default:
            yield case.with_options(replace(case.options, **{option.name: option.default}))


def with_steps(case, steps):
    """What the other steps made becomes an input, and what only they read becomes an output."""
    read = {tensor for step in steps for tensor in step.reads}
    was_read = {tensor for step in case.steps for tensor in step.reads}
    results = [tensor for step in steps for tensor in step.results]
    outputs = [t for t in results if t in case.outputs or t in was_read - read]
    return replace(case, steps=steps, outputs=outputs)


def can_run(case):
    """Whether it is still a fair test."""
    names_dims = case.options.naming is not Naming.BLANK
    return (
        case.outputs
        and all(t.dtype in ANY and (names_dims or not t.may_be_empty) for t in case.inputs)
        and is_promised(case.steps, case.outputs)
    )


def without_refused_steps(outcome):
    """What is left to try of a refused case, or None."""
    case, named = outcome.trial.case, {blocker["node"] for blocker in outcome.blockers}
    steps = [s for s in case.steps if named.isdisjoint(n.name for n in nodes_within(s.nodes))]
    rest = with_steps(case, steps)
    return rest if len(steps) < len(case.steps) and can_run(rest) else None


def smaller_outcomes(trial):
    cases = filter(can_run, (case.without_dead_steps() for case in smaller_cases(trial.case)))
    while some := list(itertools.islice(cases, CANDIDATES_AT_ONCE)):
        yield from outcomes([replace(trial, case=case) for case in some])


def shrink(outcome):
    """The outcome of the least case that has the same verdict.

    Each try of a case that hangs takes long, so there is a deadline.
    """
    deadline = time.monotonic() + SECONDS
    while True:
        for smaller in smaller_outcomes(outcome.trial):
            if smaller.verdict is outcome.verdict:
                outcome = smaller
                break
            if time.monotonic() > deadline:
                return outcome
        else:
            return outcome
