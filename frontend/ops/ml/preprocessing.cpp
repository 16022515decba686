// The ops of ai.onnx.ml that prepare features.
#include "frontend/ops/ml/ml.h"
#include "frontend/ops/precision.h"
#include "ir/algorithms/sort.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>

namespace circlet::frontend {
namespace {

/// One value for all features, or one for each.
Expr perFeature(const Expr& values, const Expr& x) {
    if (values.dim(0) == 1) {
        return reshape(values, {});
    }
    require(x.rank() > 0 && !provablyDifferent(values.dim(0), x.dim(-1)),
            "{} values do not fit the features of {}", values.dim(0), x.type());
    return values;
}

Expr isNaN(const Expr& x) {
    return notEqual(x, x);
}

Results importScaler(OnnxNode& node) {
    const Expr x = widened(node.input(0));
    const auto parameter = [&](std::string_view name, double fallback) {
        return perFeature(node.builder().reals(x.dtype(), node.reals(name, std::vector{fallback})),
                          x);
    };
    const Expr centered = x - parameter("offset", 0);
    return cast(centered * parameter("scale", 1), DType::F32);
}

Results importNormalizer(OnnxNode& node) {
    using Norm = Expr (*)(const Expr&);
    const auto normOf = node.choice<Norm>(
        "norm", {{"MAX", [](const Expr& x) { return reduce(ReduceKind::Max, x, {-1}); }},
                 {"L1", [](const Expr& x) { return reduce(ReduceKind::Sum, abs(x), {-1}); }},
                 {"L2", [](const Expr& x) { return sqrt(reduce(ReduceKind::Sum, x * x, {-1})); }}});
    const Expr x = cast(node.input(0), DType::F32);
    const Expr norm = normOf(x);
    return x / where(equal(norm, 0), 1, norm);
}

Results importBinarizer(OnnxNode& node) {
    const Expr x = node.input(0);
    return cast(less(node.real("threshold", 0), widened(x)), x.dtype());
}

Results importImputer(OnnxNode& node) {
    Builder& b = node.builder();
    const Expr x = node.input(0);
    const double real = node.real("replaced_value_float", 0);
    const std::int64_t integer = node.integer("replaced_value_int64", 0);
    if (!isFloat(x.dtype())) {
        const Expr imputed = b.integers(x.dtype(), node.integers("imputed_value_int64s"));
        return where(equal(x, integer), perFeature(imputed, x), x);
    }
    const Expr imputed = b.reals(x.dtype(), node.reals("imputed_value_floats"));
    return where(std::isnan(real) ? isNaN(x) : equal(x, real), perFeature(imputed, x), x);
}

Results importArrayFeatureExtractor(OnnxNode& node) {
    const Expr x = node.input(0);
    const Expr indices = node.input(1);
    const Expr picked = gather(x, reshape(indices, {indices.type().elementCount()}), -1);
    return x.rank() == 1 ? withRank(picked, 2) : picked;
}

Results importFeatureVectorizer(OnnxNode& node) {
    const Ints widths = node.integers("inputdimensions");
    require(std::ssize(widths) == node.inputCount(), "expected a dimension for each input");
    Exprs parts;
    for (int position = 0; position < node.inputCount(); ++position) {
        const Expr given = cast(node.input(position), DType::F32);
        const Expr x = withRank(given, std::max(given.rank(), 2));
        const Expr rows = reshape(x, {x.dim(0), product(x.shape(), 1, x.rank())});
        const Expr padded = pad(rows, {0, 0}, {0, max(widths[position] - rows.dim(1), 0)}, 0);
        parts.push_back(slice(padded, 1, 0, widths[position]));
    }
    return concat(parts, 1);
}

Results importOneHotEncoder(OnnxNode& node) {
    node.ignore("zeros"); // Without it an unknown category is an error, which a model cannot raise.
    const Expr categories = node.builder().integers(DType::I64, node.integers("cats_int64s"));
    return cast(equal(unsqueeze(cast(node.input(0), DType::I64), -1), categories), DType::F32);
}

/// The keys or the values of a LabelEncoder, from whichever attribute has them.
Expr encoderList(OnnxNode& node, std::string_view role) {
    Builder& b = node.builder();
    if (const std::string name = fmt::format("{}_tensor", role); node.has(name)) {
        const Constant list = node.tensor(name);
        return b.constant(list.reshaped({list.size()}));
    }
    if (const std::string name = fmt::format("{}_int64s", role); node.has(name)) {
        return b.integers(DType::I64, node.integers(name));
    }
    if (const std::string name = fmt::format("{}_floats", role); node.has(name)) {
        return b.reals(DType::F32, node.reals(name));
    }
    fail(Reason::UnsupportedType, "the {} are not numbers", role);
}

Expr encoderDefault(OnnxNode& node, DType dtype) {
    Builder& b = node.builder();
    node.ignore("default_string");
    const Expr real = b.scalar(DType::F32, node.real("default_float", -0.0));
    const Expr integer = b.size(DType::I64, node.integer("default_int64", -1));
    const Expr typed = isFloat(dtype) ? real : integer;
    return cast(node.has("default_tensor") ? b.constant(node.tensor("default_tensor")) : typed,
                dtype);
}

/// The positions of the keys in ascending order, without those of NaN.
Ints ascendingOrder(const Constant& keys) {
    Ints order = range(0, keys.size());
    if (isFloat(keys.dtype())) {
        const std::vector<double> reals = keys.reals();
        std::erase_if(order, [&](std::int64_t position) { return std::isnan(reals[position]); });
        std::ranges::stable_sort(order, {}, [&](std::int64_t position) { return reals[position]; });
    } else {
        const Ints integers = keys.integers();
        std::ranges::stable_sort(order, {},
                                 [&](std::int64_t position) { return integers[position]; });
    }
    return order;
}

/// Of equal keys, the last counts.
Results importLabelEncoder(OnnxNode& node) {
    Builder& b = node.builder();
    const Expr keys = encoderList(node, "keys");
    const Expr values = encoderList(node, "values");
    require(keys.dim(0) == values.dim(0), "expected a value for each key");
    const Expr x = node.input(0);
    const Expr fallback = reshape(encoderDefault(node, values.dtype()), {1});
    const Ints order = ascendingOrder(*keys.constant());
    Expr y = broadcastTo(reshape(fallback, {}), x.shape());
    if (!order.empty()) {
        const Expr positions = b.integers(DType::I32, order);
        const Expr table = concat({fallback, gather(values, positions, 0)}, 0);
        y = gather(table, findInSorted(gather(keys, positions, 0), x), 0);
    }
    if (std::ssize(order) < keys.constant()->size()) {
        const Expr lastNaN = slice(reverse(truePositions(isNaN(keys)), 0), 0, 0, 1);
        y = where(isNaN(x), reshape(gather(values, lastNaN, 0), {}), y);
    }
    return y;
}

Results importZipMap(OnnxNode& node) {
    std::vector<std::string> classes;
    for (const std::string& name : node.texts("classlabels_strings", std::vector<std::string>{})) {
        classes.push_back(fmt::format("'{}'", name));
    }
    for (const std::int64_t label : node.integers("classlabels_int64s", Ints{})) {
        classes.push_back(std::to_string(label));
    }
    const Expr probabilities = asSamples(node.input(0));
    require(!provablyDifferent(probabilities.dim(1), std::ssize(classes)),
            "{} does not fit {} labels", probabilities.type(), classes.size());
    node.warn(Reason::InterfaceType,
              fmt::format("its maps become the rows of a tensor, with a column for each class: {}",
                          fmt::join(classes, ", ")));
    return probabilities;
}

} // namespace

Importers mlImporters() {
    const Importers own{
        {"ArrayFeatureExtractor", 1, importArrayFeatureExtractor, kMlDomain},
        {"Binarizer", 1, importBinarizer, kMlDomain},
        {"FeatureVectorizer", 1, importFeatureVectorizer, kMlDomain},
        {"Imputer", 1, importImputer, kMlDomain},
        limited({"LabelEncoder", 2, importLabelEncoder, kMlDomain},
                "Numeric keys and values only."),
        {"Normalizer", 1, importNormalizer, kMlDomain},
        limited({"OneHotEncoder", 1, importOneHotEncoder, kMlDomain},
                "Integer categories only. An unknown one gives zeros."),
        {"Scaler", 1, importScaler, kMlDomain},
        limited({"ZipMap", 1, importZipMap, kMlDomain}, "It gives its tensor of probabilities."),
    };
    return concatenated(concatenated(own, linearModelImporters()),
                        concatenated(supportVectorImporters(), treeEnsembleImporters()));
}

} // namespace circlet::frontend
