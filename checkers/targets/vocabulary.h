#pragma once

#include "checkers/obstacle.h"
#include "checkers/target.h"
#include "ir/ops/network.h"

#include <algorithm>

// What the tables of several targets are written in.
namespace circlet::checkers {

inline constexpr Element f32{DType::F32};
inline constexpr Element f16{DType::F16};
inline constexpr Element i8{DType::I8};
inline constexpr Element i16{DType::I16};
inline constexpr Element i32{DType::I32};
inline constexpr Element i64{DType::I64};
inline constexpr Element u8{DType::U8};
inline constexpr Element boolean{DType::Bool};
inline constexpr Element qu8{DType::U8, true};
inline constexpr Element qi8{DType::I8, true};
inline constexpr Element qi16{DType::I16, true};

inline Values operandsFrom(std::ptrdiff_t first, const Candidate& candidate) {
    const OperandList operands = candidate.node.op.operands();
    return {operands.begin() + std::min(first, std::ssize(operands)), operands.end()};
}

inline Predicate ungrouped(std::string_view problem) {
    return checkOp<ConvOp>(Obstacle::GroupedConvolution, problem,
                           [](const ConvOp& op, const Candidate&) { return op.groups == 1; });
}

inline Predicate hasBias() {
    return checkOp<ConvOp>(
        Obstacle::MissingBias, "needs a bias",
        [](const ConvOp& op, const Candidate&) { return static_cast<bool>(op.bias); });
}

} // namespace circlet::checkers
