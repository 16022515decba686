#include "passes/decoder/padding.h"

#include "checkers/cost.h"
#include "ir/ops/ops.h"
#include "ir/support/error.h"
#include "ir/symbolic/polynomial.h"
#include "ir/symbolic/symbol.h"

#include <algorithm>
#include <cfloat>

namespace circlet::passes {
namespace {

/// Whether the size never shrinks as the cache fills, so that its padded size is its greatest.
bool neverShrinks(const Dim& size, const StepSizes& sizes) {
    return std::ranges::all_of(size.terms(), [&](const Term& term) {
        const auto holds = [&](const AtomPtr& atom) {
            const bool dividesByGrowing =
                atom->kind == Atom::Kind::FloorDiv && sizes.grows(atom->rhs);
            return (term.factors.size() == 1 || atom->bounds.lo >= 0) && !dividesByGrowing &&
                   neverShrinks(atom->lhs, sizes) && neverShrinks(atom->rhs, sizes);
        };
        return !sizes.grows(Dim(0, {term})) ||
               (term.coefficient > 0 && std::ranges::all_of(term.factors, holds));
    });
}

/// Each growing size of a shape, with the number of times that it occurs in the tensor.
std::vector<std::pair<Dim, Dim>> growingAxesOf(const Shape& shape, const StepSizes& sizes) {
    std::vector<std::pair<Dim, Dim>> axes;
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
        if (sizes.grows(shape[axis])) {
            axes.emplace_back(shape[axis], product(shape, 0, axis));
        }
    }
    return axes;
}

bool hasGrowingField(const Op& op, const StepSizes& sizes) {
    bool grows = false;
    op.withDims([&](const Dim& size) {
        grows = grows || sizes.grows(size);
        return size;
    });
    for (const Region& region : op.regions()) {
        grows = grows || std::ranges::any_of(region->nodes, [&](const Node& node) {
                    return hasGrowingField(node.op, sizes);
                });
    }
    return grows;
}

} // namespace

bool StepSizes::grows(const Dim& size) const {
    return !size.isStatic() && symbolsIn(size).contains(*past.symbolName());
}

bool StepSizes::grows(const Type& type) const {
    return std::ranges::any_of(type.shape, [&](const Dim& size) { return grows(size); });
}

Dim StepSizes::padded(const Dim& size) const {
    return size.substitute({{*past.symbolName(), capacity - fresh}});
}

Dim StepSizes::simplified(const Dim& size) const {
    // A symbol's bounds cannot say that the sum fits, so a proof may restate `past` by that sum.
    const Symbols byTotal{{*past.symbolName(), Dim::symbol("total", {1, capacity}) - fresh}};
    const auto isAtMost = [&](const Dim& a, const Dim& b) {
        return provablyLessEqual(a, b) ||
               provablyLessEqual(a.substitute(byTotal), b.substitute(byTotal)) ||
               (neverShrinks(a, *this) && !grows(b) && provablyLessEqual(padded(a), b));
    };
    const auto decided = [&](const AtomPtr& atom) {
        const Dim a = simplified(atom->lhs);
        const Dim b = simplified(atom->rhs);
        switch (atom->kind) {
        case Atom::Kind::Min:
            return isAtMost(a, b) ? a : (isAtMost(b, a) ? b : min(a, b));
        case Atom::Kind::Max:
            return isAtMost(a, b) ? b : (isAtMost(b, a) ? a : max(a, b));
        case Atom::Kind::FloorDiv:
            return floorDiv(a, b);
        case Atom::Kind::Broadcast:
            return broadcast(a, b);
        default:
            return Dim(0, {Term{1, {atom}}});
        }
    };
    Dim sum = size.constantTerm();
    for (const Term& term : size.terms()) {
        Dim part = term.coefficient;
        for (const AtomPtr& atom : term.factors) {
            part = part * decided(atom);
        }
        sum = sum + part;
    }
    return sum;
}

Expr Padder::valueOf(const Dim& size) {
    if (!exactIntegers(DType::I32).contains(size.bounds())) {
        fail(Reason::NoFixedCache, "the size {} may be too large for i32", size);
    }
    const auto valueOfAtom = [&](const AtomPtr& atom) {
        const Dim whole(0, {Term{1, {atom}}});
        if (!sizes_.grows(whole) || atom->kind == Atom::Kind::Symbol) {
            return sizes_.grows(whole) ? past_ : b_.sizes(DType::I32, {whole});
        }
        const Expr a = valueOf(atom->lhs);
        const Expr b = valueOf(atom->rhs);
        if (atom->kind == Atom::Kind::FloorDiv) {
            return flooredQuotient(a, b);
        }
        if (atom->kind == Atom::Kind::Broadcast) {
            return where(equal(a, 1), b, a);
        }
        return atom->kind == Atom::Kind::Min ? minimum(a, b) : maximum(a, b);
    };
    Expr sum = b_.sizes(DType::I32, {size.constantTerm()});
    for (const Term& term : size.terms()) {
        Expr part = b_.sizes(DType::I32, {term.coefficient});
        for (const AtomPtr& atom : term.factors) {
            part = valueOfAtom(atom) * part;
        }
        sum = part + sum;
    }
    return sum;
}

