#pragma once

#include "frontend/graph/datum.h"
#include "ir/build/expr.h"
#include "ir/support/error.h"
#include "ir/support/limits.h"

namespace onnx {
class AttributeProto;
class NodeProto;
} // namespace onnx

namespace circlet::frontend {

class GraphImporter;
struct NameScope;

/// An ONNX node as its importer sees it. It notes what the importer reads: an attribute or input
/// that was never read refuses the node, so none is ever ignored by accident.
class OnnxNode {
public:
    using Inputs = std::vector<std::optional<Datum>>;

    OnnxNode(const onnx::NodeProto& proto, Inputs inputs, std::int64_t opset,
             const NameScope& scope, GraphImporter& importer);

    const onnx::NodeProto& proto() const;
    Builder& builder() const;
    GraphImporter& importer() const { return importer_; }
    /// The model's opset for the node's domain.
    std::int64_t opset() const { return opset_; }
    int outputCount() const;
    bool wantsOutput(int position) const;

    int inputCount() const { return static_cast<int>(inputs_.size()); }
    bool hasInput(int position) const { return position < inputCount() && inputs_[position]; }
    Expr input(int position);
    std::optional<Expr> optionalInput(int position);
    Exprs inputsFrom(int first);
    /// For the few ops that also take sequences and optionals.
    Datum datumInput(int position);
    /// Refuses the node unless the input is a constant.
    const Constant& constantInput(int position);
    /// The input's elements as sizes. Each that depends on data gets a symbol within `bounds`.
    Dims sizesInput(int position, Interval bounds = {0, limits::kDim});
    /// A list that was an attribute at first, and became a constant input in opset `since`.
    std::optional<Ints> listOperand(std::string_view name, int position, std::int64_t since);

    // Attributes. Without a fallback, an attribute is required.
    bool has(std::string_view name) const { return find(name) != nullptr; }
    std::int64_t integer(std::string_view name, std::optional<std::int64_t> fallback = {});
    bool flag(std::string_view name, bool fallback = false) {
        return integer(name, fallback ? 1 : 0) != 0;
    }
    int axis(std::string_view name, int rank, std::optional<std::int64_t> fallback = {}) {
        return normalizeAxis(integer(name, fallback), rank);
    }
    double real(std::string_view name, std::optional<double> fallback = {});
    std::string text(std::string_view name, std::optional<std::string> fallback = {});
    Ints integers(std::string_view name, std::optional<Ints> fallback = {});
    std::vector<double> reals(std::string_view name,
                              std::optional<std::vector<double>> fallback = {});
    std::vector<std::string> texts(std::string_view name,
                                   std::optional<std::vector<std::string>> fallback = {});
    /// A dense or sparse tensor.
    Constant tensor(std::string_view name);
    /// Imports a graph attribute into whatever the builder is building, and gives its outputs.
    Exprs subgraph(std::string_view name, const Exprs& arguments);
    /// Likewise, for a graph that may take and give sequences and optionals.
    Data subgraphOfData(std::string_view name, const Data& arguments);
    /// The rank that a graph attribute declares for an input; 0 if it declares none.
    int subgraphInputRank(std::string_view name, int position);

    /// The value that a text attribute names; the first option is the default.
    template <class T>
    T choice(std::string_view name, std::initializer_list<std::pair<std::string_view, T>> options) {
        const std::string given = text(name, std::string(options.begin()->first));
        for (const auto& [word, value] : options) {
            if (word == given) {
                return value;
            }
        }
        fail(Reason::UnsupportedAttribute, "{} '{}' is not supported", name, given);
    }

    /// Whether the user wants loops of static length as straight code.
    bool unrolls() const;
    void warn(Reason reason, std::string message) const;

    /// For an attribute that cannot change the result of inference.
    void ignore(std::string_view name);
    /// Refuses the node if it has an attribute or input that has not been read.
    void requireAllRead() const;

private:
    struct Attribute {
        std::string_view name;
        const onnx::AttributeProto* proto;
        bool read = false;
    };

    const Attribute* find(std::string_view name) const;
    /// Marks it as read, and checks its type. Null if it is absent and `optional`.
    const onnx::AttributeProto* take(std::string_view name, int type, bool optional);

    const onnx::NodeProto& proto_;
    Inputs inputs_;
    std::vector<bool> inputsRead_;
    std::vector<Attribute> attributes_;
    std::int64_t opset_;
    const NameScope& scope_;
    GraphImporter& importer_;
};

} // namespace circlet::frontend
