"""Each folder may include only the folders and libraries below it."""

import re

import pytest
from harness.converter import ROOT

MAY_INCLUDE = {
    "ir": {"ir", "tbb"},
    "frontend": {"frontend", "ir", "onnx", "google", "flatbuffers"},
    "checkers": {"checkers", "ir"},
    "passes": {"passes", "checkers", "ir"},
    "backend": {"backend", "checkers", "ir", "flatbuffers"},
    "apps": {"apps", "backend", "passes", "checkers", "frontend", "ir"},
}
RESTRICTED = set().union(*MAY_INCLUDE.values()) | {"test"}


@pytest.mark.parametrize("folder", MAY_INCLUDE)
def test_includes_point_downwards(folder):
    sources = [*(ROOT / folder).rglob("*.h"), *(ROOT / folder).rglob("*.cpp")]
    assert sources
    for source in sources:
        included = set(re.findall(r'^#include [<"](\w+)/', source.read_text(), re.MULTILINE))
        assert included & RESTRICTED <= MAY_INCLUDE[folder], source
