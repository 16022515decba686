#pragma once

#include "ir/constant/constant.h"

namespace circlet::passes {

/// Writes one row of a result, from the bytes of that row of each operand.
using RowKernel = std::function<void(std::span<const std::byte* const> rows, std::byte* result)>;

/// A constant that is computed as it is read, a few rows at a time. A row is a slice along axis 0,
/// and the operands have as many as the result. `name` must identify what the kernel computes.
Constant mapRows(std::string name, DType dtype, Ints shape, std::vector<Constant> operands,
                 RowKernel kernel);

/// Reads a constant in order, a piece at a time, until `matches` is true of one. Tells if it was.
bool findPiece(const Constant& constant,
               const std::function<bool(std::span<const std::byte> piece)>& matches);

} // namespace circlet::passes
