"""The page of `--report`. The executable frames its data, as it does that of its own pages."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from .. import executable
from ..results import Quantization, Report
from .accuracy import decibels
from .calibrate import Findings
from .layers import Stage
from .probe import Activation, Probe
from .text import PRECISIONS, summary

_BARS = 96
_POOR_DB = 10
# The noise of a tensor that is not rounded at all would flatten the line.
_TOP_DB = 80
_COLUMNS = {
    "Operator": "text",
    "Precision": "text",
    "SQNR here, dB": "least",
    "Output SQNR alone, dB": "least",
}


@dataclass(frozen=True)
class Page:
    result: Quantization
    findings: Findings
    probe: Probe
    #: By the key of each tensor that the probe shows.
    noise: Mapping[str, float]
    alone: Mapping[Stage, float]

    def write(self, path: Path, title: str, scratch: Path) -> None:
        keys = list(self.noise)
        places = {key: index for index, key in enumerate(keys)}
        lines = [f"{label}: {text}" for label, text in summary(self.result)]
        data = {
            "title": title,
            "summary": lines + [f"warning: {each}" for each in self.result.warnings],
            "chart": {
                "title": "SQNR in dB along the network; a click selects a layer",
                "levels": [min(decibels(self.noise[key]), _TOP_DB) for key in keys],
            },
            "columns": [{"name": name, "kind": kind} for name, kind in _COLUMNS.items()],
            "rows": [self._row(self.probe.activations[key], places) for key in keys],
        }
        (scratch / "page.json").write_text(json.dumps(data))
        executable.report("page", scratch / "page.json", {"output": [str(path)]})

    def _row(self, tensor: Activation, places: Mapping[str, int]) -> Report:
        """A layer and the clamp that it is fused with are one row, under the layer's name."""
        operands = [self.probe.activations[key] for key in tensor.operands]
        fused = (each for each in operands if each.output is None and not tensor.weights)
        layer = next(fused, tensor)
        sqnr = decibels(self.noise[tensor.key])
        is_lifted = any(each.node == layer.node for each in self.result.lifted)
        row: Report = {
            "name": layer.node,
            "scope": layer.scope,
            "mark": "warned" if sqnr < _POOR_DB else "fine",
            "cells": [
                layer.op if layer is tensor else f"{layer.op}, {tensor.op}",
                PRECISIONS[tensor.precision] + ", lifted" * is_lifted,
                sqnr,
                next((db for stage, db in self.alone.items() if stage.head.key == layer.key), None),
            ],
            "details": [],
            "sources": [places[key] for key in layer.operands if key in places],
        }
        histogram = self.findings.histograms.get(tensor.key)
        if histogram and histogram.lo < histogram.hi:
            lo, hi = self.findings.calibration.ranges[tensor.key]
            row["details"] = [
                ["Values", f"{histogram.lo:.4g} to {histogram.hi:.4g}"],
                ["Range", f"{lo:.4g} to {hi:.4g}"],
            ]
            row["histogram"] = {
                "title": "Values other than 0, on a logarithmic scale, and the chosen range",
                "counts": [round(count, 1) for count in histogram.outline(_BARS)],
                "ends": [histogram.lo, histogram.hi],
                "band": [lo, hi],
            }
        return row
