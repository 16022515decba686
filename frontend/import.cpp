#include "frontend/import.h"

#include "frontend/graph/graph_importer.h"
#include "frontend/interface/fixed_inputs.h"
#include "frontend/interface/graph_cut.h"
#include "frontend/interface/input_types.h"
#include "ir/ops/structure.h"
#include "ir/support/error.h"

#include <onnx/onnx_pb.h>

namespace circlet::frontend {
namespace {

void countOps(const onnx::GraphProto& graph, std::map<std::string, std::int64_t>& counts) {
    for (const onnx::NodeProto& node : graph.node()) {
        ++counts[node.op_type()];
        for (const onnx::AttributeProto& attribute : node.attribute()) {
            countOps(attribute.g(), counts);
        }
    }
}

/// Stands for an input that was refused, so that the nodes can still be checked.
Expr guessedInput(Builder& b) {
    b.setOrigin(std::make_shared<const Origin>(Origin{.guessed = true}));
    const Expr guess = b.add(PlaceholderOp{.results = {Type{}}});
    b.setOrigin(nullptr);
    return guess;
}

Exprs importInputs(const std::vector<std::optional<InputOp>>& declared,
                   const ImportOptions& options, Builder& b) {
    Types fed;
    for (const auto& input : declared) {
        if (input && !options.values.contains(input->name)) {
            fed.push_back(input->type);
        }
    }
    Exprs inputs;
    for (const auto& input : declared) {
        if (input && options.values.contains(input->name)) {
            inputs.push_back(fixedInput(*input, options.values.at(input->name), fed, b));
        } else {
            inputs.push_back(input ? b.add(*input) : guessedInput(b));
        }
    }
    return inputs;
}

ImportedModel importGraph(ModelFile& file, const onnx::GraphProto& source,
                          const ImportOptions& options, Diagnostics& diagnostics) {
    if (source.output().empty()) {
        fail(Reason::MalformedModel, "the model has no outputs");
    }
    Editor editor;
    GraphImporter importer(file, options, editor, diagnostics);
    const Exprs inputs = importInputs(inputsOf(source, options, diagnostics), options, importer);
    const Exprs outputs = importer.importMain(source, inputs);
    for (int position = 0; position < source.output_size(); ++position) {
        editor.addOutput(source.output(position).name(), outputs[position]);
    }

    ImportedModel imported{.graph = std::move(editor).finish()};
    imported.premises = importer.premises();
    imported.nodes = importer.takeSourceNodes();
    countOps(source, imported.opCounts);
    return imported;
}

/// Imports the part that --inputs cuts off, for the types that it gives.
std::map<std::string, Type> typesAtCut(ModelFile& file, const ImportOptions& options) {
    onnx::GraphProto front = file.model().graph();
    setOutputs(front, options.inputs);
    dropUnused(front, {});
    Diagnostics ofThePartCutOff;
    const Graph graph = importGraph(file, front, options, ofThePartCutOff).graph;

    std::map<std::string, Type> types;
    for (const Output& output : graph.outputs) {
        const Node& source = graph.node(output.value.node);
        const auto* input = source.op.as<InputOp>();
        if (input ? input->name != output.name : !source.origin || !source.origin->guessed) {
            types[output.name] = graph.type(output.value);
        }
    }
    return types;
}

ImportedModel importCut(ModelFile& file, ImportOptions options, Diagnostics& diagnostics) {
    onnx::GraphProto graph = file.model().graph();
    options.inputs = tensorsListed(graph, options.inputs, "--inputs");
    options.outputs = tensorsListed(graph, options.outputs, "--outputs");
    if (!options.outputs.empty()) {
        setOutputs(graph, options.outputs);
    }
    if (!options.inputs.empty()) {
        setInputs(graph, options.inputs, typesAtCut(file, options));
    }
    requireSizesApply(graph, options);

    const auto original = fedInputs(file.model().graph());
    for (const std::string& name : dropUnused(graph, options.inputs)) {
        if (std::ranges::find(original, name, &onnx::ValueInfoProto::name) == original.end()) {
            fail(Reason::BadUsage, "--inputs: no output depends on '{}'", name);
        }
    }
    return importGraph(file, graph, options, diagnostics);
}

} // namespace

ImportedModel importModel(const std::filesystem::path& path, const ImportOptions& options,
                          Diagnostics& diagnostics) {
    ModelFile file(path);
    ImportedModel imported;
    if (options.inputs.empty() && options.outputs.empty()) {
        requireSizesApply(file.model().graph(), options);
        imported = importGraph(file, file.model().graph(), options, diagnostics);
    } else {
        imported = importCut(file, options, diagnostics);
    }
    if (!options.values.empty()) {
        imported.graph = withoutUnusedInputs(std::move(imported.graph));
    }
    file.requireCurrent();
    imported.files = concatenated(file.paths(), options.functions);
    return imported;
}

InputNames inputNamesOf(const std::filesystem::path& path, const ImportOptions& options) {
    ModelFile file(path);
    return namesIn(file.model().graph(), options);
}

} // namespace circlet::frontend
