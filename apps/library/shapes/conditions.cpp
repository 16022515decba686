// The ops of a model state their needs in many forms, and over and over. This file gathers them,
// and turns them into the few statements that a person would write.
#include "apps/library/shapes/conditions.h"

#include "ir/ops/movement.h"
#include "ir/ops/network.h"
#include "ir/symbolic/polynomial.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <ranges>
#include <set>

namespace circlet {
namespace {

/// Each remainder of a period is tried.
constexpr std::int64_t kMaxPeriod = 4096;
constexpr std::size_t kMaxRemainders = 8;

std::int64_t valueAt(const Dim& size, const std::string& symbol, std::int64_t value) {
    return size.substitute({{symbol, value}}).value();
}

/// A step of the symbols after which every division in `size` is at the same remainder again.
std::int64_t periodOf(const Dim& size, std::map<Digest, std::int64_t>& known) {
    if (const auto found = known.find(size.digest()); found != known.end()) {
        return found->second;
    }
    std::int64_t period = 1;
    for (const Term& term : size.terms()) {
        for (const AtomPtr& atom : term.factors) {
            if (atom->kind == Atom::Kind::FloorDiv && atom->rhs.isStatic()) {
                const std::int64_t own =
                    periodOf(atom->lhs, known) * std::min(atom->rhs.value(), kMaxPeriod + 1);
                period = std::min(std::lcm(period, own), kMaxPeriod + 1);
            }
        }
    }
    return known[size.digest()] = period;
}

/// `difference relation 0`, with no negative term on either side.
std::string relationText(const Dim& difference, std::string_view relation) {
    Dim positive = std::max<std::int64_t>(difference.constantTerm(), 0);
    for (const Term& term : difference.terms()) {
        positive = positive + (term.coefficient > 0 ? Dim(0, {term}) : Dim(0));
    }
    return fmt::format("{} {} {}", positive, relation, positive - difference);
}

std::string operandText(const Dim& size) {
    return size.isStatic() || size.symbolName() ? toString(size) : fmt::format("({})", size);
}

bool isEitherSign(const Dim& a, const Dim& b) {
    return a == b || a == -b;
}

/// If `difference` is an atom less one of its operands: that operand, then the other.
std::optional<std::pair<Dim, Dim>> operandsIn(const Dim& difference, Atom::Kind kind) {
    for (const Term& term : difference.terms()) {
        const Atom& atom = *term.factors.front();
        const Dim whole(0, {Term{1, {term.factors.front()}}});
        for (const auto& operands :
             {std::pair(atom.lhs, atom.rhs), std::pair(atom.rhs, atom.lhs)}) {
            if (atom.kind == kind && isEitherSign(difference, whole - operands.first)) {
                return operands;
            }
        }
    }
    return std::nullopt;
}

/// `difference == 0`, in its plainest form.
std::string equationText(const Dim& difference) {
    for (const Term& term : difference.terms()) {
        for (const AtomPtr& atom : term.factors) {
            if (atom->kind == Atom::Kind::FloorDiv &&
                isEitherSign(difference, floorMod(atom->lhs, atom->rhs))) {
                return fmt::format("{} % {} == 0", operandText(atom->lhs), operandText(atom->rhs));
            }
        }
    }
    if (const auto operands = operandsIn(difference, Atom::Kind::Min)) {
        return relationText(operands->first - operands->second, "<=");
    }
    if (const auto operands = operandsIn(difference, Atom::Kind::Max)) {
        return relationText(operands->first - operands->second, ">=");
    }
    return relationText(difference, "==");
}

/// The simplest size that is 1 exactly where `size` is.
Dim whatMakesOne(const Dim& size) {
    const Atom* atom = asAtom(size);
    if (atom && atom->kind == Atom::Kind::Min && provablyLess(1, atom->rhs)) {
        return whatMakesOne(atom->lhs);
    }
    const bool isRight = atom && atom->kind == Atom::Kind::Min && provablyLess(1, atom->lhs);
    return isRight ? whatMakesOne(atom->rhs) : size;
}

/// The values of one symbol that are allowed, as a pattern that repeats.
class Remainders {
public:
    /// False if the two patterns together would be too long.
    bool require(const Dim& difference, const std::string& symbol, std::int64_t period) {
        std::vector<bool> both(std::lcm(std::ssize(allowed_), period));
        if (std::ssize(both) > kMaxPeriod) {
            return false;
        }
        for (std::int64_t value = 0; value < std::ssize(both); ++value) {
            both[value] = allows(value) && valueAt(difference, symbol, value) == 0;
        }
        allowed_ = std::move(both);
        return true;
    }

