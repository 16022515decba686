#include "passes/sizes/size_program.h"

#include "ir/build/expr.h"
#include "ir/ops/sizes.h"
#include "ir/ops/structure.h"
#include "ir/support/error.h"
#include "ir/support/limits.h"
#include "ir/symbolic/polynomial.h"

#include <algorithm>
#include <ranges>

namespace circlet::passes {
namespace {

/// The constant as `dtype` wraps it. Sums and products wrap likewise, so their result is exact
/// whenever it fits, whatever the terms are.
std::int64_t wrapped(std::int64_t constant, DType dtype) {
    return dtype == DType::I32 ? static_cast<std::int32_t>(constant) : constant;
}

/// Whether `dim` is a size in `shape`, or less than one by a constant.
bool followsOneSize(const Dim& dim, const Shape& shape) {
    const Dim variable(0, {dim.terms().begin(), dim.terms().end()});
    return std::ranges::any_of(shape, [&](const Dim& size) {
        const Interval less =
            Interval::exactly(size.constantTerm()) - Interval::exactly(dim.constantTerm());
        return size == variable + size.constantTerm() && Interval{0, limits::kDim}.contains(less);
    });
}

/// Whether `dim` is a product of sizes in `shape` that is no more than its number of elements.
bool countsElements(Dim dim, const Shape& shape) {
    Interval others = Interval::exactly(1);
    for (const Dim& size : shape) {
        if (const auto rest = size.isStatic() ? std::nullopt : divideExactly(dim, size)) {
            dim = *rest;
        } else {
            others = others * max(size.bounds(), Interval::exactly(0));
        }
    }
    return dim.isStatic() && Interval{0, others.lo}.contains(dim.bounds());
}

} // namespace

SymbolSources symbolSourcesOf(const Graph& graph) {
    SymbolSources sources;
    const Types inputs = graph.inputTypes();
    for (NodeId id = 0; id < inputs.size(); ++id) {
        const Shape& shape = inputs[id].shape;
        for (int axis = 0; axis < std::ssize(shape); ++axis) {
            if (const std::string* name = shape[axis].symbolName()) {
                sources.try_emplace(*name, SymbolSource{{id}, axis});
            }
        }
    }
    for (const Node& node : graph.nodes) {
        if (const auto* bind = node.op.as<BindOp>()) {
            sources.try_emplace(*bind->symbol.symbolName(),
                                SymbolSource{bind->input, std::nullopt});
        }
    }
    return sources;
}

SizeProgram::SizeProgram(const Graph& graph, Builder& b) : b_(b), sources_(symbolSourcesOf(graph)) {
    for (const Node& node : graph.nodes) {
        for (const Type& type : node.types) {
            if (!type.isStatic()) {
                Digest digest;
                for (const Dim& size : type.shape) {
                    digest.add(size.digest());
                }
                dynamicShapes_.try_emplace(digest, type.shape);
            }
        }
    }
}

/// No tensor has more elements than i32 can count, which bounds more than the symbols' bounds do.
bool SizeProgram::fitsI32(const Dim& dim) const {
    return exactIntegers(DType::I32).contains(dim.bounds()) ||
           (!dim.isStatic() &&
            std::ranges::any_of(std::views::values(dynamicShapes_), [&](const Shape& shape) {
                return followsOneSize(dim, shape) || countsElements(dim, shape);
            }));
}

Expr SizeProgram::vector(const Dims& values, DType wanted) {
    const bool isNarrow = wanted == DType::I32 ||
                          std::ranges::all_of(values, [&](const Dim& dim) { return fitsI32(dim); });
    const DType computed = isNarrow ? DType::I32 : DType::I64;
    Exprs parts;
    for (auto next = values.begin(); next != values.end();) {
        const auto runEnd =
            std::find_if_not(next, values.end(), [](const Dim& dim) { return dim.isStatic(); });
        if (runEnd != next) {
            parts.push_back(b_.integers(computed, toInts({next, runEnd})));
            next = runEnd;
        } else {
            parts.push_back(compute(*next++, computed));
        }
    }
    return concat(parts, 0);
}

Expr SizeProgram::compute(const Dim& dim, DType dtype) {
    if (dtype == DType::I64 && fitsI32(dim)) {
        return cast(compute(dim, DType::I32), dtype);
    }
    std::optional<Expr> sum;
    for (const Term& term : dim.terms()) {
        Expr product = cast(compute(*term.factors.front()), dtype);
        for (const AtomPtr& factor : std::span(term.factors).subspan(1)) {
            product = product * cast(compute(*factor), dtype);
        }
        product = product * wrapped(term.coefficient, dtype);
        sum = sum ? *sum + product : product;
    }
    const std::int64_t constant = wrapped(dim.constantTerm(), dtype);
    return sum ? *sum + constant : b_.integers(dtype, {constant});
}

Expr SizeProgram::compute(const Atom& atom) {
    if (const auto known = atoms_.find(atom.digest); known != atoms_.end()) {
        return known->second;
    }
    const auto remember = [&](const Expr& value) {
        return atoms_.emplace(atom.digest, value).first->second;
    };
    if (atom.kind == Atom::Kind::Symbol) {
        return remember(read(atom.name));
    }
    if (atom.kind == Atom::Kind::FloorDiv) {
        return remember(divide(atom.lhs, atom.rhs));
    }
    // The operands of a broadcast are sizes of tensors, so they fit i32.
    const bool isNarrow =
        atom.kind == Atom::Kind::Broadcast || (fitsI32(atom.lhs) && fitsI32(atom.rhs));
    const DType dtype = isNarrow ? DType::I32 : DType::I64;
    const Expr a = compute(atom.lhs, dtype);
    const Expr b = compute(atom.rhs, dtype);
    if (atom.kind == Atom::Kind::Min) {
        return remember(minimum(a, b));
    }
    const auto [smaller, larger] = [&]() -> std::pair<Expr, Expr> {
        if (provablyLessEqual(atom.lhs, atom.rhs)) {
            return {a, b};
        }
        if (provablyLessEqual(atom.rhs, atom.lhs)) {
            return {b, a};
        }
        const Expr least = minimum(a, b);
        return {least, a + b - least};
    }();
    const bool mayBeEmpty = atom.kind == Atom::Kind::Broadcast && atom.bounds.lo < 1;
    return remember(mayBeEmpty ? larger * minimum(smaller, 1) : larger);
}

Expr SizeProgram::divide(const Dim& dividend, const Dim& divisor) {
    // Rounding up adds less than the divisor, so one step back often keeps the sum within i32.
    if (divisor.isStatic() && !fitsI32(dividend) && fitsI32(dividend - divisor)) {
        return divide(dividend - divisor, divisor) + 1;
    }
    const DType dtype = fitsI32(dividend) && fitsI32(divisor) ? DType::I32 : DType::I64;
    const Expr a = compute(dividend, dtype);
    return flooredQuotient(a, compute(divisor, dtype));
}

Expr SizeProgram::read(const std::string& symbol) {
    const auto found = sources_.find(symbol);
    if (found == sources_.end()) {
        fail(Reason::DynamicShape, "the size '{}' is needed where no tensor gives it", symbol);
    }
    const SymbolSource& source = found->second;
    if (source.axis) {
        return slice(b_.add(ShapeOfOp{source.tensor}), 0, *source.axis, 1);
    }
    // The tensor that defines the symbol may have become a constant. It is then copied, because a
    // kernel whose sizes are constants takes the shape of its result from the file.
    const auto* expression = b_[source.tensor].producer<ShapeExprOp>();
    const Expr size = expression ? vector(Dims(expression->values)) : b_[source.tensor];
    return size.constant() ? b_.add(CopyOp{.input = size}) : size;
}

} // namespace circlet::passes
