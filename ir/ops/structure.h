#pragma once

#include "ir/ops/record.h"

// Where values come from, and how they leave.
namespace circlet {

struct InputOp {
    std::string name; ///< Empty in a region.
    Type type;

    static constexpr OpTraits traits{.name = "input", .pinned = true};
    Type infer(InferContext& context) const;
};
BOOST_DESCRIBE_STRUCT(InputOp, (), (name, type))

struct ConstOp {
    Constant value;
    Quantization quantization;

    static constexpr OpTraits traits{.name = "const"};
    Type infer(InferContext& context) const;
};
BOOST_DESCRIBE_STRUCT(ConstOp, (), (value, quantization))

/// Stands for a node that was refused, so that the rest of the model can still be checked.
struct PlaceholderOp {
    Values inputs;
    Types results;

    static constexpr OpTraits traits{.name = "placeholder", .pinned = true};
    Types infer(InferContext& context) const;
};
BOOST_DESCRIBE_STRUCT(PlaceholderOp, (), (inputs, results))

/// An operator whose kernel the application registers. It may keep state, so it is pinned.
struct CustomOp {
    Values inputs;
    std::string name;
    Constant options; ///< Bytes that only the kernel reads.
    Types results;

    static constexpr OpTraits traits{.name = "custom", .pinned = true};
    Types infer(InferContext& context) const;
};
BOOST_DESCRIBE_STRUCT(CustomOp, (), (inputs, name, options, results))

/// The same value in a tensor of its own, which is never a constant.
struct CopyOp {
    Value input;
    std::int64_t instance = 0; ///< Keeps several copies of one value apart.

    static constexpr OpTraits traits{.name = "copy"};
    Type infer(InferContext& context) const;
};
BOOST_DESCRIBE_STRUCT(CopyOp, (), (input, instance))

} // namespace circlet
