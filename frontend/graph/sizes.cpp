#include "frontend/graph/sizes.h"

#include "ir/build/control_flow.h"
#include "ir/build/expr.h"
#include "ir/build/moved_elements.h"
#include "ir/ops/movement.h"
#include "ir/ops/sizes.h"
#include "ir/support/error.h"

#include <map>

namespace circlet::frontend {
namespace {

using Elements = std::vector<std::optional<Dim>>;

/// Follows the elements of a short list through the ops that only move them.
class ElementTracer {
public:
    std::optional<Elements> elementsOf(const Expr& x, int depth = 0) {
        const Type& type = x.type();
        if (!type.isStatic() || type.elementCount().value() > ShapeExprOp::kMaxElements) {
            return std::nullopt;
        }
        const std::pair key{&x.graph(), x.definition()};
        if (!traced_.contains(key)) {
            const auto elements = depth < kMaxDepth ? trace(x, depth) : std::nullopt;
            traced_[key] = elements.value_or(Elements(type.elementCount().value()));
        }
        return traced_.at(key);
    }

private:
    static constexpr int kMaxDepth = 32;

    std::optional<Elements> trace(const Expr& x, int depth) {
        if (const auto contents = x.contents()) {
            return Elements(contents->begin(), contents->end());
        }
        const auto elementsOfOperand = [&](Value operand) {
            return elementsOf(x.operand(operand), depth + 1);
        };
        if (const auto* cast = x.producer<CastOp>(); cast && x.dtype() == DType::I64) {
            return elementsOfOperand(cast->input);
        }
        if (x.op().traits().movedOperands == 0 || !x.op().info().evaluate) {
            return std::nullopt;
        }
        return movedElements<std::optional<Dim>>(x.op(), x.type(), x.graph(), elementsOfOperand);
    }

    std::map<std::pair<const GraphView*, Value>, Elements> traced_;
};

} // namespace

std::vector<std::optional<Dim>> knownElements(const Expr& x) {
    if (!x.type().isStatic()) {
        fail(Reason::UnknownRank, "the length of a list of sizes, {}, is not known at conversion",
             x.type());
    }
    if (const Constant* known = x.constant()) {
        const Ints values = known->integers();
        return {values.begin(), values.end()};
    }
    if (x.type().elementCount().value() > ShapeExprOp::kMaxElements) {
        fail(Reason::LimitExceeded, "{} is too long for a list of run-time sizes", x.type());
    }
    return ElementTracer().elementsOf(x).value();
}

Dims sizesOf(const Expr& x, Interval bounds) {
    Dims sizes;
    for (const auto& known : knownElements(x)) {
        const auto element = [&] {
            return slice(reshape(x, {x.type().elementCount()}), 0, std::ssize(sizes), 1);
        };
        sizes.push_back(known ? *known : bindSize(element(), bounds));
    }
    return sizes;
}

} // namespace circlet::frontend