    bool allows(std::int64_t value) const { return allowed_[value % std::ssize(allowed_)]; }

    /// None if every value is allowed.
    std::optional<std::string> text(const Dim& symbol) const {
        const auto values = std::views::iota(std::int64_t{0}, std::ssize(allowed_));
        std::int64_t period = 1;
        while (!std::ranges::all_of(
            values, [&](std::int64_t value) { return allows(value) == allows(value + period); })) {
            ++period;
        }
        Ints kept;
        std::ranges::copy_if(range(0, period), std::back_inserter(kept),
                             [&](std::int64_t value) { return allows(value); });
        if (std::ssize(kept) == period) {
            return std::nullopt;
        }
        if (kept.size() == 1) {
            return fmt::format("{} % {} == {}", symbol, period, kept.front());
        }
        if (kept.size() > kMaxRemainders && kept.back() - kept.front() + 1 == std::ssize(kept)) {
            return fmt::format("{} <= {} % {} <= {}", kept.front(), symbol, period, kept.back());
        }
        return fmt::format("{} % {} in ({})", symbol, period, fmt::join(kept, ", "));
    }

private:
    std::vector<bool> allowed_{true};
};

class Conditions {
public:
    explicit Conditions(Symbols ofInputs) : symbols_(std::move(ofInputs)) {}

    void add(std::string text) {
        if (std::ranges::find(others_, text) == others_.end()) {
            others_.push_back(std::move(text));
        }
    }

    void requireEqual(const Dim& a, const Dim& b) {
        if (!isAboutInputs(a - b)) {
            return;
        }
        const Dim difference = passes::withoutCommonFactors(a - b);
        if (!seen_.insert(difference.digest()).second) {
            return;
        }
        if (const auto operands = operandsIn(difference, Atom::Kind::Broadcast)) {
            requireBroadcast(operands->first, operands->second, {operands->second});
        } else if (!addAsRemainders(difference)) {
            add(equationText(difference));
        }
    }

    /// `a` must equal `b`, unless one of `stretchable` is 1.
    void requireBroadcast(const Dim& a, const Dim& b, Dims stretchable) {
        if (!isAboutInputs(a - b) || std::ranges::count(stretchable, 1) > 0) {
            return;
        }
        std::erase_if(stretchable, [](const Dim& size) { return provablyDifferent(size, 1); });
        if (stretchable.empty()) {
            requireEqual(a, b);
            return;
        }
        const Dim difference = passes::withoutCommonFactors(a - b);
        std::set<std::string> exceptions;
        for (const Dim& size : stretchable | std::views::transform(whatMakesOne)) {
            // For `n == min(n, 512)`, say, that `n` is 1 is no exception.
            if (!size.symbolName() || difference.substitute({{*size.symbolName(), 1}}) != 0) {
                exceptions.insert(" or " + equationText(size - 1));
            }
        }
        add(fmt::format("{}{}", equationText(difference), fmt::join(exceptions, "")));
    }

    /// `test` is 0 or 1.
    void requireTrue(const Dim& test) {
        if (!isAboutInputs(test)) {
            return;
        }
        for (const Dim& symbol : std::views::values(symbolsIn(test))) {
            if (const Dim isOne = isEqual(symbol, 1); test == isOne || test == 1 - isOne) {
                add(fmt::format("{} {} 1", symbol, test == isOne ? "==" : "!="));
                return;
            }
        }
        add(fmt::format("{} == 1", test));
    }

    /// `size` never falls as the inputs grow.
    void requirePositive(const Dim& size) {
        if (!isAboutInputs(size) || provablyLess(0, size)) {
            return;
        }
        const Symbols symbols = symbolsIn(size);
        if (symbols.size() > 1) {
            add(fmt::format("{} >= 1", size));
            return;
        }
        const auto& [name, symbol] = *symbols.begin();
        std::int64_t& least = least_.try_emplace(name, symbol.bounds().lo).first->second;
        const auto isEmpty = [&](std::int64_t value) { return valueAt(size, name, value) < 1; };
        if (isEmpty(least)) {
            const auto larger = std::views::iota(least, symbol.bounds().hi + 1);
            least += std::ranges::partition_point(larger, isEmpty) - larger.begin();
        }
    }

