"""`check --format html` and `dump --format html`, in a browser."""

import json

import numpy as np
import onnx
import pytest
from harness import convert, model_of, run_circlet, text_model
from harness.browser import opened
from harness.converter import ROOT
from harness.hostile import HOSTILE, hostile_model
from onnx import helper
from selenium.webdriver.common.keys import Keys

RESNET = ROOT / "models/resnet.onnx"
STEM = "/conv1/conv1.0/Conv"


@pytest.fixture
def page_of(tmp_path):
    def run(command, model, *flags, exit_code=0):
        if isinstance(model, onnx.ModelProto):
            onnx.save(model, tmp_path / "m.onnx")
            model = tmp_path / "m.onnx"
        done = run_circlet(command, model, "--format", "html", *flags)
        assert done.returncode == exit_code, done.stderr
        (tmp_path / "page.html").write_text(done.stdout)
        return opened(tmp_path / "page.html")

    return run


def names(lines):
    return [line["Name"] for line in lines]


def test_check_gives_each_node_its_shapes_and_cost(page_of):
    with page_of("check", RESNET) as page:
        assert "converts for onert" in page.text("h1")
        assert sorted(names(page.rows())) == sorted(n.name for n in onnx.load(RESNET).graph.node)
        details = page.select(STEM)
        assert (details["ONNX operator"], details["Verdict"]) == ("Conv", "converts")
        assert details["Result"] == "f32[1, 8, 32, 32]"
        assert details["Multiply-adds"] == f"{8 * 32 * 32 * 3 * 3 * 3:,}"
        assert "1 CONV_2D" in details["Becomes"]
        assert page.driver.execute_script("return performance.getEntriesByType('resource')") == []


def test_a_blocker_is_selected_and_linked_to_its_neighbours(page_of):
    model = text_model("""g (float[n, 3] x, string[1] s) => (y) {
        ["/a/first"] a = Exp(x)
        ["/a/second"] b = Sin(a)
        ["/b/c/odd"] c = local.Frobnicate(b)
        ["/b/c/last"] y = Relu(c)
    }""")
    with page_of("check", model, exit_code=1) as page:
        assert "[unsupported-type] input 's'" in page.text("#summary")
        assert "cannot convert local.Frobnicate" in page.details()["unknown-operator"]
        marks = {line["Name"]: line["mark"] for line in page.lines()}
        assert [marks[name] for name in ("a", "b", "/b/c/last")] == ["fine", "blocked", "unchecked"]

        page.search("frobnicate")
        page.press("dd a", "/a/second")
        assert page.details()["Outputs"] == "b  f32[n, 3]"
        assert page.details()["Read by"] == "/b/c/odd"
        assert page.text("[aria-selected=true] [role=rowheader]") == "/a/second"


def test_a_profile_gives_each_node_its_side(page_of):
    model = text_model("g (float[1, 8] x) => (y) { a = Relu(x)  y = Sin(a) }")
    with page_of("check", model, "--target", "litert", "--profile", "npu") as page:
        assert [row["Verdict"].split(":")[0] for row in page.rows()] == ["device", "host"]


def test_scopes_fold_and_sum_and_columns_sort(page_of, tmp_path):
    file = convert(RESNET, tmp_path).path
    summary = json.loads(run_circlet("dump", file, "--summary", "--json").stdout)
    with page_of("dump", file) as page:
        assert len(page.rows()) == summary["ops"]
        page.press("#fold")
        folded = page.lines()
        [layer] = [line for line in folded if line["Name"] == "layer1.0"]
        assert layer["Multiply-adds"] == "475K"  # 475,136, as the summary has it.

        page.click("layer1.0")
        assert len(page.lines()) == len(folded) + 4
        page.find("#table")[0].send_keys(Keys.ARROW_DOWN)
        assert page.details()["Scope"] == "layer1.0/conv1"
        page.find("#table")[0].send_keys(Keys.ARROW_UP, Keys.ARROW_LEFT)
        assert page.lines() == folded

        page.press("[role=columnheader]", "Multiply-adds")
        page.click(page.lines()[0]["Name"])
        operators = json.loads(run_circlet("dump", file, "--json").stdout)["subgraphs"][0]
        assert len(page.lines()) == len(operators["operators"])
        assert page.details()["Multiply-adds"] == "1,179,648"


def test_the_ir_names_each_onnx_node(page_of):
    with page_of("dump", RESNET, "--after", "assign-layout") as page:
        details = page.select("conv1.0::conv")
        assert details["ONNX node"] == f"Conv '{STEM}'"
        assert "f32[8, 3, 3, 3], constant" in details["Inputs"]


@pytest.mark.parametrize("command", ["check", "dump"])
def test_names_stay_text(page_of, command):
    markup = "</script><!--<script><img src=x onerror=document.title=1>\u202e"
    model = hostile_model()
    model.graph.node[1].name = f"/__proto__/{markup}/node"
    with page_of(command, model) as page:
        rows = page.rows()
        assert len(rows) == 2
        page.click(rows[1]["Name"])
        shown = page.text("aside")
        assert markup.replace("\u202e", r"\u{202e}") in shown
        assert HOSTILE[: HOSTILE.index("\x1b")] + r"\u{1b}[31m" in shown
        assert not page.find("img, b")
        assert len(page.find("script")) == 2


def test_a_large_model_draws_only_what_is_in_view(page_of):
    count = 6000
    nodes = [
        helper.make_node("Sin", [f"t{i}"], [f"t{i + 1}"], name=f"/block.{i // 20}/Sin_{i}")
        for i in range(count)
    ]
    with page_of("check", model_of(nodes, {"t0": np.ones(4, "f")}, [f"t{count}"])) as page:
        assert names(page.lines()) == [f"block.{i}" for i in range(300)]
        assert names(page.rows()) == [node.name for node in nodes]
        assert len(page.find("#lines > *")) < 50
        page.search("sin_59 BLOCK.299")
        assert page.text("#count") == "20 of 6000 rows"
        assert names(page.rows()) == [node.name for node in nodes[-20:]]