Expr Padder::isTrue(const Expr& x, int axis, const Dim& size) {
    return alongAxis(less(iota(b_, DType::I32, sizes_.padded(size)), valueOf(size)), axis,
                     x.rank());
}

Expr Padder::withPadding(const Expr& x, int axis, const Dim& size, const Expr& fill) {
    return sizes_.grows(size) ? where(isTrue(x, axis, size), x, fill) : x;
}

/// Gives the padding no weight in a softmax. Where the model adds a mask of its own, which all of
/// its layers share, this goes into that.
Expr Padder::withHiddenPadding(const Expr& scores, int axis, const Dim& size) {
    const Expr lowest = b_.scalar(scores.dtype(), -FLT_MAX);
    if (const auto* regrouped = scores.producer<ReshapeOp>();
        regrouped && axis == scores.rank() - 1) {
        const Expr inner = scores.operand(regrouped->input);
        if (inner.rank() > 0 && inner.dim(-1) == scores.dim(-1)) {
            return reshape(withHiddenPadding(inner, inner.rank() - 1, size), scores.shape());
        }
    }
    const auto* sum = scores.producer<BinaryOp>();
    if (!sum || !sum->is(BinaryKind::Add)) {
        return scores + where(isTrue(scores, axis, size), b_.scalar(scores.dtype(), 0), lowest);
    }
    Expr products = scores.operand(sum->lhs);
    Expr mask = scores.operand(sum->rhs);
    if (checkers::nominalElements(products.type()) < checkers::nominalElements(mask.type())) {
        std::swap(products, mask);
    }
    return products + where(isTrue(scores, axis, size), mask, lowest);
}

/// Whether a value of the source is 0 throughout its padding, as the weights of attention are.
bool Padder::isPaddedWithZeros(Value value, const Dim& size) const {
    const Op& op = source_.node(value.node).op;
    const Shape& shape = source_.type(value).shape;
    if (source_.uniformValue(value) == 0) {
        return true;
    }
    if (growingAxesOf(shape, sizes_).size() != 1) {
        return false;
    }
    if (const auto* weights = op.as<SoftmaxOp>()) {
        return !weights->log && shape[weights->axis] == size;
    }
    if (const auto* choice = op.as<SelectOp>()) {
        return isPaddedWithZeros(choice->whenTrue, size) &&
               isPaddedWithZeros(choice->whenFalse, size);
    }
    return (op.is<ReshapeOp>() || op.is<TransposeOp>() || op.is<CastOp>()) &&
           isPaddedWithZeros(op.operands().front(), size);
}

Expr Padder::sliceOf(const SliceOp& op) {
    Expr x = b_[op.input];
    SliceOp rest = op;
    for (int axis = 0; axis < x.rank(); ++axis) {
        rest.size[axis] = sizes_.padded(op.size[axis]);
        if (sizes_.grows(op.begin[axis])) {
            const Expr places =
                valueOf(op.begin[axis]) + iota(b_, DType::I32, rest.size[axis]) * op.step[axis];
            x = gather(x, maximum(minimum(places, x.dim(axis) - 1), 0), axis);
            rest.begin[axis] = 0;
            rest.step[axis] = 1;
        }
    }
    rest.input = x;
    return b_.add(rest);
}

/// The elements after a growing part move up, over its padding.
Expr Padder::concatOf(const ConcatOp& op, const OperandList& parts) {
    const Expr joined = b_.add(op);
    const Expr places = iota(b_, DType::I32, joined.dim(op.axis));
    Expr sources = places;
    Dim end = 0;
    for (const Value part : std::span(parts).first(parts.size() - 1)) {
        const Dim& size = source_.type(part).shape[op.axis];
        end = end + size;
        if (sizes_.grows(size)) {
            sources = sources + cast(lessEqual(valueOf(end), places), DType::I32) *
                                    (b_.sizes(DType::I32, {sizes_.padded(size)}) - valueOf(size));
        }
    }
    return sources == places ? joined
                             : gather(joined, minimum(sources, joined.dim(op.axis) - 1), op.axis);
}

