#pragma once

#include "ir/build/expr.h"

#include <cmath>

namespace circlet::frontend {

/// `x` in f32 at least. A formula on 16-bit floats would round its own constants to 16 bits.
inline Expr widened(const Expr& x) {
    return x.dtype() == DType::F64 ? x : cast(x, DType::F32);
}

/// The nearest values of `dtype` to the result of such a formula.
inline Expr narrowed(const Expr& x, DType dtype) {
    if (!isInteger(dtype)) {
        return cast(x, dtype);
    }
    const Interval range = exactIntegers(dtype);
    // The greatest i32, say, is no f32, and the nearest one is past the type's range.
    const auto greatest = static_cast<float>(range.hi);
    const float limit = byteWidth(dtype) < 4 ? greatest : std::nextafter(greatest, 0.0F);
    return cast(clamp(round(x), static_cast<double>(range.lo), limit), dtype);
}

} // namespace circlet::frontend
