"""Drives the executable that the CIRCLET variable names."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import onnx

from .hints import follow_hints

ROOT = Path(__file__).resolve().parents[3]
CIRCLET = os.path.abspath(os.environ.get("CIRCLET", ROOT / "build/bin/circlet"))
os.environ["CIRCLET"] = CIRCLET  # For the Python package.
TOOLS = ROOT / "build/setups/tools/bin"  # See setups/tools.yml.
SUFFIXES = {"litert": ".tflite"}


def run_circlet(*arguments, **options):
    """Also follows the hints of a model that `convert` or `check` refuses."""

    def run(words, **options):
        command = [CIRCLET, *map(str, words)]
        return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)

    done = run(arguments, **options)
    if done.returncode == 1 and arguments[0] in ("convert", "check"):
        printed = done.stdout if "--json" in arguments else None
        follow_hints(arguments[1:], lambda words: run(words, cwd=options.get("cwd")), printed)
    return done


@dataclass
class Conversion:
    exit_code: int
    report: dict
    stderr: str
    path: Path
    target: str

    @property
    def ops(self):
        return self.report["ops_after"]

    def codes(self, kind="blockers"):
        return [entry["code"] for entry in self.report[kind]]


def convert(model, folder, target="onert", flags=()):
    """`model` is a ModelProto or a path. The result goes into `folder`."""
    source = model
    if isinstance(model, onnx.ModelProto):
        source = Path(folder) / "model.onnx"
        onnx.save(model, source)
    path = Path(folder) / f"model{SUFFIXES.get(target, '.circle')}"
    done = run_circlet(
        "convert", source, "-o", path, "--target", target, "--json", "--verify-each", *flags
    )
    assert done.returncode in (0, 1, 2), f"circlet ended with {done.returncode}: {done.stderr}"
    return Conversion(done.returncode, json.loads(done.stdout), done.stderr, path, target)