std::optional<Expr> Padder::reductionOf(ReduceOp op, const Shape& shape) {
    using enum ReduceKind;
    const DType dtype = b_[op.input].dtype();
    Expr neutral = b_.scalar(dtype, op.kind == Prod || op.kind == All ? 1 : 0);
    if (op.kind == Min || op.kind == Max) {
        neutral = op.kind == Min ? b_.greatest(dtype) : b_.least(dtype);
    }
    for (const std::int64_t axis : op.axes) {
        if (op.kind == Mean && sizes_.grows(shape[axis])) {
            return std::nullopt;
        }
        op.input = withPadding(b_[op.input], static_cast<int>(axis), shape[axis], neutral);
    }
    return b_.add(op);
}

/// Padding adds nothing to a sum of products if it is 0 on one side, and finite on the other.
Expr Padder::productOf(MatMulOp op, const MatMulOp& original) {
    const int axis = b_[op.lhs].rank() - (op.transposeLhs ? 2 : 1);
    const Dim& size = source_.type(original.lhs).shape[axis];
    if (!isPaddedWithZeros(original.lhs, size) && !isPaddedWithZeros(original.rhs, size)) {
        op.lhs = withPadding(b_[op.lhs], axis, size, b_.scalar(b_[op.lhs].dtype(), 0));
    }
    return b_.add(op);
}

std::optional<Expr> Padder::translateGrowing(const Node& node, const Op& op) {
    const OperandList operands = node.op.operands();
    const Shape& shape =
        operands.empty() ? node.types.front().shape : source_.type(operands.front()).shape;
    const auto plainly = [&](bool isRight) {
        const auto padded = [&](const Dim& size) { return sizes_.padded(size); };
        return isRight ? std::optional(b_.add(op.withDims(padded))) : std::nullopt;
    };
    if (const auto* known = op.as<ShapeExprOp>()) {
        Exprs values;
        for (const Dim& value : known->values) {
            values.push_back(valueOf(value));
        }
        return cast(reshape(concat(values, 0), shape), known->dtype);
    }
    if (const auto* cut = op.as<SliceOp>()) {
        return sliceOf(*cut);
    }
    if (const auto* joined = op.as<ConcatOp>()) {
        return concatOf(*joined, operands);
    }
    if (const auto* reduction = op.as<ReduceOp>()) {
        return reductionOf(*reduction, shape);
    }
    if (const auto* product = op.as<MatMulOp>()) {
        return productOf(*product, *node.op.as<MatMulOp>());
    }
    if (const auto* weights = op.as<SoftmaxOp>(); weights && sizes_.grows(shape[weights->axis])) {
        SoftmaxOp hiding = *weights;
        hiding.input = withHiddenPadding(b_[weights->input], weights->axis, shape[weights->axis]);
        return b_.add(hiding);
    }
    if (const auto* lookup = op.as<GatherOp>()) {
        // An index in the padding may lie outside the table.
        Expr indices = b_[lookup->indices];
        for (int axis = 0; axis < indices.rank(); ++axis) {
            indices = withPadding(indices, axis, source_.type(operands.back()).shape[axis],
                                  b_.scalar(indices.dtype(), 0));
        }
        return gather(b_[lookup->input], indices, lookup->axis);
    }
    if (const auto* assignment = op.as<UpdateSliceOp>()) {
        // Exporters assign a whole mask to a slice of itself.
        const bool isWhole = source_.type(operands[1]).shape == shape;
        return isWhole ? std::optional(b_[assignment->update]) : std::nullopt;
    }
    if (op.is<ReshapeOp>()) {
        return plainly(growingAxesOf(shape, sizes_) ==
                       growingAxesOf(node.types.front().shape, sizes_));
    }
    if (const auto* sums = op.as<CumSumOp>()) {
        return plainly(!sums->reverse || !sizes_.grows(shape[sums->axis]));
    }
    if (op.is<DenseOp>()) {
        return plainly(!sizes_.grows(shape.back()));
    }
    return plainly(op.traits().layout == Layout::Elementwise || op.is<IotaOp>() ||
                   op.is<SoftmaxOp>() || op.is<TransposeOp>() || op.is<BroadcastOp>());
}

Exprs Padder::translate(NodeId id, const Op& op) {
    const Node& node = source_.node(id);
    const bool grows =
        hasGrowingField(op, sizes_) || std::ranges::any_of(node.op.operands(), [&](Value operand) {
            return sizes_.grows(source_.type(operand));
        });
    if (!grows) {
        return b_.addAll(op);
    }
    const auto isBounded = [&](const Dim& size) { return neverShrinks(size, sizes_); };
    const auto result =
        node.types.size() == 1 && std::ranges::all_of(node.types.front().shape, isBounded)
            ? translateGrowing(node, op)
            : std::nullopt;
    if (!result) {
        fail(Reason::NoFixedCache,
             "it depends on the length of the cache in a way that has no form of a fixed size");
    }
    return {*result};
}

} // namespace circlet::passes
