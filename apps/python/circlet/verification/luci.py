"""Runs Circle files on ONE's interpreter, which is a program and not a package."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from circle_schema.v0_10 import circle

from .arrays import Array

FOLDER_VARIABLE = "CIRCLET_ONE_BIN"
_USUAL_FOLDERS = ("/usr/share/one/bin", "/usr/share/circletools/bin")
# ONE's packages have the first. The driver of its tests also takes the number of inputs.
_INTERPRETER = "circle-interpreter"
_DRIVERS = ("luci_eval_driver", "luci-eval-driver")
_TYPES = circle.TensorType.TensorType
_FULLY_CONNECTED = circle.BuiltinOperator.BuiltinOperator.FULLY_CONNECTED
_DTYPES = {
    _TYPES.FLOAT32: np.float32,
    _TYPES.INT8: np.int8,
    _TYPES.INT16: np.int16,
    _TYPES.INT32: np.int32,
    _TYPES.INT64: np.int64,
    _TYPES.UINT8: np.uint8,
    _TYPES.BOOL: np.bool_,
}


def find_program(*names: str) -> str | None:
    """One of ONE's programs. If the variable names a folder, no other place counts."""
    folders = os.environ.get(FOLDER_VARIABLE) or os.pathsep.join(
        [*os.get_exec_path(), *_USUAL_FOLDERS]
    )
    return next(filter(None, (shutil.which(name, path=folders) for name in names)), None)


def is_installed() -> bool:
    return find_program(_INTERPRETER, *_DRIVERS) is not None


def run_program(names: Sequence[str], *arguments: object) -> None:
    program = find_program(*names)
    if program is None:
        raise RuntimeError(f"ONE's {names[0]} is not installed")
    done = subprocess.run([program, *map(str, arguments)], capture_output=True, check=False)
    if done.returncode:
        said = (done.stdout + done.stderr).decode(errors="replace")
        raise RuntimeError(f"{Path(program).name} exits with {done.returncode}: {said}")


def write_inputs(path: Path, inputs: Sequence[Array], prefix: Path) -> list[Path]:
    """ONE's programs read each input's bare elements from a file of its own."""
    main = _main_graph(path)
    files = [Path(f"{prefix}{position}") for position in range(main.InputsLength())]
    for position, (file, value) in enumerate(zip(files, inputs, strict=True)):
        value.astype(_DTYPES[main.Tensors(main.Inputs(position)).Type()]).tofile(file)
    return files


def interpret(path: Path, inputs: Sequence[Array]) -> list[Array]:
    with tempfile.TemporaryDirectory(prefix="circlet-") as scratch:
        folder = Path(scratch)
        main = _main_graph(path)
        if _is_quantized(main):
            simulated = folder / "simulated.circle"
            try:
                _simulate(path, simulated)
                path, main = simulated, _main_graph(simulated)
            except RuntimeError:
                # The simulation lacks some operators. The kernels are then all that there is.
                if _has_dense_layer_by_channel(path):
                    raise
        count = len(write_inputs(path, inputs, folder / "in"))
        if find_program(_INTERPRETER):
            run_program([_INTERPRETER], path, folder / "in", folder / "out")
        else:
            run_program(_DRIVERS, path, count, folder / "in", folder / "out")
        return [
            _read_output(folder / f"out{position}", main.Tensors(main.Outputs(position)))
            for position in range(main.OutputsLength())
        ]


def can_simulate(path: Path) -> bool:
    """Whether ONE can compute this quantised file in floats."""
    with tempfile.TemporaryDirectory(prefix="circlet-") as scratch:
        try:
            _simulate(path, Path(scratch) / "simulated.circle")
        except RuntimeError:
            return False
    return True


def _simulate(path: Path, result: Path) -> None:
    run_program(["circle-quantizer"], "--fake_quantize", path, result)


def _has_dense_layer_by_channel(path: Path) -> bool:
    """The interpreter's integer kernel reads only one of such a layer's scales."""
    model = circle.Model.Model.GetRootAs(np.memmap(path, mode="r").data)
    main = model.Subgraphs(0)
    schemes = (
        main.Tensors(operator.Inputs(1)).Quantization()
        for operator in map(main.Operators, range(main.OperatorsLength()))
        if model.OperatorCodes(operator.OpcodeIndex()).BuiltinCode() == _FULLY_CONNECTED
    )
    return any(scheme and scheme.ScaleLength() > 1 for scheme in schemes)


def _main_graph(path: Path) -> Any:
    return circle.Model.Model.GetRootAs(np.memmap(path, mode="r").data).Subgraphs(0)


def _is_quantized(graph: Any) -> bool:
    schemes = (graph.Tensors(index).Quantization() for index in range(graph.TensorsLength()))
    return any(scheme and scheme.ScaleLength() for scheme in schemes)


def _read_output(file: Path, tensor: Any) -> Array:
    shape = [tensor.Shape(axis) for axis in range(tensor.ShapeLength())]
    return np.fromfile(file, _DTYPES[tensor.Type()]).reshape(shape)
