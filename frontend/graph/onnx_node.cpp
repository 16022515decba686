#include "frontend/graph/onnx_node.h"

#include "frontend/control/sequence.h"
#include "frontend/graph/graph_importer.h"
#include "frontend/graph/sizes.h"
#include "frontend/interface/input_types.h"

#include <onnx/onnx_pb.h>

#include <algorithm>

namespace circlet::frontend {

using Proto = onnx::AttributeProto;

OnnxNode::OnnxNode(const onnx::NodeProto& proto, Inputs inputs, std::int64_t opset,
                   const NameScope& scope, GraphImporter& importer)
    : proto_(proto), inputs_(std::move(inputs)), inputsRead_(inputs_.size()), opset_(opset),
      scope_(scope), importer_(importer) {
    for (const Proto& attribute : proto.attribute()) {
        if (const Proto* value = scope.resolve(attribute)) {
            attributes_.push_back({attribute.name(), value});
        }
    }
    ignore("consumed_inputs"); // A hint for memory planning, in opsets before 6.
}

const onnx::NodeProto& OnnxNode::proto() const {
    return proto_;
}

Builder& OnnxNode::builder() const {
    return importer_;
}

bool OnnxNode::unrolls() const {
    return importer_.options().unroll;
}

void OnnxNode::warn(Reason reason, std::string message) const {
    importer_.diagnostics().add(reason, std::move(message), importer_.origin());
}

int OnnxNode::outputCount() const {
    return proto_.output_size();
}

bool OnnxNode::wantsOutput(int position) const {
    return position < outputCount() && !proto_.output(position).empty();
}

std::optional<Expr> OnnxNode::optionalInput(int position) {
    return hasInput(position) ? std::optional(input(position)) : std::nullopt;
}

Expr OnnxNode::input(int position) {
    return datumInput(position).tensor();
}

Datum OnnxNode::datumInput(int position) {
    const auto value = hasInput(position) ? inputs_[position] : std::nullopt;
    if (!value) {
        fail(Reason::InvalidNode, "input {} is missing", position);
    }
    inputsRead_[position] = true;
    return *value;
}

Exprs OnnxNode::inputsFrom(int first) {
    Exprs values;
    for (int position = first; position < inputCount(); ++position) {
        values.push_back(input(position));
    }
    return values;
}

const Constant& OnnxNode::constantInput(int position) {
    const Constant* value = input(position).constant();
    if (!value) {
        fail(Reason::NeedsConstant, "input {} ('{}') must be a constant", position,
             proto_.input(position));
    }
    return *value;
}

Dims OnnxNode::sizesInput(int position, Interval bounds) {
    return sizesOf(input(position), bounds);
}

std::optional<Ints> OnnxNode::listOperand(std::string_view name, int position, std::int64_t since) {
    if (opset_ < since) {
        return has(name) ? std::optional(integers(name)) : std::nullopt;
    }
    return hasInput(position) ? std::optional(constantInput(position).integers()) : std::nullopt;
}

const OnnxNode::Attribute* OnnxNode::find(std::string_view name) const {
    const auto found = std::ranges::find(attributes_, name, &Attribute::name);
    return found != attributes_.end() ? &*found : nullptr;
}

void OnnxNode::ignore(std::string_view name) {
    for (Attribute& attribute : attributes_) {
        attribute.read = attribute.read || attribute.name == name;
    }
}

const Proto* OnnxNode::take(std::string_view name, int type, bool optional) {
    const Attribute* attribute = find(name);
    require(attribute || optional, "the attribute '{}' is missing", name);
    if (!attribute) {
        return nullptr;
    }
    const int actual = attribute->proto->type();
    require(actual == type || actual == Proto::UNDEFINED, "the attribute '{}' must be of type {}",
            name, Proto::AttributeType_Name(type));
    ignore(name);
    return attribute->proto;
}

std::int64_t OnnxNode::integer(std::string_view name, std::optional<std::int64_t> fallback) {
    const Proto* value = take(name, Proto::INT, fallback.has_value());
    return value ? value->i() : *fallback;
}

double OnnxNode::real(std::string_view name, std::optional<double> fallback) {
    const Proto* value = take(name, Proto::FLOAT, fallback.has_value());
    return value ? value->f() : *fallback;
}

std::string OnnxNode::text(std::string_view name, std::optional<std::string> fallback) {
    const Proto* value = take(name, Proto::STRING, fallback.has_value());
    return value ? value->s() : *std::move(fallback);
}

Ints OnnxNode::integers(std::string_view name, std::optional<Ints> fallback) {
    const Proto* value = take(name, Proto::INTS, fallback.has_value());
    return value ? Ints(value->ints().begin(), value->ints().end()) : *std::move(fallback);
}

std::vector<double> OnnxNode::reals(std::string_view name,
                                    std::optional<std::vector<double>> fallback) {
    const Proto* value = take(name, Proto::FLOATS, fallback.has_value());
    return value ? std::vector<double>(value->floats().begin(), value->floats().end())
                 : *std::move(fallback);
}

std::vector<std::string> OnnxNode::texts(std::string_view name,
                                         std::optional<std::vector<std::string>> fallback) {
    const Proto* value = take(name, Proto::STRINGS, fallback.has_value());
    return value ? std::vector<std::string>(value->strings().begin(), value->strings().end())
                 : *std::move(fallback);
}

Constant OnnxNode::tensor(std::string_view name) {
    if (const Attribute* attribute = find(name);
        attribute && attribute->proto->has_sparse_tensor()) {
        return importer_.file().constant(take(name, Proto::SPARSE_TENSOR, false)->sparse_tensor());
    }
    return importer_.file().constant(take(name, Proto::TENSOR, false)->t());
}

Exprs OnnxNode::subgraph(std::string_view name, const Exprs& arguments) {
    return tensorsOf(subgraphOfData(name, {arguments.begin(), arguments.end()}));
}

Data OnnxNode::subgraphOfData(std::string_view name, const Data& arguments) {
    return importer_.importSubgraph(take(name, Proto::GRAPH, false)->g(), arguments, scope_);
}

int OnnxNode::subgraphInputRank(std::string_view name, int position) {
    const auto inputs = fedInputs(take(name, Proto::GRAPH, false)->g());
    return position < std::ssize(inputs) ? inputs[position]->type().tensor_type().shape().dim_size()
                                         : 0;
}

void OnnxNode::requireAllRead() const {
    for (const Attribute& attribute : attributes_) {
        if (!attribute.read) {
            fail(Reason::UnsupportedAttribute, "the attribute '{}' is not supported",
                 attribute.name);
        }
    }
    for (int position = 0; position < inputCount(); ++position) {
        if (inputs_[position] && !inputsRead_[position]) {
            fail(Reason::UnsupportedInput, "input {} ('{}') is not supported", position,
                 proto_.input(position));
        }
    }
}

} // namespace circlet::frontend
