#include "backend/subgraph_writer.h"

#include "backend/options.h"
#include "checkers/flattened_results.h"
#include "checkers/select.h"
#include "ir/ops/control.h"
#include "ir/ops/packed_weight.h"
#include "ir/ops/structure.h"
#include "ir/support/error.h"

#include <flatbuffers/flexbuffers.h>

#include <algorithm>
#include <cctype>

namespace circlet::backend {
namespace {

using checkers::Kernel;
using checkers::Sizes;
using Indices = std::vector<std::int32_t>;

constexpr std::int32_t kOmittedInput = -1;
constexpr std::uint32_t kNoBuffer = 0;

std::string roleOf(checkers::Builtin builtin) {
    std::string role(nameOf(builtin));
    std::ranges::transform(role, role.begin(),
                           [](unsigned char letter) { return std::tolower(letter); });
    return role;
}

/// Null unless the op stands for data in the file.
const Constant* storedData(const Op& op) {
    if (const auto* encoded = op.as<PackedWeightOp>()) {
        return &encoded->bytes;
    }
    const auto* constant = op.as<ConstOp>();
    return constant ? &constant->value : nullptr;
}

circle::TensorType packedTypeOf(WeightFormat format) {
    switch (format) {
    case WeightFormat::Int8:
        return circle::TensorType::INT8;
    case WeightFormat::Int4:
        return circle::TensorType::INT4;
    case WeightFormat::BlocksQ8:
        return circle::TensorType::GGML_Q8_0;
    case WeightFormat::BlocksQ4:
        return circle::TensorType::GGML_Q4_0;
    default:
        return circle::TensorType::FLOAT16;
    }
}

class SubgraphWriter {
public:
    /// `owner` is the node whose region this is; null for an entry point.
    SubgraphWriter(const Graph& graph, const Node* owner, ModelWriter& model)
        : graph_(graph), owner_(owner), model_(model), out_(model.out()) {
        for (const Output& output : graph.outputs) {
            outputNames_.emplace(output.value, output.name);
        }
    }

    /// The last `passedThrough` inputs are outputs as well.
    flatbuffers::Offset<circle::SubGraph> write(const std::string& name,
                                                std::size_t passedThrough) {
        Indices inputs;
        const NodeId inputCount = graph_.inputCount();
        // A region's input may be its output as well.
        const bool markDynamic = !owner_ || marksDynamicOutputs();
        for (NodeId id = 0; id < inputCount; ++id) {
            const auto& input = *graph_.producer<InputOp>({id});
            inputs.push_back(
                addTensor(owner_ ? model_.names().claim(*owner_, "argument") : input.name,
                          input.type, kNoBuffer, markDynamic));
            indices_[{id}] = inputs.back();
        }
        for (NodeId id = inputCount; id < graph_.size(); ++id) {
            if (!storedData(graph_.node(id).op)) {
                addOperator(id);
            }
        }
        Indices outputs;
        for (const Output& output : graph_.outputs) {
            outputs.push_back(tensorFor(output.value, graph_.node(output.value.node), "result"));
        }
        outputs.insert(outputs.end(), inputs.end() - static_cast<std::ptrdiff_t>(passedThrough),
                       inputs.end());
        if (!owner_ && model_.target().has(checkers::Defect::FlattenedDenseResults) &&
            !checkers::toleratesFlattenedDense(graph_)) {
            shutOutOlderRelease();
        }
        return circle::CreateSubGraphDirect(out_, &tensors_, &inputs, &outputs, &operators_,
                                            name.c_str());
    }

    /// The signature of an entry point that has been written.
    Signature signature() const {
        Signature signature;
        for (NodeId id = 0; id < graph_.inputCount(); ++id) {
            signature.inputs.emplace_back(graph_.producer<InputOp>({id})->name, indices_.at({id}));
        }
        for (const Output& output : graph_.outputs) {
            signature.outputs.emplace_back(output.name, indices_.at(output.value));
        }
        return signature;
    }

private:
    bool marksDynamicOutputs() const {
        return !model_.target().has(checkers::Defect::DynamicOutputSignatures);
    }

    /// Adds an unused float tensor with a scale and no zero point. The older release refuses to
    /// load that, while later ones do not read the quantisation of floats.
    void shutOutOlderRelease() {
        const Indices shape{1};
        const std::vector<float> scale{1};
        tensors_.push_back(circle::CreateTensorDirect(
            out_, &shape, circle::TensorType::FLOAT32, kNoBuffer, "circlet::needs_keep_num_dims",
            circle::CreateQuantizationDirect(out_, &scale)));
    }

