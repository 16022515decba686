// Fourier transforms; windows; and the mel filter bank.
#include "frontend/catalog/importers.h"
#include "frontend/interface/onnx_types.h"
#include "frontend/ops/fourier.h"
#include "frontend/ops/precision.h"

#include <algorithm>
#include <numbers>

namespace circlet::frontend {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;

/// From ONNX's form, whose last axis holds the one or two parts.
Complex unpacked(const Expr& x) {
    require(x.rank() >= 2 && (x.dim(-1).value() == 1 || x.dim(-1) == 2),
            "expected a real or complex signal, not {}", x.type());
    const auto part = [&](int index) { return widened(squeeze(slice(x, -1, index, 1), -1)); };
    return {part(0), x.dim(-1) == 2 ? std::optional(part(1)) : std::nullopt};
}

Expr packed(const Complex& x) {
    return x.imaginary ? concat({unsqueeze(x.real, -1), unsqueeze(*x.imaginary, -1)}, -1)
                       : unsqueeze(x.real, -1);
}

Dim oneSidedBins(const Dim& length) {
    return floorDiv(length, 2) + 1;
}

Complex spectrumOf(const OnnxNode& node, const Complex& x, const Dim& length, bool oneSided) {
    return fourierTransform(x, {.length = length,
                                .bins = oneSided ? oneSidedBins(length) : length,
                                .branches = !node.unrolls()});
}

Complex signalOf(const OnnxNode& node, const Complex& spectrum, const Dim& length) {
    const Fourier inverse{
        .length = length, .bins = length, .inverse = true, .branches = !node.unrolls()};
    return fourierTransform(spectrum, inverse).map([&](const Expr& part) { return part / length; });
}

/// The real signal with this half of a spectrum. Each bin that has a mirror image counts twice.
Complex realSignalOf(const OnnxNode& node, const Complex& half, const Dim& length) {
    const Dim bins = min(half.real.dim(-1), oneSidedBins(length));
    const Expr bin = iota(half.real.builder(), half.real.dtype(), bins);
    const Expr notFirst = less(0, bin);
    const Expr counts = cast(logicalAnd(notFirst, less(bin * 2, length)), bin.dtype()) + 1;
    const Complex weighted =
        half.map([&](const Expr& part) { return slice(part, -1, 0, bins) * counts; });
    return {signalOf(node, weighted, length).real};
}

Dim positiveSize(OnnxNode& node, int position) {
    const Dims sizes = node.sizesInput(position, {1, limits::kDim});
    require(sizes.size() == 1 && !provablyLess(sizes.front(), 1) &&
                !provablyLess(limits::kDim, sizes.front()),
            "input {} must be one positive size", position);
    return sizes.front();
}

int transformAxis(OnnxNode& node, int rank) {
    Ints given{-2};
    if (node.opset() < 20) {
        given = {node.integer("axis", 1)};
    } else if (node.hasInput(2)) {
        given = node.constantInput(2).integers();
    }
    require(given.size() == 1 && normalizeAxis(given.front(), rank) < rank - 1,
            "expected one axis, other than the last");
    return normalizeAxis(given.front(), rank);
}

Results importDft(OnnxNode& node) {
    const Expr x = node.input(0);
    const int axis = transformAxis(node, x.rank());
    const bool inverse = node.flag("inverse");
    const bool oneSided = node.flag("onesided");
    const Dim usualLength = inverse && oneSided ? (x.dim(axis) - 1) * 2 : x.dim(axis);
    const Dim length = node.hasInput(1) ? positiveSize(node, 1) : usualLength;
    require(!provablyLess(length, 1), "the signal is empty");

    Complex y = unpacked(moveAxis(x, axis, -2));
    if (inverse) {
        y = oneSided ? realSignalOf(node, y, length) : signalOf(node, y, length);
    } else {
        y = spectrumOf(node, y, length, oneSided);
    }
    return cast(moveAxis(packed(y), -2, axis), x.dtype());
}

Results importStft(OnnxNode& node) {
    Builder& b = node.builder();
    const Expr x = node.input(0);
    // Exporters leave out the last axis of a real signal.
    const Complex signal = unpacked(x.rank() == 2 ? unsqueeze(x, -1) : x);
    const Dim samples = signal.real.dim(-1);
    const Dim step = positiveSize(node, 1);
    const auto window = node.optionalInput(2);
    require(!window || window->rank() == 1, "the window must be a vector");
    const Dim stated = node.hasInput(3) ? positiveSize(node, 3) : samples;
    const Dim length = window ? window->dim(0) : stated;
    require(!node.hasInput(3) || !provablyDifferent(length, stated),
            "the window and the frame differ in length");
    require(!provablyLess(length, 1) && !provablyLess(samples, length),
            "the frame does not fit the signal");

    const Expr starts = iota(b, DType::I32, floorDiv(samples - length, step) + 1) * step;
    const Expr offsets = iota(b, DType::I32, length);
    const Expr positions = unsqueeze(starts, 1) + offsets;
    const Complex frames = signal.map([&](const Expr& part) {
        const Expr framed = gather(part, positions, -1);
        return window ? framed * widened(*window) : framed;
    });
    return cast(packed(spectrumOf(node, frames, length, node.flag("onesided", true))), x.dtype());
}

DType outputType(OnnxNode& node) {
    return node.has("output_datatype") ? toDType(node.integer("output_datatype")) : DType::F32;
}

/// Before opset 29, the coefficients are fixed, and the function body serves.
Results importHammingWindow(OnnxNode& node) {
    const Dim size = positiveSize(node, 0);
    const Dim period = node.flag("periodic", true) ? size : size - 1;
    const Expr wave =
        unary(UnaryKind::Cos, iota(node.builder(), DType::F32, size) * kTurn / period);
    const Expr window = node.real("alpha", 0.54) - wave * node.real("beta", 0.46);
    return cast(window, outputType(node));
}

/// The bins of `count` frequencies that are evenly spaced on the mel scale.
Expr melPoints(OnnxNode& node, const Dim& count, const Dim& length) {
    constexpr double kCornerHertz = 700;
    // The bins are rounded down, so every digit counts where they can be computed at conversion.
    const bool known = std::ranges::all_of(node.inputsFrom(0), &Expr::constant);
    const DType dtype = known ? DType::F64 : DType::F32;
    const auto scalar = [&](int position) {
        return cast(reshape(node.input(position), {}), dtype);
    };
    const Expr lowest = scalar(3);
    const Expr base = lowest + kCornerHertz;
    const Expr growth = log((scalar(4) + kCornerHertz) / base) / count;
    const Expr hertz = (exp(iota(node.builder(), dtype, count) * growth) - 1) * base + lowest;
    const Expr rate = scalar(2);
    return cast(floor(hertz * (length + 1) / rate), DType::F32);
}

Results importMelWeightMatrix(OnnxNode& node) {
    const Dim bands = positiveSize(node, 0);
    const Dim length = positiveSize(node, 1);
    const Expr points = melPoints(node, bands + 2, length);
    const Expr peak = slice(points, 0, 1, bands);
    const Expr offset = unsqueeze(iota(node.builder(), DType::F32, oneSidedBins(length)), 1) - peak;
    // Each band is a triangle, which reaches to the peaks of its neighbours.
    const Expr below = minimum(slice(points, 0, 0, bands) - peak, -1);
    const Expr above = maximum(slice(points, 0, 2, bands) - peak, 1);
    const Expr weights = relu(1 - offset / where(less(offset, 0), below, above));
    return cast(weights, outputType(node));
}

} // namespace

Importers signalImporters() {
    return {
        limited({"DFT", 17, importDft}, "The axis must be a constant."),
        {"HammingWindow", 29, importHammingWindow},
        {"MelWeightMatrix", 17, importMelWeightMatrix},
        {"STFT", 17, importStft},
    };
}

} // namespace circlet::frontend
