"""Converts many cases in one run of `circlet batch`, whose start costs more than a conversion."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness import run_circlet

from .case import Case

SUFFIXES = {"onert": ".circle", "litert": ".tflite"}


@dataclass(frozen=True, eq=False)
class Trial:
    case: Case
    target: str
    level: int

    @property
    def settings(self):
        """As a manifest has them."""
        return {"target": self.target, "optimize": self.level, **self.case.settings(self.target)}

    @property
    def flags(self):
        """The same for `circlet convert`."""
        flags = []
        for key, value in self.settings.items():
            for item in value if isinstance(value, list) else [value]:
                flag = f"--{key}" if item is True else f"--{key} {item}"
                flags.append(f"-O{item}" if key == "optimize" else flag)
        return " ".join(flags)


@dataclass(frozen=True)
class Conversion:
    report: dict | None  # None if the converter crashed or hung.
    path: Path | None = None
    error: str = ""


def write_manifest(trials, folder):
    sources, lines = {}, []
    for number, trial in enumerate(trials):
        if id(trial.case) not in sources:
            sources[id(trial.case)] = f"{number}.onnx"
            (folder / f"{number}.onnx").write_bytes(trial.case.model.SerializeToString())
        files = {"input": sources[id(trial.case)], "output": f"{number}{SUFFIXES[trial.target]}"}
        entries = (files | trial.settings).items()
        lines += ["[[models]]", *(f"{key} = {json.dumps(value)}" for key, value in entries)]
    (folder / "models.toml").write_text("\n".join(lines))
    return folder / "models.toml"


def convert_all(trials, folder):
    """A conversion for each trial. After a crash, each half is tried alone."""
    folder.mkdir(exist_ok=True)
    manifest = write_manifest(trials, folder)
    try:
        done = run_circlet("batch", manifest, "-o", folder, "--json", "--threads=1")
        if done.returncode in (0, 1, 2) and (reports := json.loads(done.stdout).get("models")):
            return [Conversion(r, r["output"] and folder / r["output"]) for r in reports]
        error = f"circlet ended with {done.returncode}: {done.stderr[-300:]}"
    except subprocess.TimeoutExpired:
        error = "circlet did not finish"
    if len(trials) == 1:
        return [Conversion(None, error=error)]
    middle = len(trials) // 2
    return convert_all(trials[:middle], folder / "a") + convert_all(trials[middle:], folder / "b")
