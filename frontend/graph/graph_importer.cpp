#include "frontend/graph/graph_importer.h"

#include "frontend/catalog/importers.h"
#include "frontend/control/sequence.h"
#include "frontend/graph/custom_operator.h"
#include "frontend/graph/guesses.h"
#include "frontend/graph/module_paths.h"
#include "frontend/graph/node_order.h"
#include "frontend/graph/standard_functions.h"
#include "frontend/interface/input_types.h"
#include "ir/algorithms/sort.h"
#include "ir/analysis/value_range.h"

#include <boost/scope/scope_exit.hpp>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

namespace circlet::frontend {
namespace {

template <class Opsets>
void addOpsets(const Opsets& imports, NameScope& scope) {
    for (const auto& opset : imports) {
        scope.opsets[canonicalDomain(opset.domain())] = opset.version();
    }
}

std::int64_t opsetOf(const onnx::NodeProto& node, const NameScope& scope) {
    const std::string_view domain = canonicalDomain(node.domain());
    const auto found = scope.opsets.find(domain);
    if (found == scope.opsets.end()) {
        // onnxruntime's tools add its operators without their domain, which it then assumes.
        if (const auto newest = newestOpset(domain); newest && !domain.empty()) {
            return *newest;
        }
        fail(Reason::MalformedModel, "the model imports no opset of the domain '{}'",
             domain.empty() ? "ai.onnx" : domain);
    }
    if (const auto newest = newestOpset(domain); newest && found->second > *newest) {
        throw Abandon{
            Error(Reason::UnsupportedOpset,
                  fmt::format("the model uses opset {} of '{}'; the newest supported is {}",
                              found->second, domain.empty() ? "ai.onnx" : domain, *newest))};
    }
    return found->second;
}

/// A copy of the node with the attributes that it refers to.
onnx::NodeProto withOwnAttributes(const onnx::NodeProto& node, const NameScope& scope) {
    onnx::NodeProto copy = node;
    copy.clear_attribute();
    for (const auto& attribute : node.attribute()) {
        if (const auto* value = scope.resolve(attribute)) {
            *copy.add_attribute() = *value;
            copy.mutable_attribute()->rbegin()->set_name(attribute.name());
        }
    }
    return copy;
}

/// The problems that hold whatever types a node's inputs turn out to have.
bool isIndependentOfTypes(Reason reason) {
    return reason == Reason::UnknownOperator || reason == Reason::UnsupportedOpset ||
           reason == Reason::UnsupportedAttribute || reason == Reason::UnsupportedInput ||
           reason == Reason::UnsupportedOutput || reason == Reason::MalformedModel ||
           reason == Reason::BadExternalData || reason == Reason::NeedsConstant ||
           reason == Reason::UndeclaredResult || reason == Reason::BadFunctions;
}

} // namespace

GraphImporter::GraphImporter(ModelFile& file, const ImportOptions& options, NodeSink& sink,
                             Diagnostics& diagnostics)
    : Builder(sink), main_(sink), file_(file), options_(options), diagnostics_(diagnostics),
      functions_(file.model(), options.functions) {}

Expr GraphImporter::truePositionsOf(const Expr& mask) {
    if (&graph() != &main_) {
        return truePositions(mask);
    }
    const auto known = truePositions_.find(mask);
    return known != truePositions_.end()
               ? known->second
               : truePositions_.emplace(mask, truePositions(mask)).first->second;
}

bool GraphImporter::caseOf(const Condition& condition, const Error& refusal) {
    if (const auto holds = assumptions_.of(condition)) {
        return *holds;
    }
    if (origin()->guessed) {
        throw Error(refusal);
    }
    throw OpenCondition{condition, refusal};
}

void GraphImporter::relyOn(const Condition& condition, bool holds) {
    assumptions_.fixed.emplace_back(condition, holds);
    if (const Dim* test = std::get_if<Dim>(&condition); test && &graph() == &main_) {
        premises_.push_back(holds ? *test : 1 - *test);
    }
}

Dim GraphImporter::freshSymbol(Interval bounds) {
    const int number = symbolCount();
    std::string name = fmt::format("_n{}", number);
    while (inputSymbols_.contains(name)) {
        name += '_';
    }
    symbolNumbers_[name] = number;
    return Dim::symbol(name, bounds);
}

bool GraphImporter::usesSymbolsFrom(int count, const Dim& size) const {
    return std::ranges::any_of(symbolsIn(size), [&](const auto& symbol) {
        const auto found = symbolNumbers_.find(symbol.first);
        return found != symbolNumbers_.end() && found->second >= count;
    });
}

Exprs GraphImporter::importMain(const onnx::GraphProto& main, const Exprs& inputs) {
    for (const Expr& input : inputs) {
        for (const Dim& size : concatenated(input.shape(), asDeclared(input.shape()))) {
            size.collectSymbols(inputSymbols_);
        }
    }
    NameScope scope;
    addOpsets(file_.model().opset_import(), scope);
    try {
        budget_.foresee(functions_.expandedSize(nodesOf(main)));
        Exprs outputs;
        for (const Datum& output :
             importGraph(main, {inputs.begin(), inputs.end()}, std::move(scope))) {
            if (!output.isTensor()) {
                fail(Reason::UnsupportedType, "the output '{}' is not a tensor{}",
                     main.output(static_cast<int>(outputs.size())).name(),
                     output.isSequence() ? ", but a sequence; stack or join its elements" : "");
            }
            outputs.push_back(output.tensor());
        }
        return outputs;
    } catch (const Abandon& abandon) {
        throw Error(abandon.error);
    }
}

Data GraphImporter::importSubgraph(const onnx::GraphProto& graph, const Data& arguments,
                                   const NameScope& parent) {
    return importGraph(graph, arguments, parent.nested());
}

Data GraphImporter::importGraph(const onnx::GraphProto& graph, const Data& arguments,
                                NameScope scope) {
    const auto inputs = fedInputs(graph);
    require(inputs.size() == arguments.size(), "the subgraph takes {} inputs, not {}",
            inputs.size(), arguments.size());
    scope.declare(graph);
    for (std::size_t position = 0; position < inputs.size(); ++position) {
        const bool guessed = origin() ? origin()->guessed : isGuessed(arguments[position]);
        scope.define(inputs[position]->name(), {arguments[position], guessed});
    }
    std::vector<std::string_view> names;
    for (const auto& output : graph.output()) {
        names.emplace_back(output.name());
    }
    importNodes(nodesOf(graph), names, scope);

    Data outputs;
    for (const auto& output : graph.output()) {
        const auto value = valueOf(scope.lookUp(output.name()));
        if (!value) {
            fail(Reason::MalformedModel, "the output '{}' has no value", output.name());
        }
        outputs.push_back(*value);
    }
    return outputs;
}

void GraphImporter::importNodes(Nodes nodes, const std::vector<std::string_view>& outputs,
                                NameScope& scope) {
    const OriginPtr outer = origin();
    const boost::scope::scope_exit restore([&] {
        --nesting_;
        setOrigin(outer);
    });
    if (++nesting_ > limits::kNesting) {
        throw Abandon{
            Error(Reason::LimitExceeded,
                  fmt::format("subgraphs and functions nest more than {} deep", limits::kNesting))};
    }
    const auto import = [&](const onnx::NodeProto& node, NameScope& within, const Error* refusal) {
        budget_.spend(1);
        const OriginPtr source = originOf(node, within);
        const bool isDescribed = options_.describesNodes && !within.expanding;
        if (isDescribed) {
            sourceNodes_.enter(node, *source, outer);
        }
        setOrigin(source);
        importNode(node, within, refusal);
        if (isDescribed) {
            describeNode(node, *source, within);
        }
    };
    RankCases cases(*this, scope, import);
    for (const onnx::NodeProto* node : inDependencyOrder(nodes)) {
        cases.add(*node);
    }
    for (const std::string_view output : outputs) {
        cases.require(output, nesting_ > 1);
    }
}

void GraphImporter::describeNode(const onnx::NodeProto& node, const Origin& source,
                                 const NameScope& scope) {
    const auto tensorsNamed = [&](const auto& names) {
        std::vector<SourceTensor> tensors;
        for (const std::string& name : names) {
            SourceTensor& tensor = tensors.emplace_back(name);
            try {
                const NameScope::Binding& binding = scope.lookUp(name);
                const auto datum = valueOf(binding);
                tensor.isTensor = datum && datum->isTensor();
                if (tensor.isTensor && !binding.guessed) {
                    tensor.type = datum->tensor().type();
                    tensor.isConstant = isConstantExpression(datum->tensor());
                    if (const Constant* value = datum->tensor().constant()) {
                        tensor.value = *value;
                    }
                }
            } catch (const Error&) {
                // The input is left out, or its problem has been reported.
            }
        }
        return tensors;
    };
    sourceNodes_.describe(node, source, tensorsNamed(node.input()), tensorsNamed(node.output()),
                          scope);
}

/// Within a handler: throws if the error is for a node around this one to answer.
void GraphImporter::passOnUnlessReported(const Error& error, const NameScope& scope) {
    if (dynamic_cast<const EmptySequence*>(&error) && &graph() != &main_) {
        throw;
    }
    const GraphView* trial = assumptions_.trial;
    // A region may never run, so what is invalid there does not rule out the case.
    if (trial && trial != &graph() && error.reason() == Reason::InvalidNode) {
        fail(Reason::UnknownRank, "for one of the ranks that a tensor may have, {}", error.what());
    }
    // Of an op that is being expanded, the user knows only the op.
    if (trial || scope.expanding) {
        throw;
    }
}

void GraphImporter::importNode(const onnx::NodeProto& node, NameScope& scope,
                               const Error* refusal) {
    const OriginPtr source = origin();
    const int guessesBefore = guesses_;
    OnnxNode::Inputs inputs;
    OnnxNode::Inputs outputs;
    try {
        for (const std::string& name : node.input()) {
            inputs.push_back(name.empty() ? std::nullopt : valueOf(scope.lookUp(name)));
        }
        if (refusal) {
            throw Error(*refusal);
        }
        try {
            outputs = translate(node, inputs, scope);
        } catch (const OpenCondition& question) {
            // A rank that may only be open because of a guess is not followed.
            if (guesses_ > guessesBefore) {
                throw Error(question.refusal);
            }
            throw;
        }
        outputs.resize(node.output_size());
        for (int position = 0; position < node.output_size(); ++position) {
            if (!outputs[position] && !node.output(position).empty()) {
                fail(Reason::UnsupportedOutput, "output {} ('{}') is not supported", position,
                     node.output(position));
            }
        }
    } catch (const Error& error) {
        passOnUnlessReported(error, scope);
        // A guess within one of its subgraphs may be what the node stumbled on.
        const bool restsOnGuess = source->guessed || guesses_ > guessesBefore;
        const bool isCertain = !restsOnGuess || isIndependentOfTypes(error.reason());
        if (isCertain && reported_.emplace(&node, error.reason()).second) {
            const bool isUsers = functions_.isUsers(functions_.calledBy(node)) ||
                                 (!callStack_.empty() && functions_.isUsers(callStack_.back()));
            const bool isMistake =
                error.reason() == Reason::InvalidNode || error.reason() == Reason::MalformedModel;
            diagnostics_.add(isUsers && isMistake ? Reason::BadFunctions : error.reason(),
                             error.what(), source);
        }
        setOrigin(source);
        leavePlaceholder(node, inputs, scope);
        return;
    }
    for (int position = 0; position < node.output_size(); ++position) {
        if (const auto& output = outputs[position]) {
            scope.define(node.output(position), {*output, source->guessed || isGuessed(*output)});
        }
    }
}

OnnxNode::Inputs GraphImporter::translate(const onnx::NodeProto& node,
                                          const OnnxNode::Inputs& inputs, const NameScope& scope) {
    const std::string_view domain = canonicalDomain(node.domain());
    const std::string name = qualifiedName(domain, node.op_type());
    if (options_.custom.contains(name) && !scope.expanding) {
        const Exprs results = importCustom(withOwnAttributes(node, scope), inputs, scope, *this);
        return {results.begin(), results.end()};
    }
    if (const onnx::FunctionProto* own = functions_.calledBy(node)) {
        functions_.requireAttributesDeclared(node);
        if (std::ranges::find(callStack_, own) != callStack_.end()) {
            throw Abandon{
                Error(functions_.isUsers(own) ? Reason::BadFunctions : Reason::MalformedModel,
                      fmt::format("the function '{}' calls itself", node.op_type()))};
        }
        const std::string path =
            origin()->modulePath.empty() ? node.op_type() : origin()->modulePath;
        return call(*own, withOwnAttributes(node, scope), inputs,
                    {.opsets = scope.opsets, .expanding = scope.expanding, .path = path});
    }

    const std::int64_t opset = opsetOf(node, scope);
    if (const Importer* importer = findImporter(domain, node.op_type(), opset)) {
        OnnxNode view(node, inputs, opset, scope, *this);
        const Results results = importer->import(view);
        view.requireAllRead();
        const Data data =
            concatenated({results.values.begin(), results.values.end()}, results.data);
        return {data.begin(), data.end()};
    }

    const onnx::NodeProto standalone = withOwnAttributes(node, scope);
    if (const auto function = standardFunction(standalone, opset, inputs)) {
        return call(*function, standalone, inputs, {.opsets = scope.opsets, .expanding = origin()});
    }
    std::string advice(limitsOf(domain, node.op_type()));
    if (const auto defined = functions_.usersNames(); advice.empty() && !defined.empty()) {
        advice = fmt::format("--functions defines only {}", fmt::join(defined, ", "));
    }
    fail(Reason::UnknownOperator, "circlet cannot convert {} of opset {}{}{}", name, opset,
         advice.empty() ? "" : ". ", advice);
}

OnnxNode::Inputs GraphImporter::call(const onnx::FunctionProto& function,
                                     const onnx::NodeProto& node, const OnnxNode::Inputs& inputs,
                                     NameScope scope) {
    require(std::ssize(inputs) <= function.input_size(), "the function takes {} inputs, not {}",
            function.input_size(), inputs.size());
    addOpsets(function.opset_import(), scope);
    for (const auto* attributes : {&function.attribute_proto(), &node.attribute()}) {
        for (const auto& attribute : *attributes) {
            scope.arguments[attribute.name()] = &attribute;
        }
    }
    for (int position = 0; position < function.input_size(); ++position) {
        NameScope::Binding binding{.guessed = origin()->guessed};
        if (position < std::ssize(inputs) && inputs[position]) {
            binding.value = *inputs[position];
        }
        scope.define(function.input(position), binding);
    }

    callStack_.push_back(&function);
    const boost::scope::scope_exit leave([this] { callStack_.pop_back(); });
    importNodes(nodesOf(function), {function.output().begin(), function.output().end()}, scope);

    OnnxNode::Inputs outputs;
    for (const std::string& name : function.output()) {
        outputs.push_back(scope.values.contains(name) ? valueOf(scope.lookUp(name)) : std::nullopt);
    }
    return outputs;
}

void GraphImporter::leavePlaceholder(const onnx::NodeProto& node, const OnnxNode::Inputs& inputs,
                                     NameScope& scope) {
    PlaceholderOp placeholder;
    for (const auto& input : inputs) {
        if (input && input->isTensor()) {
            placeholder.inputs.push_back(input->tensor());
        }
    }
    // Where the file does not say, most ops give what they take.
    const Type guess =
        placeholder.inputs.empty() ? Type{} : graph().type(placeholder.inputs.front());
    Origin source = *origin();
    std::vector<bool> isDeclared;
    for (const std::string& name : node.output()) {
        const auto declared = declaredType(name, scope, *this);
        isDeclared.push_back(declared.has_value());
        placeholder.results.push_back(declared.value_or(guess));
        source.guessed = source.guessed || !declared;
        guesses_ += declared ? 0 : 1;
    }
    setOrigin(std::make_shared<const Origin>(source));
    const Exprs results = addAll(placeholder);
    // What reads the sizes of its results is no operator of the model, and must not be judged.
    setOrigin(std::make_shared<const Origin>(Origin{.guessed = true}));
    for (int position = 0; position < node.output_size(); ++position) {
        if (isDeclared[position]) {
            bindDeclaredSizes(results[position]);
        }
        scope.define(node.output(position), {results[position], source.guessed});
    }
}

std::optional<Datum> GraphImporter::valueOf(const NameScope::Binding& binding) {
    return std::visit(Overloaded{
                          [](std::monostate) { return std::optional<Datum>(); },
                          [](const Datum& value) { return std::optional(value); },
                          [&](const auto* tensor) {
                              return std::optional<Datum>(constant(file_.constant(*tensor)));
                          },
                      },
                      binding.value);
}

OriginPtr GraphImporter::originOf(const onnx::NodeProto& node, const NameScope& scope) {
    if (scope.expanding) {
        return scope.expanding;
    }
    Origin source{.node = node.name(), .op = node.op_type(), .position = budget_.spent()};
    source.learned = isLayer(canonicalDomain(node.domain()), node.op_type());
    if (source.node.empty() && node.output_size() > 0) {
        source.node = node.output(0);
    }
    std::string_view weightName;
    for (const std::string& name : node.input()) {
        if (!name.empty()) {
            const NameScope::Binding& binding = scope.lookUp(name);
            source.guessed = source.guessed || binding.guessed;
            const auto* stored = std::get_if<const onnx::TensorProto*>(&binding.value);
            if (weightName.empty() && stored) {
                weightName = name;
                source.inHalves = (*stored)->data_type() == onnx::TensorProto::FLOAT16;
            }
        }
    }
    const std::string own = modulePathOf(node, weightName);
    source.modulePath = scope.path + (scope.path.empty() || own.empty() ? "" : "/") + own;
    return std::make_shared<const Origin>(std::move(source));
}

} // namespace circlet::frontend
