#include "frontend/interface/graph_cut.h"

#include "frontend/graph/node_order.h"
#include "frontend/interface/input_types.h"
#include "frontend/interface/onnx_types.h"
#include "frontend/ops/ml/ml.h"
#include "ir/support/error.h"
#include "ir/support/spelling.h"
#include "ir/symbolic/polynomial.h"
#include "ir/symbolic/symbol.h"

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <ranges>
#include <set>

namespace circlet::frontend {
namespace {

std::set<std::string> tensorNames(const onnx::GraphProto& graph) {
    std::set<std::string> names;
    for (const auto& input : graph.input()) {
        names.insert(input.name());
    }
    for (const auto& tensor : graph.initializer()) {
        names.insert(tensor.name());
    }
    for (const auto& node : graph.node()) {
        names.insert(node.output().begin(), node.output().end());
    }
    names.erase("");
    return names;
}

/// What the model says of a tensor, which may be no more than its name.
onnx::ValueInfoProto declarationOf(const onnx::GraphProto& graph, const std::string& name) {
    for (const auto* list : {&graph.input(), &graph.output(), &graph.value_info()}) {
        const auto found = std::ranges::find(*list, name, &onnx::ValueInfoProto::name);
        if (found != list->end()) {
            return *found;
        }
    }
    onnx::ValueInfoProto bare;
    bare.set_name(name);
    return bare;
}

template <class Items, class Condition>
void eraseIf(Items& items, Condition condition) {
    items.erase(std::remove_if(items.begin(), items.end(), condition), items.end());
}

/// An input's dim must be a bare symbol, so each other dynamic size gets one of its own.
void declare(onnx::ValueInfoProto& input, const Type& type, std::map<Digest, std::string>& names) {
    input.clear_type();
    toTypeProto(type, *input.mutable_type());
    auto& shape = *input.mutable_type()->mutable_tensor_type()->mutable_shape();
    for (int axis = 0; axis < type.rank(); ++axis) {
        if (const Dim& size = type.shape[axis]; !size.isStatic()) {
            const Dim declared = asDeclared(size);
            const Atom* atom = asAtom(declared);
            const std::string name = atom && !atom->declaredName.empty()
                                         ? atom->declaredName
                                         : blankDimName(input.name(), axis);
            shape.mutable_dim(axis)->set_dim_param(
                names.try_emplace(declared.digest(), name).first->second);
        }
    }
}

/// A node stays if its other outputs are needed, so it keeps this one under a name that is free.
void detachFromProducers(onnx::GraphProto& graph, const std::set<std::string>& names) {
    std::set<std::string> taken = tensorNames(graph);
    for (auto& node : *graph.mutable_node()) {
        for (std::string& output : *node.mutable_output()) {
            if (names.contains(output)) {
                while (!taken.insert(output).second) {
                    output += '\'';
                }
            }
        }
    }
    eraseIf(*graph.mutable_initializer(),
            [&](const onnx::TensorProto& tensor) { return names.contains(tensor.name()); });
}

} // namespace

std::vector<std::string> tensorsListed(const onnx::GraphProto& graph,
                                       const std::vector<std::string>& lists,
                                       std::string_view flag) {
    const std::set<std::string> known = tensorNames(graph);
    std::vector<std::string> names;
    for (const std::string& list : lists) {
        std::vector<std::string> parts{list};
        if (!known.contains(list)) {
            boost::split(parts, list, boost::is_any_of(","));
        }
        for (const std::string& part : parts) {
            const std::string name = known.contains(part) ? part : boost::trim_copy(part);
            if (!known.contains(name)) {
                fail(Reason::BadUsage, "{}: the main graph has no tensor '{}'{}", flag, name,
                     suggestion(name, {known.begin(), known.end()}));
            }
            if (std::ranges::find(names, name) == names.end()) {
                names.push_back(name);
            }
        }
    }
    return names;
}

void setOutputs(onnx::GraphProto& graph, const std::vector<std::string>& names) {
    graph.mutable_value_info()->MergeFrom(graph.output());
    graph.clear_output();
    for (const std::string& name : names) {
        onnx::ValueInfoProto output = declarationOf(graph, name);
        *graph.add_output() = std::move(output);
    }
}

void setInputs(onnx::GraphProto& graph, const std::vector<std::string>& names,
               const std::map<std::string, Type>& types) {
    const std::set<std::string> named(names.begin(), names.end());
    google::protobuf::RepeatedPtrField<onnx::ValueInfoProto> inputs;
    std::map<Digest, std::string> symbolNames;
    for (const std::string& name : names) {
        onnx::ValueInfoProto& input = *inputs.Add() = declarationOf(graph, name);
        if (const auto known = types.find(name); known != types.end()) {
            declare(input, known->second, symbolNames);
        } else if (!input.has_type()) {
            input.mutable_type()->mutable_tensor_type()->set_elem_type(onnx::TensorProto::FLOAT);
        }
    }
    for (const auto& input : graph.input()) {
        if (!named.contains(input.name())) {
            *inputs.Add() = input;
        }
    }
    detachFromProducers(graph, named);
    *graph.mutable_input() = std::move(inputs);
}

std::vector<std::string> dropUnused(onnx::GraphProto& graph, const std::vector<std::string>& kept) {
    std::set<std::string, std::less<>> needed;
    for (const auto& output : graph.output()) {
        needed.insert(output.name());
    }
    const auto isNeeded = [&](const std::string& name) {
        return !name.empty() && needed.contains(name);
    };
    const auto isLive = [&](const onnx::NodeProto& node) {
        return std::ranges::any_of(node.output(), isNeeded);
    };
    const auto order =
        inDependencyOrder({graph.node().data(), static_cast<std::size_t>(graph.node_size())});
    for (const onnx::NodeProto* node : std::views::reverse(order)) {
        if (isLive(*node)) {
            const std::vector<std::string_view> read = namesRead(*node);
            needed.insert(read.begin(), read.end());
        }
    }
    eraseIf(*graph.mutable_node(), std::not_fn(isLive));
    // A classifier's scores convert without its labels, which may be strings.
    for (onnx::NodeProto& node : *graph.mutable_node()) {
        if (node.domain() == kMlDomain) {
            std::ranges::replace_if(*node.mutable_output(), std::not_fn(isNeeded), "");
        }
    }

    std::vector<std::string> unused;
    std::ranges::remove_copy_if(kept, std::back_inserter(unused), isNeeded);
    needed.insert(kept.begin(), kept.end());
    eraseIf(*graph.mutable_input(),
            [&](const onnx::ValueInfoProto& input) { return !isNeeded(input.name()); });
    return unused;
}

} // namespace circlet::frontend