    void addOperator(NodeId id) {
        const Node& node = graph_.node(id);
        const auto kernel = checkers::select(node, graph_, model_.target()).kernel;
        if (!kernel || kernel->dynamicSizes().size() != node.sizes.size()) {
            fail(Reason::InternalError,
                 "a {} node reached the writer without a kernel or its sizes",
                 node.op.traits().name);
        }
        const std::string role = roleOf(kernel->builtin);
        const Indices inputs = operandsOf(node, *kernel, role);

        Indices outputs;
        for (std::uint32_t index = 0; index < node.types.size(); ++index) {
            outputs.push_back(defineValue({id, index}, node, role, kNoBuffer));
        }
        // The format's loops carry everything, so captures come out again.
        const auto* loop = node.op.as<WhileOp>();
        for (const Value capture : loop ? loop->captures : Values{}) {
            outputs.push_back(addTensor(model_.names().claim(node, "capture"), graph_.type(capture),
                                        kNoBuffer, true));
        }

        const std::vector<int> subgraphs = addRegions(node, role);
        const OptionsTable options = writeOptions(out_, {node, graph_, *kernel}, subgraphs);
        const bool isCustom = codeOf(kernel->builtin) == checkers::kCustomCode;
        const auto* users = node.op.as<CustomOp>();
        const std::vector<std::uint8_t> customOptions =
            isCustom ? customOptionsOf(users) : std::vector<std::uint8_t>{};
        const std::uint32_t code =
            model_.codeFor({node, graph_, *kernel}, users ? users->name : nameOf(kernel->builtin));
        operators_.push_back(circle::CreateOperatorDirect(out_, code, &inputs, &outputs,
                                                          options.tag, options.table,
                                                          isCustom ? &customOptions : nullptr));
    }

    /// A runtime's own custom operators get an empty map.
    static std::vector<std::uint8_t> customOptionsOf(const CustomOp* op) {
        if (op) {
            const Ints bytes = op->options.integers();
            return {bytes.begin(), bytes.end()};
        }
        flexbuffers::Builder builder;
        builder.Map([] {});
        builder.Finish();
        return builder.GetBuffer();
    }

    std::vector<int> addRegions(const Node& node, const std::string& role) {
        const auto* loop = node.op.as<WhileOp>();
        std::vector<int> subgraphs;
        node.op.readFields([&](std::string_view field, FieldRef reference) {
            if (Region* const* region = std::get_if<Region*>(&reference)) {
                const std::size_t passedThrough =
                    loop && *region == &loop->body ? loop->captures.size() : 0;
                const std::string name =
                    model_.names().claim(node, role + "." + std::string(field));
                subgraphs.push_back(model_.addSubgraph([&] {
                    return SubgraphWriter(***region, &node, model_).write(name, passedThrough);
                }));
            }
        });
        return subgraphs;
    }

    Indices operandsOf(const Node& node, const Kernel& kernel, const std::string& role) {
        Indices indices;
        auto computed = node.sizes.begin();
        const auto fromValue = [&](Value value) {
            return value ? tensorFor(value, node, roleOfOperand(node, value, role)) : kOmittedInput;
        };
        const auto fromSizes = [&](const Sizes& sizes) {
            const std::string sizesRole = role + "." + std::string(sizes.role);
            return isStatic(sizes.values) ? tensorFor(sizes, node, sizesRole)
                                          : tensorFor(*computed++, node, sizesRole);
        };
        const bool omitsShape = kernel.builtin == checkers::Builtin::Reshape &&
                                std::holds_alternative<Sizes>(kernel.operands.back()) &&
                                node.types.front().rank() == 0 &&
                                model_.target().format.omitsEmptyShapes;
        const std::size_t count = kernel.operands.size() - (omitsShape ? 1 : 0);
        for (const auto& operand : std::span(kernel.operands).first(count)) {
            indices.push_back(std::visit(Overloaded{fromValue, fromSizes}, operand));
        }
        return indices;
    }

    /// A constant gets its tensor, and so its name, from the first node that uses it.
    std::int32_t tensorFor(Value value, const Node& user, std::string_view role) {
        if (const auto known = indices_.find(value); known != indices_.end()) {
            return known->second;
        }
        const Constant& data = *storedData(graph_.node(value.node).op);
        const bool hasBuffer =
            data.byteSize() > 0 || !model_.target().has(checkers::Defect::EmptyOutputs);
        return defineValue(value, user, role, hasBuffer ? model_.bufferFor(data) : kNoBuffer);
    }

