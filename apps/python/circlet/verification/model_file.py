"""Reads the ONNX model as the reference must have it to compute what the converted file does."""

from pathlib import Path

import onnx
from google.protobuf.message import DecodeError
from onnx import FunctionProto, ModelProto, helper

from ..options import Flags


def load_model(path: Path, flags: Flags) -> ModelProto:
    """Without its external data. circlet has already accepted the model and its functions."""
    model = onnx.load(path, "protobuf", load_external_data=False)
    for node in model.graph.node:
        if node.op_type == "ZipMap":
            node.CopyFrom(helper.make_node("Identity", node.input, node.output, node.name))

    given = [function for file in flags.get("functions", []) for function in _read(Path(file))]
    functions = {(f.domain, f.name, f.overload): f for f in (*model.functions, *given)}
    if given:
        model.ClearField("functions")
        model.functions.extend(functions.values())
        model.ir_version = max(model.ir_version, onnx.IR_VERSION_2023_5_5)
        imported = {opset.domain for opset in model.opset_import}
        missing = {function.domain for function in given} - imported
        model.opset_import.extend(helper.make_opsetid(domain, 1) for domain in sorted(missing))
    return model


def _read(path: Path) -> list[FunctionProto]:
    contents = path.read_bytes()
    model, function = ModelProto(), FunctionProto()
    for message in (model, function):
        try:
            message.ParseFromString(contents)
        except DecodeError:
            message.Clear()
    if model.functions or function.node:
        return list(model.functions) or [function]
    text = contents.decode("utf-8-sig")
    try:
        # Python's parser reads several functions only as the end of a model.
        return list(onnx.parser.parse_model(f"g () => () {{}}\n{text}").functions)
    except onnx.parser.ParseError:
        return list(onnx.parser.parse_model(text).functions)
