#pragma once

#include "ir/build/expr.h"

// Discrete Fourier transforms, as matrix products.
namespace circlet::frontend {

struct Complex {
    Expr real;
    std::optional<Expr> imaginary; ///< Absent if it is zero.

    Complex map(const std::function<Expr(const Expr&)>& change) const {
        return {change(real), imaginary ? std::optional(change(*imaginary)) : std::nullopt};
    }
};

struct Fourier {
    Dim length; ///< The signal is cut or padded to it.
    Dim bins;   ///< How many of the first frequencies are wanted.
    bool inverse = false;
    /// Whether an If may choose the method for a dynamic length. Without one, it is a single
    /// matrix.
    bool branches = false;
};

/// The transform along the last axis, not normalised.
Complex fourierTransform(const Complex& x, const Fourier& transform);

} // namespace circlet::frontend
