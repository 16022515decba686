#pragma once

#include "ir/ops/record.h"

namespace circlet {

enum class UnaryKind : std::uint8_t {
    Abs,
    Neg,
    Sign,
    Floor,
    Ceil,
    Round,
    Exp,
    Log,
    Sqrt,
    Rsqrt,
    Sin,
    Cos,
    Erf,
    Tanh,
    Sigmoid,
    Elu,
    Gelu,
    GeluTanh,
    HardSwish,
    Not
};
BOOST_DESCRIBE_ENUM(UnaryKind, Abs, Neg, Sign, Floor, Ceil, Round, Exp, Log, Sqrt, Rsqrt, Sin, Cos,
                    Erf, Tanh, Sigmoid, Elu, Gelu, GeluTanh, HardSwish, Not)

struct UnaryOp {
    UnaryKind kind = UnaryKind::Abs;
    Value input;
    Quantization quantization;

    static constexpr OpTraits traits{.name = "unary", .layout = Layout::Elementwise};
    Type infer(InferContext& context) const;
    QuantizationTrait quantizationTrait() const;
    Constant evaluate(Operands operands, const Type& result) const;
    std::optional<Dim> evaluateDim(std::span<const Dim> operands, DType dtype) const;
};
BOOST_DESCRIBE_STRUCT(UnaryOp, (), (kind, input, quantization))

/// Div truncates on integers. PRelu is `lhs` where that is positive, otherwise `lhs * rhs`.
enum class BinaryKind : std::uint8_t {
    Add,
    Sub,
    Mul,
    Div,
    FloorDiv,
    FloorMod,
    Pow,
    Min,
    Max,
    And,
    Or,
    PRelu
};
BOOST_DESCRIBE_ENUM(BinaryKind, Add, Sub, Mul, Div, FloorDiv, FloorMod, Pow, Min, Max, And, Or,
                    PRelu)

struct BinaryOp {
    BinaryKind kind = BinaryKind::Add;
    Value lhs;
    Value rhs;
    Activation activation = Activation::None;
    Quantization quantization;

    /// Whether it is the bare operation `wanted`.
    bool is(BinaryKind wanted) const {
        return kind == wanted && activation == Activation::None && !quantization;
    }

    static constexpr OpTraits traits{.name = "binary", .layout = Layout::Elementwise};
    Type infer(InferContext& context) const;
    QuantizationTrait quantizationTrait() const;
    std::optional<Constant> evaluate(Operands operands, const Type& result) const;
    std::optional<Dim> evaluateDim(std::span<const Dim> operands, DType dtype) const;
    std::optional<Expr> fold(Builder& b) const;
};
BOOST_DESCRIBE_STRUCT(BinaryOp, (), (kind, lhs, rhs, activation, quantization))

struct BitwiseXorOp {
    Value lhs;
    Value rhs;

    static constexpr OpTraits traits{.name = "bitwise_xor", .layout = Layout::Elementwise};
    Type infer(InferContext& context) const;
    static Constant evaluate(Operands operands, const Type& result);
};
BOOST_DESCRIBE_STRUCT(BitwiseXorOp, (), (lhs, rhs))

enum class CompareKind : std::uint8_t { Equal, NotEqual, Less, LessEqual };
BOOST_DESCRIBE_ENUM(CompareKind, Equal, NotEqual, Less, LessEqual)

struct CompareOp {
    CompareKind kind = CompareKind::Equal;
    Value lhs;
    Value rhs;

    static constexpr OpTraits traits{.name = "compare", .layout = Layout::Elementwise};
    Type infer(InferContext& context) const;
    Constant evaluate(Operands operands, const Type& result) const;
    Dim evaluateDim(std::span<const Dim> operands, DType dtype) const;
};
BOOST_DESCRIBE_STRUCT(CompareOp, (), (kind, lhs, rhs))

struct SelectOp {
    Value condition;
    Value whenTrue;
    Value whenFalse;

    static constexpr OpTraits traits{.name = "select", .layout = Layout::Elementwise};
    Type infer(InferContext& context) const;
    static Constant evaluate(Operands operands, const Type& result);
    static Dim evaluateDim(std::span<const Dim> operands, DType dtype);
    std::optional<Expr> fold(Builder& b) const;
};
BOOST_DESCRIBE_STRUCT(SelectOp, (), (condition, whenTrue, whenFalse))

/// Limits floats to a range; either end may be infinite. ReLU is the range from 0 upwards.
struct ClampOp {
    Value input;
    double lo = 0;
    double hi = 0;

    /// The activation with this range, or None.
    Activation asActivation() const;

    static constexpr OpTraits traits{.name = "clamp", .layout = Layout::Elementwise};
    Type infer(InferContext& context) const;
    QuantizationTrait quantizationTrait() const;
    Constant evaluate(Operands operands, const Type& result) const;
    std::optional<Expr> fold(Builder& b) const;
};
BOOST_DESCRIBE_STRUCT(ClampOp, (), (input, lo, hi))

/// The same numbers in another representation. Between f32 and a quantised type, this is the
/// runtime's quantise or dequantise kernel.
struct CastOp {
    Value input;
    DType dtype = DType::F32;
    Quantization quantization;

    static constexpr OpTraits traits{.name = "cast", .layout = Layout::Elementwise};
    Type infer(InferContext& context) const;
    std::optional<Constant> evaluate(Operands operands, const Type& result) const;
    std::optional<Dim> evaluateDim(std::span<const Dim> operands, DType from) const;
    std::optional<Expr> fold(Builder& b) const;
};
BOOST_DESCRIBE_STRUCT(CastOp, (), (input, dtype, quantization))

} // namespace circlet
