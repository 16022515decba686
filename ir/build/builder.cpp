#include "ir/build/builder.h"

#include "ir/build/evaluate.h"
#include "ir/graph/infer.h"
#include "ir/ops/sizes.h"
#include "ir/ops/structure.h"
#include "ir/support/error.h"

#include <algorithm>

namespace circlet {

Expr::operator Value() const {
    return builder_->reach(*this);
}

const GraphView& Expr::graph() const {
    return builder_->sinkAt(depth_);
}

NodeSink& Builder::sinkAt(int level) const {
    return level == 0 ? root_ : regions_.at(level - 1)->sink();
}

Value Builder::reach(const Expr& expr) {
    Value value = expr.value_;
    for (int level = expr.depth_; level < depth(); ++level) {
        value = regions_[level]->capture(value);
    }
    return value;
}

Exprs Builder::operator[](std::span<const Value> values) {
    Exprs exprs;
    for (const Value value : values) {
        exprs.push_back((*this)[value]);
    }
    return exprs;
}

Exprs Builder::addAll(const Op& op) {
    Types types = InferContext(graph()).infer(op);
    if (types.size() == 1) {
        if (const auto folded = fold(op, types.front())) {
            return {*folded};
        }
    }
    const std::size_t count = types.size();
    const NodeId id =
        sinkAt(depth()).insert({.op = op, .types = std::move(types), .origin = origin_});
    Exprs results;
    for (std::uint32_t index = 0; index < count; ++index) {
        results.push_back((*this)[Value{id, index}]);
    }
    return results;
}

std::optional<Expr> Builder::fold(const Op& op, const Type& result) {
    if (op.traits().pinned) {
        return std::nullopt;
    }
    if (const auto known = evaluate(op, result, graph())) {
        return add(*known);
    }
    return op.info().fold ? op.info().fold(op.record(), *this) : std::nullopt;
}

Expr Builder::constant(Constant value) {
    return add(ConstOp{.value = std::move(value)});
}

Expr Builder::scalar(DType dtype, double value) {
    return constant(Constant::fromReals(dtype, {}, std::span(&value, 1)));
}

Expr Builder::integers(DType dtype, const Ints& values) {
    return constant(Constant::fromIntegers(dtype, {std::ssize(values)}, values));
}

Expr Builder::reals(DType dtype, const std::vector<double>& values) {
    return constant(Constant::fromReals(dtype, {std::ssize(values)}, values));
}

Expr Builder::least(DType dtype) {
    return isFloat(dtype) ? scalar(dtype, -kInfinity) : size(dtype, exactIntegers(dtype).lo);
}

Expr Builder::greatest(DType dtype) {
    if (dtype == DType::U64) {
        return constant(Constant::fromIntegers(dtype, {}, Ints{-1}));
    }
    return isFloat(dtype) ? scalar(dtype, kInfinity) : size(dtype, exactIntegers(dtype).hi);
}

Expr Builder::size(DType dtype, const Dim& value) {
    return add(ShapeExprOp{.dtype = dtype, .shape = {}, .values = {value}});
}

Expr Builder::sizes(DType dtype, const Dims& values) {
    return add(ShapeExprOp{.dtype = dtype, .shape = {std::ssize(values)}, .values = values});
}

Dim Builder::freshSymbol(Interval /*bounds*/) {
    fail(Reason::InternalError, "a rewrite made a size that depends on data");
}

Values Builder::within(OpenRegion& region, const std::function<Exprs()>& build) {
    regions_.push_back(&region);
    try {
        const Exprs results = build();
        Values values(results.begin(), results.end());
        regions_.pop_back();
        return values;
    } catch (...) {
        regions_.pop_back();
        throw;
    }
}

OpenRegion::OpenRegion(const GraphView& parent, Values& captures, const Types& parameters)
    : parent_(parent), captures_(captures) {
    for (const Type& type : parameters) {
        parameters_.push_back(addInput(type));
    }
}

Value OpenRegion::addInput(const Type& type) {
    return {editor_.insert({.op = InputOp{.type = type}, .types = {type}})};
}

void OpenRegion::addCapturedInputs() {
    while (capturedInputs_.size() < captures_.size()) {
        capturedInputs_.push_back(addInput(parent_.type(captures_[capturedInputs_.size()])));
    }
}

Value OpenRegion::capture(Value outer) {
    // Constants and sizes are restated inside, where they go on folding.
    const Node& source = parent_.node(outer.node);
    if (source.op.is<ConstOp>() || source.op.is<ShapeExprOp>()) {
        return {editor_.insert(source)};
    }
    const auto position = std::ranges::find(captures_, outer) - captures_.begin();
    if (position == std::ssize(captures_)) {
        captures_.push_back(outer);
    }
    addCapturedInputs();
    return capturedInputs_[position];
}

Region OpenRegion::close(const Values& results) && {
    addCapturedInputs();
    for (const Value result : results) {
        editor_.addOutput({}, result);
    }
    return std::make_shared<const Graph>(std::move(editor_).finish());
}

} // namespace circlet
