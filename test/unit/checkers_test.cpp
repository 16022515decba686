#include "checkers/obstacle.h"
#include "checkers/select.h"
#include "ir/text/text.h"
#include "test/unit/run_passes.h"

#include <doctest/doctest.h>

#include <set>

namespace circlet::checkers {
namespace {

std::string graphOf(const std::string& type, const std::string& nodes) {
    return "symbol n [1, 99] graph { %x = input(type=" + type + ")" + nodes + " return %y }";
}

/// The kernel that onert gets for the last node, or the obstacle that it meets.
std::string verdict(const std::string& text) {
    const Graph graph = parseGraph(text);
    const Decision decision = select(graph.nodes.back(), graph, targetNamed("onert"));
    return std::string(decision.kernel ? nameOf(decision.kernel->builtin)
                                       : describe(decision.rejection.value().obstacle).name);
}

struct Case {
    std::string type;
    std::string nodes;
    std::string expected;
};

std::vector<Case> rejectedCases() {
    const std::string window = "strides=[1, 1], dilations=[1, 1], padBefore=[0, 0], ";
    return {
        {"f32[2, 2, 2, 2, 2]", "%y = binary(kind=Max, lhs=%x, rhs=%x)", "rank-too-high"},
        {"i32[4]", "%y = binary(kind=Div, lhs=%x, rhs=%x)", "kernel-type"},
        {"bool[2, 3]", "%y = transpose(input=%x, permutation=[1, 0])", "kernel-type"},
        {"f32[4]", "%y = unary(kind=Ceil, input=%x)", "no-kernel"},
        {"f32[2, 3]", "%y = softmax(input=%x, axis=0)", "axis-not-last"},
        {"f32[n, 3]", "%y = softmax(input=%x, axis=1, log=true)", "dynamic-shape"},
        {"i32[2*n, n]", "%y = slice(input=%x, begin=[n, 0], size=[n, n], step=[1, 1])",
         "runtime-bounds"},
        {"f32[1, 3, 3, 4]",
         "%w = const(value=f32[2, 1, 1, 2]{1, 2, 3, 4}) %y = conv(input=%x, weight=%w, " + window +
             "padAfter=[0, 0], groups=2)",
         "grouped-convolution"},
        {"f32[1, 2, 2, 1]",
         "%w = const(value=f32[1, 2, 2, 1]{1, 2, 3, 4}) %y = conv(input=%x, weight=%w, " + window +
             "padAfter=[1, 1])",
         "explicit-padding"},
    };
}

TEST_CASE("onert's silently wrong and missing kernels are rejected, and then repaired") {
    for (const Case& rejected : rejectedCases()) {
        INFO(rejected.nodes);
        const std::string text = graphOf(rejected.type, rejected.nodes);
        CHECK(verdict(text) == rejected.expected);
        const Graph repaired = test::runPasses(text, {"legalize"});
        for (const Node& node : repaired.nodes) {
            CHECK(!select(node, repaired, targetNamed("onert")).rejection);
        }
    }
}

TEST_CASE("the first kernel that the target accepts is selected") {
    const std::string nodes = "%y = slice(input=%x, begin=[1], size=[2], step=[1])";
    CHECK(verdict(graphOf("f32[4]", nodes)) == "SLICE");
    CHECK(verdict(graphOf("i64[4]", nodes)) == "STRIDED_SLICE");
}

TEST_CASE("predicates compose") {
    const Graph graph = parseGraph(graphOf("f32[n, 3]", "%y = unary(kind=Exp, input=%x)"));
    const Kernel kernel{Builtin::Exp, {}};
    const auto reasonOf = [&](const Predicate& predicate) {
        const auto rejection = predicate({graph.nodes.back(), graph, kernel});
        return std::string(rejection ? describe(rejection->obstacle).name : "accepted");
    };
    CHECK(reasonOf(rankAtMost(2) && staticShapes() && rankAtMost(1)) == "dynamic-shape");
    CHECK(reasonOf(staticShapes() || rankAtMost(2)) == "accepted");
    CHECK(reasonOf(staticShapes() || rankAtMost(1)) == "rank-too-high");
}

TEST_CASE("each reason has a hint, and a code that no other of its severity has") {
    std::set<std::pair<Severity, std::string_view>> codes;
    for (const ReasonInfo& info : allReasons()) {
        CHECK(codes.emplace(info.severity, info.code).second);
        CHECK(!info.hint.empty());
    }
}

} // namespace
} // namespace circlet::checkers
