import zlib

import numpy as np
import pytest
from setups import SETUPS, Refused, running_on


@pytest.fixture
def rng(request):
    """A generator seeded by the test's name, parameters included, so each case repeats alone."""
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))


def pytest_addoption(parser):
    parser.addoption("--runtime", choices=SETUPS, help="run converted files on this set-up")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    name = item.config.getoption("--runtime", None)
    if not name:
        return (yield)
    with running_on(name):
        try:
            return (yield)
        except Refused as refusal:
            pytest.xfail(str(refusal))
