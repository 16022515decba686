"""Writes models that are larger than any at hand: generated_models.py KIND SIZE FILE."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

WIDTH = 16
BLOCK_NODES = 5


class Draft:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []
        self.rng = np.random.default_rng(0)

    def node(self, op: str, *inputs: str, **attributes: Any) -> str:
        name = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], **attributes))
        return name

    def weight(self, *shape: int) -> str:
        name = f"w{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(self.rng.random(shape, np.float32), name))
        return name

    def block(self, x: str) -> str:
        """Work for the rewrites: a bias and an activation to fuse, and transposes to cancel."""
        layer = self.node(
            "Add", self.node("MatMul", x, self.weight(WIDTH, WIDTH)), self.weight(WIDTH)
        )
        return self.node("Transpose", self.node("Relu", self.node("Transpose", layer)))

    def save(self, sizes: list[int], output: str, path: Path) -> None:
        x = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["batch", *sizes])
        y = helper.make_empty_tensor_value_info(output)
        graph = helper.make_graph(self.nodes, "generated", [x], [y], self.weights)
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)]), path)


def write_deep(nodes: int, path: Path) -> None:
    draft, x = Draft(), "x"
    for _ in range(nodes // BLOCK_NODES):
        x = draft.block(x)
    draft.save([WIDTH], x, path)


def write_wide(nodes: int, path: Path) -> None:
    draft = Draft()
    branches = [draft.block("x") for _ in range(nodes // BLOCK_NODES)]
    draft.save([WIDTH], draft.node("Sum", *branches), path)


def write_chain(nodes: int, path: Path) -> None:
    """Few rules apply to it, so it times the passes themselves."""
    draft, x = Draft(), "x"
    bias = draft.weight(8)
    for _ in range(nodes // 4):
        turned = draft.node("Transpose", draft.node("Tanh", x), perm=[0, 2, 1])
        x = draft.node("Softmax", draft.node("Add", turned, bias))
    draft.save([8, 8], x, path)


def write_heavy(mebibytes: int, path: Path) -> None:
    width, draft, x = 4096, Draft(), "x"
    data_path = path.with_name(f"{path.name}.data")
    with data_path.open("wb") as data:
        while data.tell() < mebibytes * 2**20:
            x = draft.node("Relu", draft.node("MatMul", x, draft.weight(width, width)))
            tensor = draft.weights[-1]
            content = tensor.raw_data
            onnx.external_data_helper.set_external_data(
                tensor, data_path.name, data.tell(), len(content)
            )
            data.write(content)
            tensor.ClearField("raw_data")
    draft.save([width], x, path)


if __name__ == "__main__":
    kind, size, file = sys.argv[1:]
    writers = {"deep": write_deep, "wide": write_wide, "chain": write_chain, "heavy": write_heavy}
    writers[kind](int(size), Path(file))
