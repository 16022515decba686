#include "frontend/interface/input_types.h"

#include "frontend/interface/onnx_types.h"
#include "ir/support/error.h"
#include "ir/support/limits.h"
#include "ir/support/scanner.h"
#include "ir/symbolic/symbol.h"

#include <fmt/ranges.h>
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <ranges>
#include <set>

namespace circlet::frontend {
namespace {

using Ranges = std::map<std::string, Interval>;

constexpr Interval kAnySize{0, limits::kDim};

/// Names that exporters give to any unknown dim. Two of them need not be equal.
bool isBlank(const std::string& name) {
    return name.empty() || name == "?" || name == "-1" || name == "None" || name == "*";
}

DeclaredShape declaredDims(const onnx::ValueInfoProto& input) {
    DeclaredShape dims;
    for (const auto& dim : input.type().tensor_type().shape().dim()) {
        if (dim.has_dim_value() && dim.dim_value() >= 0) {
            dims.emplace_back(dim.dim_value());
        } else if (isBlank(dim.dim_param())) {
            dims.emplace_back(blankDimName(input.name(), static_cast<int>(dims.size())));
        } else {
            dims.emplace_back(dim.dim_param());
        }
    }
    return dims;
}

/// The dims that --shape gives the input, or else those that the model declares.
DeclaredShape dimsOf(const onnx::ValueInfoProto& input, const ImportOptions& options) {
    const auto given = options.shapes.find(input.name());
    if (given == options.shapes.end()) {
        return declaredDims(input);
    }
    DeclaredShape dims = given->second;
    for (int axis = 0; axis < std::ssize(dims); ++axis) {
        if (auto* name = std::get_if<std::string>(&dims[axis]); name && isBlank(*name)) {
            *name = blankDimName(input.name(), axis);
        }
    }
    return dims;
}

std::string shapeText(const DeclaredShape& shape) {
    const auto text = [](const DeclaredDim& dim) {
        return std::visit([](const auto& value) { return fmt::to_string(value); }, dim);
    };
    return fmt::format("[{}]", fmt::join(std::views::transform(shape, text), ", "));
}

Dim unboundedSymbol(const std::string& name) {
    return Dim::symbol(name, kAnySize);
}

/// What a dim's name says, if it is arithmetic such as `past + 1`. `batch-size` is a mere name.
std::optional<Dim> formulaIn(const std::string& name) {
    constexpr std::size_t kMaxLength = 200;
    if (name.size() > kMaxLength || (name.find_first_of("+*/%(") == std::string::npos &&
                                     name.find(" - ") == std::string::npos)) {
        return std::nullopt;
    }
    try {
        Scanner scanner(name);
        const Dim formula = parseDim(scanner, unboundedSymbol);
        return scanner.atEnd() && !formula.isStatic() ? std::optional(formula) : std::nullopt;
    } catch (const Error&) {
        return std::nullopt;
    }
}

/// The sizes that --dim leaves to each dynamic dim that it speaks of. A size from --shape holds for
/// the other inputs' dims of that name too, unless --shape gives the name several.
Ranges givenRanges(const onnx::GraphProto& graph, const ImportOptions& options) {
    std::map<std::string, std::set<std::int64_t>> fromShapes;
    const auto fits = [&](const DeclaredDim& declared, const DeclaredDim& given) {
        const auto* name = std::get_if<std::string>(&declared);
        if (!name || std::holds_alternative<std::string>(given)) {
            return name || declared == given;
        }
        const std::int64_t size = std::get<std::int64_t>(given);
        fromShapes[*name].insert(size);
        return !options.dims.contains(*name) ||
               options.dims.at(*name).contains(Interval::exactly(size));
    };
    for (const onnx::ValueInfoProto* input : fedInputs(graph)) {
        const auto given = options.shapes.find(input->name());
        if (given == options.shapes.end() || !input->type().tensor_type().has_shape()) {
            continue;
        }
        const DeclaredShape declared = declaredDims(*input);
        if (!std::ranges::equal(declared, given->second, fits)) {
            fail(Reason::BadUsage,
                 "--shape: {} does not fit input '{}', which is {}, and the other sizes given",
                 shapeText(given->second), input->name(), shapeText(declared));
        }
    }
    Ranges ranges = options.dims;
    for (const auto& [name, sizes] : fromShapes) {
        if (sizes.size() == 1) {
            ranges[name] = Interval::exactly(*sizes.begin());
        }
    }
    return ranges;
}

/// Gives each input its type, with a symbol for each axis that the user has not fixed.
class InputTyper {
public:
    InputTyper(const onnx::GraphProto& graph, const ImportOptions& options)
        : options_(options), ranges_(givenRanges(graph, options)) {
        for (const onnx::ValueInfoProto* input : fedInputs(graph)) {
            for (const DeclaredDim& dim : dimsOf(*input, options)) {
                if (const auto* name = std::get_if<std::string>(&dim)) {
                    declared_.insert(*name);
                }
            }
        }
    }

