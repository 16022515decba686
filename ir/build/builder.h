#pragma once

#include "ir/graph/editor.h"

#include <limits>

namespace circlet {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

class Builder;
class OpenRegion;

/// A value together with its builder, so that formulas can be written on it (see expr.h). It
/// converts to a Value of the graph being built; inside a region, that captures it.
class Expr {
public:
    Expr(Builder& builder, Value value, int depth)
        : builder_(&builder), value_(value), depth_(depth) {}
    operator Value() const;

    Builder& builder() const { return *builder_; }
    /// The graph that defines it, and its value there.
    const GraphView& graph() const;
    Value definition() const { return value_; }

    const Type& type() const { return graph().type(value_); }
    DType dtype() const { return type().dtype; }
    const Shape& shape() const { return type().shape; }
    int rank() const { return type().rank(); }
    /// A negative axis counts from the end.
    const Dim& dim(std::int64_t axis) const { return shape().at(axis < 0 ? axis + rank() : axis); }

    const Constant* constant() const { return graph().constant(value_); }
    std::optional<double> uniformValue() const { return graph().uniformValue(value_); }
    std::optional<Dims> contents() const { return graph().contents(value_); }

    const Op& op() const { return graph().node(value_.node).op; }
    template <OpRecord T>
    const T* producer() const {
        return op().as<T>();
    }
    /// An operand of the op that produces this value.
    Expr operand(Value value) const { return {*builder_, value, depth_}; }

    bool operator==(const Expr&) const = default;

private:
    friend class Builder;

    Builder* builder_;
    Value value_;
    int depth_; ///< How many regions enclose its definition.
};
using Exprs = std::vector<Expr>;

/// Adds typed, folded nodes to a graph. The importer, rewrites and remedies all build with it.
class Builder {
public:
    explicit Builder(NodeSink& sink) : root_(sink) {}
    Builder(const Builder&) = delete;
    Builder& operator=(const Builder&) = delete;
    virtual ~Builder() = default;

    /// The graph being built: the innermost open region, if there is one.
    const GraphView& graph() const { return sinkAt(depth()); }
    /// Wraps a value of that graph.
    Expr operator[](Value value) { return {*this, value, depth()}; }
    Exprs operator[](std::span<const Value> values);

    /// New nodes come from this origin.
    void setOrigin(OriginPtr origin) { origin_ = std::move(origin); }
    const OriginPtr& origin() const { return origin_; }

    /// Infers the op's types, which validates it, and adds it or what it folds to.
    Exprs addAll(const Op& op);
    Expr add(const Op& op) { return addAll(op).front(); }
    /// A constant, a size expression or a simpler form of the op, if there is one.
    std::optional<Expr> fold(const Op& op, const Type& result);

    Expr constant(Constant value);
    Expr scalar(DType dtype, double value);
    Expr integers(DType dtype, const Ints& values);
    Expr reals(DType dtype, const std::vector<double>& values);
    /// The least and greatest values of a type; for floats, the infinities.
    Expr least(DType dtype);
    Expr greatest(DType dtype);
    /// A size as a scalar, and sizes as a vector.
    Expr size(DType dtype, const Dim& value);
    Expr sizes(DType dtype, const Dims& values);

    /// A symbol that no other part of the model uses. Only the importer makes them.
    virtual Dim freshSymbol(Interval bounds);

    /// Builds into `region` while `build` runs, and returns its results as values of the region.
    Values within(OpenRegion& region, const std::function<Exprs()>& build);

private:
    friend class Expr;

    int depth() const { return static_cast<int>(regions_.size()); }
    NodeSink& sinkAt(int level) const;
    Value reach(const Expr& expr);

    NodeSink& root_;
    std::vector<OpenRegion*> regions_;
    OriginPtr origin_;
};

/// A region under construction. Its inputs are its parameters, then the values it captures.
class OpenRegion {
public:
    /// The regions of one op share their list of captures.
    OpenRegion(const GraphView& parent, Values& captures, const Types& parameters);

    NodeSink& sink() { return editor_; }
    const Values& parameters() const { return parameters_; }
    /// The region's own value for one of the enclosing graph.
    Value capture(Value outer);
    /// Call it once all the regions that share the captures are built.
    Region close(const Values& results) &&;

private:
    Value addInput(const Type& type);
    void addCapturedInputs();

    const GraphView& parent_;
    Values& captures_;
    Editor editor_;
    Values parameters_;
    Values capturedInputs_;
};

} // namespace circlet
