#include "ir/ops/sizes.h"
#include "ir/ops/structure.h"
#include "ir/support/error.h"
#include "ir/text/text.h"

#include <doctest/doctest.h>

namespace circlet {
namespace {

constexpr std::string_view kEveryFieldType = R"(symbol "batch size" [1, 64]
symbol rows [0, 9] declared n presumed_positive
broadcast rows to ["batch size"]
graph {
  %0 = input(name="x:0", type=f32["batch size", 4]) : f32["batch size", 4]
  %1 = input(name=go, type=bool[]) : bool[]
  %2 = const(value=u8[2]{0, 255}, quantization=<[0.1], [128], 0>) : u8[2]<[0.1], [128], 0>
  %3 = clamp(input=%0, lo=-inf, hi=0.25) : f32["batch size", 4] @(op=Clip, node=c, scope="layer.0/act", position=2, guessed=true)
  %4 = transpose(input=%3, permutation=[1, 0]) : f32[4, "batch size"]
  %5 = slice(input=%4, begin=[3, 0], size=[2, "batch size"//2], step=[-2, 1]) : f32[2, "batch size"//2]
  %6 = reduce(kind=Max, input=%5, axes=[1]) : f32[2, 1]
  %7 = softmax(input=%6, axis=0, log=true) : f32[2, 1]
  %8 = if(condition=%1, captures=[%7], thenBranch={
    %0 = input(type=f32[2, 1]) : f32[2, 1]
    %1 = const(value=f32[]{1e-05}) : f32[]
    %2 = binary(kind=Add, lhs=%0, rhs=%1, activation=Relu6) : f32[2, 1]
    return %2, %0
  }, elseBranch={
    %0 = input(type=f32[2, 1]) : f32[2, 1]
    return %0, %0
  }, results=[f32[2, 1], f32[2, 1]]) : f32[2, 1], f32[2, 1]
  %9 = cast(input=%8/1, dtype=i64) : i64[2, 1]
  %10 = iota(count=rows) sizes [%9] : i32[rows]
  %11 = const(value=f32[64, 64]{7.038531e-26}) : f32[64, 64]
  return y: %8, z: %9, w: %2
}
)";

std::string errorFor(const std::string& nodes) {
    try {
        parseGraph("graph {\n %x = input(type=f32[2, 3])\n" + nodes + "\n return %x }");
    } catch (const Error& error) {
        return error.what();
    }
    return "no error";
}

TEST_CASE("text round-trips") {
    CHECK(toText(parseGraph(kEveryFieldType)) == kEveryFieldType);
}

TEST_CASE("the parser names the line and the mistake") {
    CHECK(errorFor("%y = frobnicate()").starts_with("line 3: there is no op 'frobnicate'"));
    CHECK(errorFor("%y = unary(operand=%x)").starts_with("line 3: there is no field 'operand'"));
    CHECK(errorFor("%y = unary(input=%z)").starts_with("line 3: the value is not defined"));
    CHECK(errorFor("%y = reshape(input=%x, shape=[n])").starts_with("line 3: the symbol 'n'"));
}

TEST_CASE("records validate themselves, and the verifier checks stated types") {
    CHECK(errorFor("%y = reshape(input=%x, shape=[5])")
              .starts_with("line 3: cannot reshape f32[2, 3] to [5]"));
    CHECK(
        errorFor("%y = softmax(input=%x, axis=2)").starts_with("line 3: f32[2, 3] has no axis 2"));
    CHECK(errorFor("%y = unary(kind=Exp)").starts_with("line 3: an operand is missing"));
    CHECK(errorFor("%y = unary(kind=Exp, input=%x) : f32[3, 2]")
              .starts_with("line 3: its types are not the inferred ones"));
    CHECK(errorFor("%y = const(value=f32[3]{1, 2})").starts_with("line 3: 2 elements do not fill"));
    CHECK(
        errorFor("%y = const(value=u8[2]{hex \"0g11\"})").starts_with("line 3: expected two hex"));
}

TEST_CASE("a large constant keeps its bytes") {
    const Constant value = Constant::fromIntegers(DType::I32, {50, 41}, range(-50, 2000));
    Graph graph;
    graph.nodes.push_back({.op = ConstOp{value}, .types = {{DType::I32, {50, 41}}}});
    const Graph parsed = parseGraph(toText(graph));
    CHECK(parsed.constant({0})->shape() == value.shape());
    CHECK(parsed.constant({0})->integers() == value.integers());
}

TEST_CASE("a size that is too long to write out is defined in parts") {
    Dim size = Dim::symbol("n", {0, 1000});
    for (int layer = 0; layer < 16; ++layer) {
        size = floorDiv(size, 2) + floorDiv(size + 1, 3);
    }
    REQUIRE(toString(size) == "?");
    Graph graph;
    graph.nodes.push_back({.op = IotaOp{size}, .types = {{DType::I32, {size}}}});
    CHECK((parseGraph(toText(graph)).type({0}).shape.front() == size));
}

} // namespace
} // namespace circlet
