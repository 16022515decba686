#include "passes/types/narrow_integers.h"

#include "ir/build/rebuild.h"
#include "ir/ops/structure.h"
#include "passes/legalize/halves.h"
#include "passes/place/placement.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace circlet::passes {
namespace {

bool isWide(const Expr& x) {
    return x.dtype() == DType::I64;
}

/// Each narrowed result is cast back to i64, and the builder drops that cast with the next one.
class Narrower {
public:
    explicit Narrower(const PassContext& context)
        : context_(context), hasConsent_(context.options.accepts(Reason::NarrowedType)) {}

    Graph run(const Graph& graph) {
        return rebuild(
            graph, [&](NodeId, const Op& op, Builder& b) { return translate(op, b); },
            [&](const Output& output, const Expr& value) {
                // What is still i64 here may be beyond i32 by design, as a hash is.
                if (!hasConsent_ || !isWide(value) || !fits32Bits(value)) {
                    return value;
                }
                warn("output", output.name);
                return cast(value, DType::I32);
            });
    }

private:
    void warn(std::string_view role, const std::string& name) const {
        context_.diagnostics.add(Reason::NarrowedType,
                                 fmt::format("{} '{}' becomes i32, since {} does not take i64",
                                             role, name, context_.placement->profile.name));
    }

    Expr presume(const Expr& narrow) {
        const Expr wide = cast(narrow, DType::I64);
        presumed_.insert(wide);
        return wide;
    }

    Exprs translate(const Op& op, Builder& b) {
        if (const auto* input = op.as<InputOp>();
            input && hasConsent_ && input->type.dtype == DType::I64) {
            warn("input", input->name);
            return {presume(b.add(InputOp{input->name, {DType::I32, input->type.shape}}))};
        }
        if (const auto* conversion = op.as<CastOp>(); conversion && hasConsent_ &&
                                                      conversion->dtype == DType::I64 &&
                                                      isFloat(b[conversion->input].dtype())) {
            context_.diagnostics.add(Reason::NarrowedType, "it casts to i32, not i64", b.origin());
            return {presume(cast(b[conversion->input], DType::I32))};
        }
        if (const auto* search = op.as<ArgReduceOp>(); search && search->dtype == DType::I64) {
            ArgReduceOp narrow = *search;
            narrow.dtype = DType::I32;
            return {cast(translate(narrow, b).front(), DType::I64)};
        }
        const Exprs results = b.addAll(op);
        const Exprs operands = b[op.operands()];
        const auto fits = [](const Expr& x) { return !isWide(x) || fits32Bits(x); };
        if (op.is<CastOp>() || op.traits().pinned || !op.regions().empty() ||
            std::ranges::none_of(operands, isWide) || !std::ranges::all_of(operands, fits)) {
            return results;
        }
        const bool isProved = std::ranges::all_of(results, fits);
        const bool followsInputs =
            std::ranges::any_of(operands, [&](const Expr& x) { return presumed_.contains(x); });
        return isProved || followsInputs ? inNarrowType(op, results, followsInputs) : results;
    }

    Exprs inNarrowType(const Op& op, Exprs results, bool followsInputs) {
        Builder& b = results.front().builder();
        const Exprs narrow = b.addAll(op.withOperands([&](Value operand) -> Value {
            return isWide(b[operand]) ? Value(cast(b[operand], DType::I32)) : operand;
        }));
        for (std::size_t index = 0; index < results.size(); ++index) {
            // A remainder is small whatever the input, so a product of it may be meant to be large.
            const auto* arithmetic = op.as<BinaryOp>();
            const bool isRemainder = arithmetic && arithmetic->kind == BinaryKind::FloorMod;
            results[index] = followsInputs && !isRemainder && isWide(results[index])
                                 ? presume(narrow[index])
                                 : cast(narrow[index], results[index].dtype());
        }
        return results;
    }

    const PassContext& context_;
    bool hasConsent_;
    std::set<Value> presumed_; ///< Values of the new graph that fit i32 only by the user's word.
};

} // namespace

Graph narrowIntegers(Graph graph, const PassContext& context) {
    if (!context.placement || context.placement->profile.integers == DType::I64) {
        return graph;
    }
    return Narrower(context).run(graph);
}

} // namespace circlet::passes
