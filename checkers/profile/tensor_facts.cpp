// The facts that every op has.
#include "checkers/profile/tensor_facts.h"

#include "checkers/builtin.h"

#include <boost/describe/enumerators.hpp>
#include <boost/mp11/algorithm.hpp>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

namespace circlet::checkers {
namespace {

constexpr const char* kBatch = "batch";
constexpr const char* kSpatial = "spatial";
constexpr const char* kChannel = "channel";

std::string_view roleOf(std::int64_t axis, const Shape& shape, const TensorView& view) {
    if (axis == 0) {
        return kBatch;
    }
    return axis == (view.channelAxis < 0 ? std::ssize(shape) - 1 : view.channelAxis) ? kChannel
                                                                                     : kSpatial;
}

Dims sizesIn(std::string_view role, const Shape& shape, const TensorView& view) {
    Dims sizes;
    for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis) {
        if (roleOf(axis, shape, view) == role) {
            sizes.push_back(shape[axis]);
        }
    }
    return sizes;
}

void append(Fact& fact, const Dims& sizes) {
    fact.insert(fact.end(), sizes.begin(), sizes.end());
}

FactValue ratioOf(const Dim& output, const Dim& input) {
    if (const auto whole = divideExactly(output, input)) {
        return *whole;
    }
    if (!output.isStatic() || !input.isStatic() || input == 0) {
        return RunTimeValue{};
    }
    return static_cast<double>(output.value()) / static_cast<double>(input.value());
}

FactValue truthValue(bool holds) {
    return Dim(holds ? 1 : 0);
}

Facts typeFactsOf(const TensorView& view) {
    Facts facts;
    for (const Type& input : concatenated(view.activations, view.parameters)) {
        facts["input_ranks"].emplace_back(Dim(input.rank()));
        facts["input_dtypes"].emplace_back(toString(input.dtype));
    }
    for (const Type& operand : view.operands) {
        facts["operand_dtypes"].emplace_back(toString(operand.dtype));
    }
    for (const Type& result : view.results) {
        facts["output_dtypes"].emplace_back(toString(result.dtype));
    }
    const Types tensors = concatenated(view.operands, view.results);
    const auto isQuantized = [](const Type& type) { return static_cast<bool>(type.quantization); };
    const auto isPerChannel = [](const Type& type) { return type.quantization.isPerChannel(); };
    const auto isEmpty = [](const Type& type) { return type.elementCount() == 0; };
    facts["static"] = {truthValue(std::ranges::all_of(tensors, &Type::isStatic))};
    facts["empty"] = {truthValue(std::ranges::any_of(tensors, isEmpty))};
    facts["quantized"] = {truthValue(std::ranges::all_of(tensors, isQuantized))};
    facts["per_channel"] = {truthValue(std::ranges::any_of(tensors, isPerChannel))};
    facts["constant_weights"] = {truthValue(view.parameters.empty())};
    return facts;
}

} // namespace

Facts factsOf(const TensorView& view) {
    Facts facts = typeFactsOf(view);
    facts["op"] = {view.op};
    facts["input_count"] = {Dim(view.inputCount)};
    for (const Type& input : view.activations) {
        append(facts["input_batches"], sizesIn(kBatch, input.shape, view));
        append(facts["input_spatial"], sizesIn(kSpatial, input.shape, view));
        append(facts["input_channels"], sizesIn(kChannel, input.shape, view));
    }
    const Dims after = sizesIn(kSpatial, view.result, view);
    append(facts["output_spatial"], after);
    append(facts["output_channels"], sizesIn(kChannel, view.result, view));
    const Dims before = sizesIn(kSpatial, view.extent, view);
    for (std::size_t axis = 0; before.size() == after.size() && axis < after.size(); ++axis) {
        facts["spatial_factors"].push_back(ratioOf(after[axis], before[axis]));
    }

    for (std::int64_t axis = 0; axis < std::ssize(view.extent); ++axis) {
        const std::string_view role = roleOf(axis, view.extent, view);
        if (std::ranges::count(view.axes, axis) > 0) {
            facts["axis_roles"].emplace_back(std::string(role));
            facts["axis_sizes"].emplace_back(view.extent[axis]);
        } else if (role == kSpatial) {
            facts["other_spatial"].emplace_back(view.extent[axis]);
        }
    }
    return facts;
}

Vocabulary commonVocabulary() {
    Vocabulary vocabulary = operandVocabulary();
    vocabulary["axis_roles"].words = {kBatch, kSpatial, kChannel};
    boost::mp11::mp_for_each<boost::describe::describe_enumerators<DType>>(
        [&](auto dtype) { vocabulary["input_dtypes"].words.push_back(toString(dtype.value)); });
    vocabulary["operand_dtypes"] = vocabulary["output_dtypes"] = vocabulary["input_dtypes"];
#define CIRCLET_NAME(enumerator, name, code) name,
    vocabulary["builtin"].words = {CIRCLET_FOR_EACH_BUILTIN(CIRCLET_NAME)};
    for (const char* number :
         {"static", "empty", "quantized", "per_channel", "constant_weights", "input_count",
          "input_ranks", "input_batches", "input_spatial", "input_channels", "output_spatial",
          "output_channels", "spatial_factors", "axis_sizes", "other_spatial"}) {
        vocabulary[number] = {};
    }
    return vocabulary;
}

std::string toString(const FactValue& value) {
    return std::visit(Overloaded{
                          [](RunTimeValue) { return std::string("a run-time value"); },
                          [](const auto& known) { return fmt::format("{}", known); },
                      },
                      value);
}

std::string toString(const Fact& fact) {
    if (fact.size() < 2) {
        return fact.empty() ? "none" : toString(fact.front());
    }
    const auto text = [](const FactValue& value) { return toString(value); };
    return fmt::format("[{}]", fmt::join(std::views::transform(fact, text), ", "));
}

} // namespace circlet::checkers
