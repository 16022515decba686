"""Try random graphs on onert and LiteRT, at -O0 and by default, and shrink each that fails."""

import argparse
import itertools
import sys
from pathlib import Path

from .campaign import Summary, try_seeds
from .traits import Trait, traits_of
from .trial import Verdict

EXAMPLE = "example, in test/values: python -m random_graphs --count 20000 --jobs 8 --keep failures"


def parse_arguments():
    parser = argparse.ArgumentParser("random_graphs", description=__doc__, epilog=EXAMPLE)
    parser.add_argument("seeds", type=int, nargs="*", help="seeds to try, in place of a range")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=1000, help="how many graphs to try")
    parser.add_argument(
        "--only", choices=[trait.value for trait in Trait], help="skip the seeds without this trait"
    )
    parser.add_argument("--jobs", type=int, default=1, help="how many to try at once")
    parser.add_argument("--keep", type=Path, help="a folder for the shrunken failures")
    parser.add_argument("--no-shrink", action="store_true", help="only name the failures")
    return parser.parse_args()


def main():
    arguments = parse_arguments()
    seeds = itertools.count(arguments.first)
    if arguments.only:
        seeds = (seed for seed in seeds if Trait(arguments.only) in traits_of(seed))
    seeds = arguments.seeds or list(itertools.islice(seeds, arguments.count))

    summary = Summary()
    try:
        for finding in try_seeds(seeds, arguments.jobs, arguments.keep, not arguments.no_shrink):
            summary.findings.append(finding)
            if finding.verdict is not Verdict.PASSED:
                print(finding, flush=True)
    finally:
        print(summary)
    return bool(summary.faults)


if __name__ == "__main__":
    sys.exit(main())
