#include "ir/ops/sizes.h"

#include "ir/build/expr.h"
#include "ir/graph/infer.h"
#include "ir/support/error.h"

namespace circlet {
namespace {

/// A longer sequence is left to the runtime, to keep the file small.
constexpr std::int64_t kMaxStoredSequence = 1 << 16;

} // namespace

Type ShapeExprOp::infer(InferContext& /*context*/) const {
    require(product(toDims(shape)) == std::ssize(values), "the values do not fill the shape");
    return {dtype, toDims(shape)};
}

std::optional<Expr> ShapeExprOp::fold(Builder& b) const {
    if (!isStatic(values)) {
        return std::nullopt;
    }
    return b.constant(Constant::fromIntegers(dtype, shape, toInts(values)));
}

Types BindOp::infer(InferContext& context) const {
    require(context.type(input) == Type{DType::I32, {1}} && symbol.symbolName(),
            "expected an i32[1] and a symbol");
    return {};
}

Type ShapeOfOp::infer(InferContext& context) const {
    return {DType::I32, {context.type(input).rank()}};
}

Type IotaOp::infer(InferContext& /*context*/) const {
    return {DType::I32, {count}};
}

std::optional<Expr> IotaOp::fold(Builder& b) const {
    if (!count.isStatic() || count.value() > kMaxStoredSequence) {
        return std::nullopt;
    }
    return b.integers(DType::I32, range(0, count.value()));
}

Type MakeDynamicOp::infer(InferContext& context) const {
    const Type& type = context.type(input);
    require(context.type(shape) == Type{DType::I32, {type.rank()}},
            "the shape does not fit the input");
    return type;
}

} // namespace circlet
