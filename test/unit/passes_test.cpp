#include "checkers/obstacle.h"
#include "ir/support/error.h"
#include "ir/support/parallel.h"
#include "ir/text/text.h"
#include "test/unit/run_passes.h"

#include <doctest/doctest.h>
#include <fmt/format.h>

namespace circlet::test {
namespace {

TEST_CASE("an equality that an op implies replaces a symbol") {
    const Graph graph = runPasses(R"(
        symbol past [1, 99] symbol new [1, 99] symbol total [1, 999]
        graph {
          %p = input(type=f32[past, 4])
          %n = input(type=f32[new, 4])
          %scores = input(type=f32[total, total])
          %values = concat(inputs=[%p, %n], axis=0)
          %y = matmul(lhs=%scores, rhs=%values)
          return %y
        })",
                                  {"infer-shapes"});
    CHECK(toString(graph.outputTypes().front()) == "f32[new + past, 4]");
}

TEST_CASE("the layout moves a transpose to the smallest tensor, through a reshape") {
    const Graph graph = runPasses(R"(graph {
          %x = input(type=f32[2, 8, 8, 6])
          %t = transpose(input=%x, permutation=[0, 3, 1, 2])
          %e = unary(kind=Exp, input=%t)
          %r = reshape(input=%e, shape=[2, 6, 64])
          %y = slice(input=%r, begin=[0, 0, 0], size=[2, 6, 2], step=[1, 1, 1])
          return %y
        })",
                                  {"assign-layout"});
    CHECK(opsOf(graph) == "unary reshape slice transpose");
}

TEST_CASE("the layout cancels transposes around a shared value") {
    const Graph graph = runPasses(R"(graph {
          %x = input(type=f32[2, 3, 4])
          %t = transpose(input=%x, permutation=[2, 0, 1])
          %e = unary(kind=Exp, input=%t)
          %c = concat(inputs=[%e, %t], axis=0)
          %y = transpose(input=%c, permutation=[1, 2, 0])
          %z = transpose(input=%e, permutation=[1, 2, 0])
          return %y, %z
        })",
                                  {"assign-layout"});
    CHECK(opsOf(graph) == "unary concat");
}

TEST_CASE("dynamic sizes are computed once, however many nodes need them") {
    const Graph graph = runPasses(R"(symbol a [1, 99] symbol b [1, 99] graph {
          %x = input(type=f32[a, b, 4])
          %p = reshape(input=%x, shape=[a, b, 2, 2])
          %e = unary(kind=Exp, input=%x)
          %q = reshape(input=%e, shape=[a, b, 2, 2])
          %single = reshape(input=%x, shape=[a*b, 4])
          return %p, %q, %single
        })",
                                  {"lower-shapes"});
    CHECK(opsOf(graph) == "shape_of slice slice concat reshape unary reshape reshape");
}

TEST_CASE("a reader that merges with the replaced root is rewritten too") {
    const Graph chain = parseGraph(R"(graph {
          %x = input(type=f32[4])
          %a = unary(kind=Exp, input=%x)
          %b = unary(kind=Exp, input=%a)
          return %b
        })");
    const auto drop =
        +[](const UnaryOp& op, passes::Rewriter& r) -> passes::Outcome { return r[op.input]; };
    Diagnostics diagnostics;
    const Graph graph = passes::applyRules(chain, {{"drop", passes::Exact, drop}},
                                           {checkers::targetNamed("onert"), diagnostics});
    CHECK(opsOf(graph).empty());
}

/// Two chains whose rewrites overlap, merge and invalidate each other.
std::string tangledGraph(int length) {
    std::string text = "graph { %a0 = input(type=f32[2, 3, 4]) %b0 = unary(kind=Abs, input=%a0)\n";
    for (int step = 0; step < length; ++step) {
        text += fmt::format(R"(
            %t{0} = transpose(input=%a{0}, permutation=[2, 0, 1])
            %u{0} = unary(kind=Tanh, input=%t{0})
            %r{0} = reshape(input=%u{0}, shape=[4, 6])
            %s{0} = transpose(input=%r{0}, permutation=[1, 0])
            %a{1} = reshape(input=%s{0}, shape=[2, 3, 4])
            %d{0} = unary(kind=Tanh, input=%a{0})
            %b{1} = binary(kind=Add, lhs=%b{0}, rhs=%d{0}))",
                            step, step + 1);
    }
    return text + fmt::format(" return %a{0}, %b{0} }}", length);
}

TEST_CASE("the result does not depend on the number of threads") {
    const std::string text = tangledGraph(300);
    std::vector<std::string> results;
    for (const int threads : {1, 2, 8}) {
        withThreads(threads, [&] { results.push_back(toText(runPasses(text, {"simplify"}))); });
    }
    CHECK(results[0].find("transpose") == std::string::npos);
    CHECK(results[0] == results[1]);
    CHECK(results[0] == results[2]);
}

passes::Outcome swapOperands(const BinaryOp& op, passes::Rewriter& r) {
    return r.add(BinaryOp{op.kind, op.rhs, op.lhs});
}

passes::Outcome changeType(const BinaryOp& op, passes::Rewriter& r) {
    return cast(r[op.lhs], DType::I32);
}

TEST_CASE("the scheduler names a rule that never stops or changes a type") {
    const Graph graph = parseGraph("graph { %a = input(type=f32[]) %b = input(type=f32[]) %y = "
                                   "binary(kind=Add, lhs=%a, rhs=%b) return %y }");
    Diagnostics diagnostics;
    const passes::PassContext context{checkers::targetNamed("onert"), diagnostics};
    CHECK_THROWS_WITH_AS(
        passes::applyRules(graph, {{"swap", passes::Exact, swapOperands}}, context),
        "these rules keep firing: swap", Error);
    CHECK_THROWS_WITH_AS(
        passes::applyRules(graph, {{"retype", passes::Exact, changeType}}, context),
        "rule 'retype' changed the type f32[]", Error);
}

passes::Outcome needStaticSize(const UnaryOp& op, passes::Rewriter& r) {
    return r[op.input] * r.type().shape.front().value();
}

passes::Outcome misuseAxis(const UnaryOp& op, passes::Rewriter& r) {
    return r.add(SoftmaxOp{op.input, 7});
}

passes::Outcome negate(const UnaryOp& op, passes::Rewriter& r) {
    return -r[op.input];
}

TEST_CASE(
    "a remedy that needs a static size gives way to the next, and an error names its remedy") {
    const Graph graph = parseGraph("symbol n [1, 8] graph { %x = input(type=f32[n]) "
                                   "%y = unary(kind=Ceil, input=%x) return %y }");
    Diagnostics diagnostics;
    const passes::PassContext context{checkers::targetNamed("onert"), diagnostics};
    const passes::Rule otherObstacle{
        "other", passes::Exact, misuseAxis, {checkers::Obstacle::KernelType}};
    const passes::Rule first{
        "first", passes::Exact, needStaticSize, {checkers::Obstacle::NoKernel}};
    const passes::Rule second{"second", passes::Exact, negate, {checkers::Obstacle::NoKernel}};
    const Graph repaired = passes::applyRules(graph, {otherObstacle, first, second}, context);
    CHECK(repaired.producer<UnaryOp>(repaired.outputs.front().value)->kind == UnaryKind::Neg);

    const passes::Rule broken{"broken", passes::Exact, misuseAxis, {checkers::Obstacle::NoKernel}};
    CHECK_THROWS_WITH_AS(passes::applyRules(graph, {first, broken}, context),
                         "rule 'broken' at node '': f32[n] has no axis 7", Error);
}

} // namespace
} // namespace circlet::test
