#pragma once

#include "ir/build/builder.h"

namespace circlet {
struct Atom;
}

namespace circlet::passes {

/// Where a symbol's value is at run time: a size of `tensor`, or without an axis its one element.
struct SymbolSource {
    Value tensor;
    std::optional<int> axis;
};
using SymbolSources = std::map<std::string, SymbolSource>;

/// The symbols that a graph's inputs and Binds define.
SymbolSources symbolSourcesOf(const Graph& graph);

/// Builds the arithmetic that computes symbolic sizes in one graph: in i32 where that is proved to
/// be exact, and otherwise in i64. Each subexpression is built once, however many nodes need it.
class SizeProgram {
public:
    SizeProgram(const Graph& graph, Builder& b);

    /// The values as i32 or i64, for a use that takes them as `wanted`. Kernels take their sizes in
    /// i32, which holds any size of a tensor.
    Expr vector(const Dims& values, DType wanted = DType::I32);

private:
    bool fitsI32(const Dim& dim) const;

    /// Each of these gives one element. `dtype` is i32 or i64.
    Expr compute(const Dim& dim, DType dtype);
    Expr compute(const Atom& atom);
    Expr divide(const Dim& dividend, const Dim& divisor);
    Expr read(const std::string& symbol);

    Builder& b_;
    SymbolSources sources_;
    std::map<Digest, Shape> dynamicShapes_; ///< Of the graph's tensors.
    std::map<Digest, Expr> atoms_;
};

} // namespace circlet::passes
