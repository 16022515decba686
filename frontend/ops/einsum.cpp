// Einsum, as a chain of matrix products.
#include "frontend/catalog/importers.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <utility>

namespace circlet::frontend {
namespace {

/// A label is a letter's code or, for the axes of an ellipsis, -1 for the last, -2 before it, ...
using Labels = Ints;

constexpr std::string_view kEllipsis = "...";

struct Factor {
    Expr value;
    Labels labels;
};

bool holds(const Labels& labels, std::int64_t label) {
    return std::ranges::find(labels, label) != labels.end();
}

int axisOf(const Labels& labels, std::int64_t label) {
    return static_cast<int>(std::ranges::find(labels, label) - labels.begin());
}

Labels among(Labels labels, const Labels& others) {
    std::erase_if(labels, [&](std::int64_t label) { return !holds(others, label); });
    return labels;
}

Labels except(Labels labels, const Labels& others) {
    std::erase_if(labels, [&](std::int64_t label) { return holds(others, label); });
    return labels;
}

// The equation

Labels lettersOf(std::string_view text) {
    require(std::ranges::all_of(text, [](unsigned char c) { return std::isalpha(c) != 0; }),
            "'{}' is not a list of subscripts", text);
    return {text.begin(), text.end()};
}

Labels labelsOf(std::string_view term, std::int64_t ellipsisRank) {
    const std::size_t dots = term.find(kEllipsis);
    if (dots == std::string_view::npos) {
        return lettersOf(term);
    }
    return concatenated(concatenated(lettersOf(term.substr(0, dots)), range(-ellipsisRank, 0)),
                        lettersOf(term.substr(dots + kEllipsis.size())));
}

std::vector<Factor> labelOperands(std::string_view terms, const Exprs& operands) {
    require(std::ranges::count(terms, ',') + 1 == std::ssize(operands),
            "'{}' does not describe {} operands", terms, operands.size());
    std::vector<Factor> factors;
    for (const Expr& operand : operands) {
        const std::string_view term = terms.substr(0, terms.find(','));
        terms.remove_prefix(std::min(term.size() + 1, terms.size()));
        const std::int64_t unnamed = operand.rank() - std::ssize(labelsOf(term, 0));
        Labels labels = labelsOf(term, std::max<std::int64_t>(unnamed, 0));
        require(std::ssize(labels) == operand.rank(), "'{}' does not fit {}", term, operand.type());
        factors.push_back({operand, std::move(labels)});
    }
    return factors;
}

/// Without a term of its own, the result has the ellipsis and the letters that occur once.
Labels resultLabels(std::optional<std::string_view> term, const std::vector<Factor>& factors) {
    std::map<std::int64_t, int> uses;
    for (const Factor& factor : factors) {
        for (const std::int64_t label : factor.labels) {
            ++uses[label];
        }
    }
    Labels labels;
    if (!term) {
        for (const auto& [label, count] : uses) {
            if (label < 0 || count == 1) {
                labels.push_back(label);
            }
        }
        return labels;
    }
    labels = labelsOf(*term, std::distance(uses.begin(), uses.lower_bound(0)));
    for (const std::int64_t label : labels) {
        require(uses.erase(label) == 1, "'{}' repeats a subscript or has a new one", *term);
    }
    return labels;
}

// The computation

Shape sizesOf(const Factor& factor, const Labels& labels) {
    Shape sizes;
    for (const std::int64_t label : labels) {
        sizes.push_back(holds(factor.labels, label) ? factor.value.dim(axisOf(factor.labels, label))
                                                    : 1);
    }
    return sizes;
}

/// The factor's axes in the order of `labels`, with one of size 1 for each label that it lacks.
Expr arranged(const Factor& factor, const Labels& labels) {
    Permutation order;
    for (const std::int64_t label : among(labels, factor.labels)) {
        order.axes.push_back(axisOf(factor.labels, label));
    }
    return reshape(transpose(factor.value, order), sizesOf(factor, labels));
}

/// Takes the diagonal wherever a label repeats.
Factor withDistinctLabels(Factor factor) {
    for (int axis = factor.value.rank() - 1; axis > 0; --axis) {
        const int first = axisOf(factor.labels, factor.labels[axis]);
        if (first != axis) {
            const Dim size = factor.value.dim(axis);
            const Expr adjacent = moveAxis(factor.value, axis, first + 1);
            const Expr merged = reshape(
                adjacent, withElement(withoutElement(adjacent.shape(), first), first, size * size));
            const Expr diagonal = iota(merged.builder(), DType::I32, size) * (size + 1);
            factor = {gather(merged, diagonal, first), withoutElement(factor.labels, axis)};
        }
    }
    return factor;
}

/// An axis of size 1 broadcasts, just as if the factor did not have it.
Factor withoutUnitAxes(const Factor& factor) {
    Labels labels = factor.labels;
    std::erase_if(labels,
                  [&](std::int64_t label) { return sizesOf(factor, {label}).front() == 1; });
    return {reshape(factor.value, sizesOf(factor, labels)), labels};
}

Factor summedTo(const Factor& factor, const Labels& needed) {
    Ints axes;
    for (const std::int64_t label : except(factor.labels, needed)) {
        axes.push_back(axisOf(factor.labels, label));
    }
    const Labels kept = among(factor.labels, needed);
    return {reshape(reduce(ReduceKind::Sum, factor.value, axes), sizesOf(factor, kept)), kept};
}

Factor stretched(const Factor& factor, const Labels& labels, const Shape& sizes) {
    Shape shape = factor.value.shape();
    for (std::size_t index = 0; index < labels.size(); ++index) {
        shape[axisOf(factor.labels, labels[index])] = sizes[index];
    }
    return {broadcastTo(factor.value, shape), factor.labels};
}

/// The product of two factors, summed over the labels that they share and that are not `needed`.
Factor contract(const Factor& a, const Factor& b, const Labels& needed) {
    const Labels shared = among(a.labels, b.labels);
    const Labels batch = among(shared, needed);
    const Labels inner = except(shared, needed);
    const Labels rows = except(a.labels, shared);
    const Labels columns = except(b.labels, shared);
    if (inner.empty()) {
        const Labels all = concatenated(a.labels, columns);
        const Expr left = arranged(a, all);
        return {left * arranged(b, all), all};
    }
    // A size that turns out to be 1 broadcasts, even along an axis that is summed over.
    const Shape depth = broadcastShapes(sizesOf(a, inner), sizesOf(b, inner));
    const auto matrices = [&](const Factor& given, const Labels& down, const Labels& across) {
        const Factor factor = stretched(given, inner, depth);
        const Shape matrix{product(sizesOf(factor, down)), product(sizesOf(factor, across))};
        return reshape(arranged(factor, concatenated(concatenated(batch, down), across)),
                       concatenated(sizesOf(factor, batch), matrix));
    };
    const Expr left = matrices(a, rows, inner);
    const Expr result = matmul(left, matrices(b, inner, columns));
    const Shape shape = concatenated(subrange(result.shape(), 0, std::ssize(batch)),
                                     concatenated(sizesOf(a, rows), sizesOf(b, columns)));
    return {reshape(result, shape), concatenated(batch, concatenated(rows, columns))};
}

Expr multiplyAll(const std::vector<Factor>& factors, const Labels& result) {
    const auto neededAfter = [&](std::size_t position) {
        Labels needed = result;
        for (const Factor& later : std::span(factors).subspan(position + 1)) {
            needed = concatenated(std::move(needed), later.labels);
        }
        return needed;
    };
    Factor total = summedTo(factors.front(), neededAfter(0));
    for (std::size_t position = 1; position < factors.size(); ++position) {
        const Labels needed = neededAfter(position);
        total = contract(total, summedTo(factors[position], concatenated(needed, total.labels)),
                         needed);
    }
    return arranged(total, result);
}

Results importEinsum(OnnxNode& node) {
    std::string text = node.text("equation");
    std::erase(text, ' ');
    const std::string_view equation = text;
    const std::size_t arrow = equation.find("->");

    std::vector<Factor> factors = labelOperands(equation.substr(0, arrow), node.inputsFrom(0));
    const Labels result = resultLabels(
        arrow == std::string_view::npos ? std::nullopt : std::optional(equation.substr(arrow + 2)),
        factors);
    for (Factor& factor : factors) {
        factor = withoutUnitAxes(withDistinctLabels(factor));
    }
    return multiplyAll(factors, result);
}

} // namespace

Importers einsumImporters() {
    return {layer({"Einsum", 12, importEinsum})};
}

} // namespace circlet::frontend
