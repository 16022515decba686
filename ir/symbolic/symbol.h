#pragma once

#include "ir/symbolic/shape.h"

// The symbols for the sizes of a model's inputs. A model may give two dims one name and still be
// fed different sizes, so each axis has a symbol of its own, which only remembers that name.
namespace circlet {

using Symbols = std::map<std::string, Dim>;

struct InputDim {
    std::string name;         ///< No other symbol has it.
    std::string declaredName; ///< What the model and the user call the dim.
    Interval bounds;
    /// Whether kernels go unguarded against its being 0. No proof relies on this.
    bool presumedPositive = false;
};

Dim symbolFor(InputDim dim);

Symbols symbolsIn(const Dim& size);

/// A bare symbol again, with other bounds.
Dim withBounds(const Dim& symbol, Interval bounds);

/// What a size would be if dims of one name were equal, in those names. This suits reports; a
/// converted model must not rely on it.
Dim asDeclared(const Dim& size);
Shape asDeclared(Shape shape);

} // namespace circlet
