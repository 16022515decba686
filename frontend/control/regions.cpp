#include "frontend/control/regions.h"

#include "frontend/graph/graph_importer.h"
#include "frontend/graph/guesses.h"
#include "ir/build/control_flow.h"

#include <fmt/format.h>

#include <algorithm>

namespace circlet::frontend {
namespace {

void requireSameRanks(const Types& first, const Exprs& second) {
    for (std::size_t index = 0; index < std::min(first.size(), second.size()); ++index) {
        if (first[index].rank() != second[index].rank()) {
            throw RanksDiffer(Reason::UnknownRank, fmt::format("a result is both {} and {}",
                                                               first[index], second[index].type()));
        }
    }
}

} // namespace

void preview(Builder& b, const Types& parameters, const std::function<void(const Exprs&)>& build) {
    Values captures;
    OpenRegion scratch(b.graph(), captures, parameters);
    b.within(scratch, [&] {
        build(b[scratch.parameters()]);
        return Exprs{};
    });
}

StackTypes::StackTypes(GraphImporter& b) : b_(b), firstInnerSymbol_(b.symbolCount()) {}

Data StackTypes::first(Data data) {
    for (std::size_t position = 0; position < data.size(); ++position) {
        if (!data[position].isSequence()) {
            continue;
        }
        const Sequence& sequence = data[position].sequence();
        if (sequence.isList() && !types_.contains(position)) {
            continue;
        }
        std::optional<ElementType>& type = types_[position];
        if (const auto own = sequence.elementType()) {
            type = type.value_or(*own).joined(*own);
            for (std::optional<Dim>& size : type->sizes) {
                if (size && b_.usesSymbolsFrom(firstInnerSymbol_, *size)) {
                    size.reset();
                }
            }
        }
        if (type) {
            data[position] = sequence.stacked(b_, *type);
        }
    }
    return data;
}

Data StackTypes::second(Data data, const Data& pattern) {
    for (std::size_t position = 0; position < data.size(); ++position) {
        if (haveSameStructure(pattern.at(position), data[position])) {
            continue;
        }
        if (!pattern[position].isSequence() || !data[position].isSequence()) {
            fail(Reason::UnsupportedType, "whether an optional has a value depends on data");
        }
        types_.try_emplace(position);
    }
    data = first(std::move(data));
    if (!std::ranges::equal(pattern, data, haveSameStructure)) {
        throw Widened{};
    }
    return data;
}

Data buildBranches(GraphImporter& b, const Expr& condition,
                   const std::function<Data(bool holds)>& buildBranch) {
    if (const auto known = condition.uniformValue()) {
        return buildBranch(*known != 0);
    }
    StackTypes stacks(b);
    while (true) {
        std::optional<Data> pattern;
        Types types;
        bool restsOnGuess = false;
        const auto buildThen = [&] {
            pattern = stacks.first(buildBranch(true));
            restsOnGuess = std::ranges::any_of(*pattern, isGuessed);
            Exprs tensors = flatten(*pattern);
            std::ranges::transform(tensors, std::back_inserter(types), &Expr::type);
            return tensors;
        };
        const auto buildElse = [&] {
            const Data results = stacks.second(buildBranch(false), pattern.value());
            Exprs tensors = flatten(results);
            if (!restsOnGuess && std::ranges::none_of(results, isGuessed)) {
                requireSameRanks(types, tensors);
            }
            return tensors;
        };
        try {
            const Exprs tensors = buildIf(condition, buildThen, buildElse);
            return unflatten(pattern.value(), tensors);
        } catch (const StackTypes::Widened&) {
            continue;
        } catch (const EmptySequence&) {
            // That branch cannot run, as when it reads a list that a later iteration will fill.
            return buildBranch(pattern.has_value());
        }
    }
}

} // namespace circlet::frontend