    /// Even a scalar's shape, which is empty, needs a buffer, or it is not taken for a constant.
    std::int32_t tensorFor(const Sizes& sizes, const Node& user, std::string_view role) {
        const auto [entry, isNew] =
            sizeTensors_.try_emplace({sizes.tensorShape(), toInts(sizes.values)});
        if (isNew) {
            const auto& [shape, values] = entry->first;
            const std::uint32_t buffer =
                model_.bufferFor(Constant::fromIntegers(DType::I32, shape, values));
            entry->second = addTensor(model_.names().claim(user, role), {DType::I32, toDims(shape)},
                                      buffer, true);
        }
        return entry->second;
    }

    std::int32_t defineValue(Value value, const Node& namesake, std::string_view role,
                             std::uint32_t buffer) {
        const auto output = outputNames_.find(value);
        const bool isOutput = output != outputNames_.end();
        const std::string name =
            isOutput && !owner_ ? output->second : model_.names().claim(namesake, role);
        const bool markDynamic = !isOutput || marksDynamicOutputs();
        return indices_[value] = addTensor(name, graph_.type(value), buffer, markDynamic,
                                           graph_.producer<PackedWeightOp>(value));
    }

    flatbuffers::Offset<circle::Quantization> scalesOf(const PackedWeightOp& packed,
                                                       const std::string& name) {
        if (packed.format != WeightFormat::Int4) {
            return packed.format == WeightFormat::Int8 ? model_.rowScalesFor(packed.scales) : 0;
        }
        // TFLite's union lacks Circle's second member, so its tag for blocks is that one's.
        constexpr circle::Details kBlocksTag = circle::Details::MxDetails;
        constexpr std::int32_t kNoZeroPoints = -1;
        const Constant& scales = packed.scales;
        const std::int32_t tensor =
            addTensor(name + ".scales", {scales.dtype(), toDims(scales.shape())},
                      model_.bufferFor(scales), false);
        const auto blockLength =
            static_cast<std::int32_t>(packed.shape.back() / scales.shape().back());
        const auto blocks =
            circle::CreateBlockwiseDetails(out_, tensor, kNoZeroPoints, blockLength);
        return circle::CreateQuantization(out_, 0, 0, kBlocksTag, blocks.Union());
    }

    /// A dynamic dim is 1 in the shape and, if it is marked, -1 in the signature.
    std::int32_t addTensor(const std::string& name, const Type& type, std::uint32_t buffer,
                           bool markDynamic, const PackedWeightOp* packed = nullptr) {
        Indices shape;
        Indices signature;
        for (const Dim& size : type.shape) {
            signature.push_back(size.isStatic() ? static_cast<std::int32_t>(size.value()) : -1);
            shape.push_back(std::abs(signature.back()));
        }
        const Quantization& quantization = type.quantization;
        auto parameters = packed ? scalesOf(*packed, name) : 0;
        if (quantization) {
            parameters = circle::CreateQuantizationDirect(
                out_, &quantization.scales, &quantization.zeroPoints, circle::Details::NONE, 0,
                quantization.axis);
        }
        const bool hasSignature = markDynamic && !type.isStatic();
        tensors_.push_back(circle::CreateTensorDirect(
            out_, &shape, packed ? packedTypeOf(packed->format) : tensorTypeOf(type.dtype), buffer,
            name.c_str(), parameters, hasSignature ? &signature : nullptr));
        return static_cast<std::int32_t>(tensors_.size() - 1);
    }

    const Graph& graph_;
    const Node* owner_;
    ModelWriter& model_;
    flatbuffers::FlatBufferBuilder& out_;
    std::map<Value, std::string> outputNames_;
    std::map<Value, std::int32_t> indices_;
    std::map<std::pair<Ints, Ints>, std::int32_t> sizeTensors_;
    std::vector<flatbuffers::Offset<circle::Tensor>> tensors_;
    std::vector<flatbuffers::Offset<circle::Operator>> operators_;
};

} // namespace

void writeEntryPoint(const EntryPoint& entry, ModelWriter& model) {
    SubgraphWriter writer(entry.graph, nullptr, model);
    const std::string name = entry.name == EntryPoint::kDefaultName ? "main" : entry.name;
    const int subgraph = model.addSubgraph([&] { return writer.write(name, 0); });
    model.addSignature(entry.name, subgraph, writer.signature());
}

} // namespace circlet::backend