    Type typeOf(const onnx::ValueInfoProto& input) {
        if (input.type().value_case() == onnx::TypeProto::VALUE_NOT_SET) {
            fail(Reason::MalformedModel, "it has no type");
        }
        if (!input.type().has_tensor_type()) {
            fail(Reason::UnsupportedType, "it is not a tensor");
        }
        Type type{toDType(input.type().tensor_type().elem_type())};
        if (!input.type().tensor_type().has_shape() && !options_.shapes.contains(input.name())) {
            fail(Reason::UnknownRank, "the model declares no shape for it");
        }
        for (const DeclaredDim& dim : dimsOf(input, options_)) {
            const auto* name = std::get_if<std::string>(&dim);
            type.shape.push_back(name ? sizeNamed(*name, input.name())
                                      : Dim(std::get<std::int64_t>(dim)));
        }
        return type;
    }

private:
    Dim sizeNamed(const std::string& name, const std::string& input) {
        if (const auto formula = ranges_.contains(name) ? std::nullopt : formulaIn(name)) {
            Symbols symbols = symbolsIn(*formula);
            for (auto& [symbol, size] : symbols) {
                size = symbolOrSize(symbol, symbol);
            }
            // Exporters write `past + 1` for a mask that is fed with `past + length`, so a
            // converted model reads such a size from the input itself, unless the user has fixed
            // `past`.
            if (options_.trustsDeclaredDims ||
                std::ranges::all_of(std::views::values(symbols), &Dim::isStatic)) {
                return formula->substitute(symbols);
            }
        }
        return symbolOrSize(options_.trustsDeclaredDims ? name : unusedName(name, input), name);
    }

    Dim symbolOrSize(std::string name, const std::string& declaredName) const {
        const bool isGiven = ranges_.contains(declaredName);
        const auto [lo, hi] = isGiven ? ranges_.at(declaredName) : kAnySize;
        const std::int64_t least = std::max(lo, options_.leastInputSize);
        return least >= hi ? Dim(hi)
                           : symbolFor({.name = std::move(name),
                                        .declaredName = declaredName,
                                        .bounds = {least, hi},
                                        .presumedPositive = !isGiven});
    }

    /// The first dim of a name keeps it. The others tell their input too, as in `batch@mask`.
    std::string unusedName(const std::string& declaredName, const std::string& input) {
        if (used_.insert(declaredName).second) {
            return declaredName;
        }
        std::string name = fmt::format("{}@{}", declaredName, input);
        while (declared_.contains(name) || !used_.insert(name).second) {
            name += '\'';
        }
        return name;
    }

    const ImportOptions& options_;
    Ranges ranges_;
    std::set<std::string> declared_;
    std::set<std::string> used_;
};

} // namespace

std::string blankDimName(std::string_view input, int axis) {
    return fmt::format("{}_dim{}", input, axis);
}

std::vector<const onnx::ValueInfoProto*> fedInputs(const onnx::GraphProto& graph) {
    std::set<std::string_view> stored;
    for (const auto& tensor : graph.initializer()) {
        stored.insert(tensor.name());
    }
    for (const auto& tensor : graph.sparse_initializer()) {
        stored.insert(tensor.values().name());
    }
    std::vector<const onnx::ValueInfoProto*> inputs;
    for (const auto& input : graph.input()) {
        if (!stored.contains(input.name())) {
            inputs.push_back(&input);
        }
    }
    return inputs;
}

InputNames namesIn(const onnx::GraphProto& graph, const ImportOptions& options) {
    std::vector<std::string> inputs;
    std::map<std::string, Dim> symbols;
    for (const onnx::ValueInfoProto* input : fedInputs(graph)) {
        inputs.emplace_back(input->name());
        for (const DeclaredDim& dim : concatenated(declaredDims(*input), dimsOf(*input, options))) {
            if (const auto* name = std::get_if<std::string>(&dim)) {
                symbols.try_emplace(*name);
                formulaIn(*name).value_or(0).collectSymbols(symbols);
            }
        }
    }
    const auto dims = std::views::keys(symbols);
    return {inputs, {dims.begin(), dims.end()}};
}

void requireSizesApply(const onnx::GraphProto& graph, const ImportOptions& options) {
    const InputNames names = namesIn(graph, options);
    for (const std::string& name : std::views::keys(options.dims)) {
        if (!names.dims.contains(name)) {
            const std::string known = fmt::to_string(fmt::join(names.dims, ", "));
            fail(Reason::BadUsage, "--dim: the model has no dynamic dim '{}'; it has {}", name,
                 known.empty() ? "none" : known);
        }
    }
    const auto requireInputs = [&](std::string_view flag, const auto& byName) {
        for (const std::string& name : std::views::keys(byName)) {
            if (std::ranges::find(names.inputs, name) == names.inputs.end()) {
                fail(Reason::BadUsage, "{}: the model has no input '{}'; it has {}", flag, name,
                     fmt::join(names.inputs, ", "));
            }
        }
    };
    requireInputs("--shape", options.shapes);
    requireInputs("--value", options.values);
}

std::vector<std::optional<InputOp>>
inputsOf(const onnx::GraphProto& graph, const ImportOptions& options, Diagnostics& diagnostics) {
    InputTyper typer(graph, options);
    for (const auto& [name, range] : options.dims) {
        if (range.lo < options.leastInputSize && range.lo < range.hi) {
            diagnostics.add(Reason::EmptyInput,
                            fmt::format("the target cannot be fed an empty tensor, so '{}' must be "
                                        "at least {}",
                                        name, options.leastInputSize));
        }
    }
    std::vector<std::optional<InputOp>> inputs;
    for (const onnx::ValueInfoProto* input : fedInputs(graph)) {
        try {
            inputs.emplace_back(InputOp{input->name(), typer.typeOf(*input)});
        } catch (const Error& error) {
            inputs.emplace_back();
            diagnostics.add(error.reason(),
                            fmt::format("input '{}': {}", input->name(), error.what()));
        }
    }
    return inputs;
}

} // namespace circlet::frontend