    std::vector<std::string> text() const {
        std::vector<std::string> lines;
        for (const auto& [name, symbol] : symbols_) {
            if (const auto remainders = remainders_.find(name); remainders != remainders_.end()) {
                if (const auto line = remainders->second.text(symbol)) {
                    lines.push_back(*line);
                }
            }
            if (least_.contains(name) && least_.at(name) > symbol.bounds().lo) {
                lines.push_back(fmt::format("{} >= {}", symbol, least_.at(name)));
            }
        }
        return concatenated(std::move(lines), others_);
    }

private:
    /// What depends on data is nothing that a user could meet by choosing sizes.
    bool isAboutInputs(const Dim& size) const {
        return !size.isStatic() && std::ranges::all_of(symbolsIn(size), [&](const auto& symbol) {
            return symbols_.contains(symbol.first);
        });
    }

    bool addAsRemainders(const Dim& difference) {
        const Symbols symbols = symbolsIn(difference);
        const auto& [name, symbol] = *symbols.begin();
        const std::int64_t period = periodOf(difference, periods_);
        return symbols.size() == 1 && period <= kMaxPeriod &&
               difference.substitute({{name, symbol + period}}) == difference &&
               remainders_[name].require(difference, name, period);
    }

    Symbols symbols_; ///< The inputs'.
    std::set<Digest> seen_;
    std::map<Digest, std::int64_t> periods_;
    std::map<std::string, Remainders> remainders_;
    std::map<std::string, std::int64_t> least_;
    std::vector<std::string> others_;
};

/// Among the first `axes` axes of the operands that are not scalars.
void requireBroadcasts(const Node& node, int axes, const Graph& graph, Conditions& conditions) {
    for (int axis = 0; axis < axes; ++axis) {
        Dim size = 1;
        for (const Value operand : node.op.operands()) {
            if (const Shape& shape = graph.type(operand).shape; !shape.empty()) {
                conditions.requireBroadcast(size, shape[axis], {size, shape[axis]});
                size = broadcast(size, shape[axis]);
            }
        }
    }
}

void addNeedsOf(const Node& node, const Graph& graph, Conditions& conditions) {
    const Type& result = node.types.front();
    if (node.op.traits().layout == Layout::Elementwise) {
        requireBroadcasts(node, result.rank(), graph, conditions);
    } else if (node.op.is<MatMulOp>()) {
        requireBroadcasts(node, result.rank() - 2, graph, conditions);
    } else if (const auto* op = node.op.as<BroadcastOp>()) {
        for (int axis = 0; axis < result.rank(); ++axis) {
            const Dim& size = graph.type(op->input).shape[axis];
            conditions.requireBroadcast(size, result.shape[axis], {size});
        }
    } else if (node.op.is<ConvOp>() || node.op.is<PoolOp>()) {
        for (const Dim& size : subrange(result.shape, 1, result.rank() - 1)) {
            conditions.requirePositive(size);
        }
    }
}

} // namespace

std::vector<std::string> conditionsOf(const passes::SolvedGraph& solved, const Dims& premises) {
    // Empty inputs would add many special cases that tell nobody anything.
    Symbols symbols = passes::inputSymbolsOf(solved.graph);
    for (auto& [name, symbol] : symbols) {
        symbol = withBounds(symbol, max(symbol.bounds(), Interval::exactly(1)));
    }
    const Graph graph = passes::withSymbols(solved.graph, symbols);

    Conditions conditions(symbols);
    for (const auto& [name, value] : solved.replacements) {
        conditions.add(fmt::format("{} == {}", Dim::symbol(name, {}), value));
    }
    for (const Dim& premise : premises) {
        conditions.requireTrue(premise.substitute(solved.replacements));
    }
    for (const auto& [lhs, rhs] : passes::impliedEqualities(graph)) {
        conditions.requireEqual(lhs, rhs);
    }
    for (const Node& node : graph.nodes) {
        if (!node.types.empty() && (!node.origin || !node.origin->guessed)) {
            addNeedsOf(node, graph, conditions);
        }
    }
    return conditions.text();
}

} // namespace circlet
