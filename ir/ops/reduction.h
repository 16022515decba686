#pragma once

#include "ir/ops/record.h"

// Ops that work along axes.
namespace circlet {

enum class ReduceKind : std::uint8_t { Sum, Mean, Prod, Min, Max, Any, All };
BOOST_DESCRIBE_ENUM(ReduceKind, Sum, Mean, Prod, Min, Max, Any, All)

/// The reduced axes stay, with size 1.
struct ReduceOp {
    ReduceKind kind = ReduceKind::Sum;
    Value input;
    Axes axes;
    Quantization quantization;

    static constexpr OpTraits traits{.name = "reduce", .layout = Layout::FollowsAxes};
    Type infer(InferContext& context) const;
    QuantizationTrait quantizationTrait() const;
    std::optional<Expr> fold(Builder& b) const;
};
BOOST_DESCRIBE_STRUCT(ReduceOp, (), (kind, input, axes, quantization))

/// The position of the first greatest or least element. The axis is dropped.
struct ArgReduceOp {
    Value input;
    Axis axis;
    bool least = false;
    DType dtype = DType::I64;

    static constexpr OpTraits traits{.name = "arg_reduce"};
    Type infer(InferContext& context) const;
};
BOOST_DESCRIBE_STRUCT(ArgReduceOp, (), (input, axis, least, dtype))

/// Running sums. An `exclusive` one leaves out the element itself.
struct CumSumOp {
    Value input;
    Axis axis;
    bool exclusive = false;
    bool reverse = false;

    static constexpr OpTraits traits{.name = "cumsum", .layout = Layout::FollowsAxes};
    Type infer(InferContext& context) const;
};
BOOST_DESCRIBE_STRUCT(CumSumOp, (), (input, axis, exclusive, reverse))

/// The `count` greatest elements along the last axis, in descending order, and their i32 positions.
/// Of equal elements, the earlier comes first.
struct TopKOp {
    Value input;
    Dim count;

    static constexpr OpTraits traits{.name = "top_k"};
    Types infer(InferContext& context) const;
};
BOOST_DESCRIBE_STRUCT(TopKOp, (), (input, count))

struct SoftmaxOp {
    Value input;
    Axis axis;
    bool log = false;
    Quantization quantization;

    static constexpr OpTraits traits{.name = "softmax", .layout = Layout::KeepsLastAxis};
    Type infer(InferContext& context) const;
    QuantizationTrait quantizationTrait() const;
};
BOOST_DESCRIBE_STRUCT(SoftmaxOp, (), (input, axis, log, quantization))

} // namespace circlet
