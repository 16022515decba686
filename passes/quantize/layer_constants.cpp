#include "passes/quantize/layer_constants.h"

#include "ir/ops/quantization.h"

#include <algorithm>
#include <cmath>

namespace circlet::passes {
namespace {

/// A channel is dead if a unit of its sum is worth less than this, in steps of the result.
constexpr double kLeastRescaling = 0x1p-30;
/// The most that giving a dead channel another scale may change its results by, in steps.
constexpr double kMaxRepairError = 0.25;

/// A weight's quantised values, with a scale and a zero point for each channel or for all.
struct Filters {
    Expr values;
    std::vector<double> scales;
    Ints zeroPoints;
    int axis;

    std::int64_t channels() const { return values.dim(axis).value(); }
    double length() const {
        return static_cast<double>(product(withoutElement(values.shape(), axis)).value());
    }
    Expr alongChannels(const Expr& vector) const { return alongAxis(vector, axis, values.rank()); }
    Expr centred() const {
        return cast(values, DType::I32) -
               alongChannels(values.builder().integers(DType::I32, zeroPoints));
    }
    /// The sum of the magnitudes of one channel's centred values.
    double mass(std::int64_t channel) const {
        double sum = 0;
        for (const std::int64_t value : slice(values, axis, channel, 1).constant()->integers()) {
            sum += std::abs(static_cast<double>(value - zeroPoints[channel % zeroPoints.size()]));
        }
        return sum;
    }
};

/// The parameter of each channel, if it is a constant that varies along no other axis.
std::optional<std::vector<double>> perChannel(const Expr& parameter, const Expr& weight, int axis) {
    const Dim count = parameter.type().elementCount();
    if (!parameter.constant() || (count != 1 && parameter.dim(axis) != count)) {
        return std::nullopt;
    }
    std::vector<double> values = parameter.constant()->reals();
    values.resize(weight.dim(axis).value(), values.front());
    return values;
}

std::optional<Filters> filtersOf(const Expr& weight, int axis) {
    const auto* op = weight.producer<DequantizeOp>();
    if (!op || !weight.operand(op->input).constant() || weight.type().isEmpty() ||
        weight.operand(op->input).shape() != weight.shape()) {
        return std::nullopt;
    }
    const Expr values = weight.operand(op->input);
    const Expr scale = weight.operand(op->scale);
    const Expr zeroPoint = weight.operand(op->zeroPoint);
    if (const auto type = QuantizedType::of(scale, zeroPoint)) {
        return Filters{values, {type->scale}, {type->zeroPoint}, axis};
    }
    const auto scales = perChannel(scale, weight, axis);
    const auto zeroPoints = perChannel(zeroPoint, weight, axis);
    if (!scales || !zeroPoints) {
        return std::nullopt;
    }
    return Filters{values, *scales, {zeroPoints->begin(), zeroPoints->end()}, axis};
}

/// The same reals in a dtype that is at least as wide.
Filters restated(Filters filters, DType dtype) {
    const DType from = filters.values.dtype();
    if (byteWidth(dtype) > byteWidth(from)) {
        filters.values = cast(filters.centred(), dtype);
        std::ranges::fill(filters.zeroPoints, 0);
    } else if (dtype != from) {
        const std::int64_t offset = exactIntegers(dtype).lo - exactIntegers(from).lo;
        filters.values = cast(cast(filters.values, DType::I32) + offset, dtype);
        std::ranges::for_each(filters.zeroPoints, [&](std::int64_t& zero) { zero += offset; });
    }
    return filters;
}

double widthOf(DType dtype) {
    const Interval range = exactIntegers(dtype);
    return static_cast<double>(range.hi - range.lo);
}

double greatestSum(const LayerTypes& types) {
    return std::ldexp(1, types.scheme.sumBits - 1) - 1;
}

/// Whether the channel's sum stays within the scheme's bits, whatever the input.
bool sumFits(const Filters& filters, std::int64_t channel, double bias, const LayerTypes& types) {
    const double unit = filters.scales[channel % filters.scales.size()] * types.input.scale;
    const double room =
        (greatestSum(types) - std::abs(bias / unit) - 1) / widthOf(types.input.dtype);
    return filters.length() * widthOf(filters.values.dtype()) < room ||
           filters.mass(channel) < room;
}

/// Whether all weights that have the scale at `index` are 0.
bool areZeros(const Filters& filters, std::int64_t index) {
    const Ints channels = filters.scales.size() > 1 ? Ints{index} : range(0, filters.channels());
    return std::ranges::all_of(channels,
                               [&](std::int64_t each) { return filters.mass(each) == 0; });
}

/// Training leaves some channels with weights of 0, or all but 0. Their scales are then arbitrary,
/// or so small that the bias overflows the sum. This gives them one that suits the bias. With one
/// scale, the whole layer counts as a channel.
Filters withDeadChannelsRepaired(Filters filters, std::vector<double> biases,
                                 const LayerTypes& types) {
    if (filters.scales.size() == 1) {
        biases = {std::ranges::max(biases, {}, [](double bias) { return std::abs(bias); })};
    }
    const double inputScale = types.input.scale;
    const double resultScale = types.result.scale;
    std::vector<double> factors(filters.scales.size(), 1);
    for (std::int64_t channel = 0; channel < std::ssize(factors); ++channel) {
        double& scale = filters.scales[channel];
        const double unit = std::max(2 * std::abs(biases[channel]) / greatestSum(types),
                                     kLeastRescaling * resultScale);
        const auto repaired = static_cast<float>(unit / inputScale);
        const double error = filters.length() * widthOf(types.input.dtype) * unit / 2;
        const bool isTiny = std::abs(scale) < repaired && error <= kMaxRepairError * resultScale;
        if (isTiny || (scale * inputScale >= resultScale && areZeros(filters, channel))) {
            factors[channel] = isTiny ? scale / repaired : 1;
            scale = repaired;
        }
    }
    if (std::ranges::any_of(factors, [](double factor) { return factor != 1; })) {
        Builder& b = filters.values.builder();
        const Expr factor = filters.alongChannels(b.reals(DType::F32, factors));
        const Expr zero = filters.alongChannels(b.integers(DType::I32, filters.zeroPoints));
        const Expr centred = round(cast(filters.centred(), DType::F32) * factor);
        filters.values = cast(cast(centred, DType::I32) + zero, filters.values.dtype());
    }
    return filters;
}

} // namespace

std::variant<LayerConstants, std::string_view>
quantizeLayerConstants(const Expr& weight, const std::optional<Expr>& bias,
                       const LayerTypes& types) {
    auto filters = filtersOf(weight, normalizeAxis(types.channelAxis, weight.rank()));
    if (!filters) {
        return "its weights are not constants with one scale, or one for each output channel";
    }
    if (byteWidth(filters->values.dtype()) > byteWidth(types.scheme.weight)) {
        return "its weights have more bits than the kernel takes";
    }
    const auto realBias = bias ? realConstant(*bias) : std::nullopt;
    if (bias && !realBias) {
        return "its bias is not a constant";
    }
    std::vector<double> biases =
        realBias ? realBias->constant()->reals() : std::vector<double>(filters->channels());
    filters = restated(*std::move(filters), types.scheme.weight);
    filters = withDeadChannelsRepaired(*std::move(filters), biases, types);

    const std::vector<float> scales(filters->scales.begin(), filters->scales.end());
    std::vector<float> sumScales = scales;
    std::ranges::for_each(sumScales, [&](float& scale) { scale *= types.input.scale; });
    for (std::int64_t channel = 0; channel < std::ssize(biases); ++channel) {
        if (!sumFits(*filters, channel, biases[channel], types)) {
            return "its sums could overflow";
        }
        biases[channel] = std::round(biases[channel] / sumScales[channel % sumScales.size()]);
    }
    Builder& b = weight.builder();
    const int axis = scales.size() > 1 ? filters->axis : 0;
    return LayerConstants{
        b.add(ReinterpretOp{filters->values, {scales, filters->zeroPoints, axis}}),
        b.add(ReinterpretOp{b.reals(types.scheme.bias, biases),
                            {sumScales, Ints(sumScales.size(), 0)}})};
}

} // namespace circlet::passes
