// The operations on Dim that may leave an atom behind, each after trying to avoid one.
#include "ir/symbolic/dim.h"

#include "ir/support/error.h"
#include "ir/symbolic/polynomial.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <set>

namespace circlet {
namespace {

using Kind = Atom::Kind;

/// `(x//a + c)//b` is `(x + a*c)//(a*b)`, which keeps a chain of strided layers at one division.
std::optional<Dim> mergeDivisions(const Dim& numerator, std::int64_t divisor) {
    const Dim variable = numerator - numerator.constantTerm();
    const Atom* inner = asAtom(variable);
    if (!inner || inner->kind != Kind::FloorDiv || !inner->rhs.isStatic()) {
        return std::nullopt;
    }
    return floorDiv(inner->lhs + inner->rhs * numerator.constantTerm(), inner->rhs * divisor);
}

Dim divideByPositive(const Dim& numerator, std::int64_t divisor) {
    // Multiples of the divisor leave the division; what stays is reduced to lowest terms.
    std::vector<Term> whole;
    std::vector<Term> rest;
    std::int64_t common = divisor;
    for (const Term& term : numerator.terms()) {
        if (term.coefficient % divisor == 0) {
            whole.push_back({term.coefficient / divisor, term.factors});
        } else {
            rest.push_back(term);
            common = std::gcd(common, term.coefficient % divisor);
        }
    }
    for (Term& term : rest) {
        term.coefficient /= common;
    }
    const Dim quotient(floorDivide(numerator.constantTerm(), divisor), std::move(whole));
    const Dim offset = numerator.constantTerm() - Dim(quotient.constantTerm()) * divisor;
    const Dim remainder(offset.value() / common, std::move(rest));
    const std::int64_t reduced = divisor / common;

    if (const auto merged = mergeDivisions(remainder, reduced)) {
        return quotient + *merged;
    }
    return quotient + makeAtom(Kind::FloorDiv, remainder, reduced,
                               floorDiv(remainder.bounds(), Interval::exactly(reduced)));
}

/// Whether broadcasting `small` against `large` gives `large` whenever it is valid.
bool broadcastsInto(const Dim& small, const Dim& large) {
    if (small == 1 || provablyDifferent(large, 1)) {
        return true;
    }
    if (const Atom* atom = asAtom(small);
        atom && std::ranges::find(atom->broadcastsTo, large) != atom->broadcastsTo.end()) {
        return true;
    }
    // Only 0 against 1 gives the smaller size, and then `small` would have to be 0 on its own.
    return provablyLessEqual(small, large) && provablyLessEqual(min(large, 1), small);
}

/// Adds the sizes that `size` is the broadcast of, however they nest.
void collectBroadcast(const Dim& size, std::map<Digest, Dim>& parts, std::set<Digest>& seen) {
    const Atom* atom = asAtom(size);
    if (!atom || atom->kind != Kind::Broadcast) {
        parts.try_emplace(size.digest(), size);
    } else if (seen.insert(atom->digest).second) {
        collectBroadcast(atom->lhs, parts, seen);
        collectBroadcast(atom->rhs, parts, seen);
    }
}

/// Whether `large` has met every part of `small` already, or one that it broadcasts into.
bool absorbs(const Dim& large, const Dim& small) {
    const std::map<Digest, Dim> met = broadcastParts(large);
    return std::ranges::all_of(broadcastParts(small), [&](const auto& part) {
        return met.contains(part.first) ||
               std::ranges::any_of(std::views::values(met), [&](const Dim& other) {
                   return broadcastsInto(part.second, other);
               });
    });
}

Dim applyAtom(Kind kind, const Dim& lhs, const Dim& rhs) {
    switch (kind) {
    case Kind::FloorDiv:
        return floorDiv(lhs, rhs);
    case Kind::Min:
        return min(lhs, rhs);
    case Kind::Max:
        return max(lhs, rhs);
    default:
        return broadcast(lhs, rhs);
    }
}

// Expressions share their atoms, so both walks remember the ones they have seen.

void collect(const Dim& dim, std::map<std::string, Dim>& symbols, std::set<Digest>& seen) {
    for (const Term& term : dim.terms()) {
        for (const AtomPtr& atom : term.factors) {
            if (atom->kind == Kind::Symbol) {
                symbols.try_emplace(atom->name, 0, std::vector{Term{1, {atom}}});
            } else if (seen.insert(atom->digest).second) {
                collect(atom->lhs, symbols, seen);
                collect(atom->rhs, symbols, seen);
            }
        }
    }
}

class Substitution {
public:
    explicit Substitution(const std::map<std::string, Dim>& values,
                          std::map<Digest, Dim> atoms = {})
        : values_(values), done_(std::move(atoms)) {}

    Dim apply(const Dim& dim) {
        Dim sum = dim.constantTerm();
        for (const Term& term : dim.terms()) {
            Dim product = term.coefficient;
            for (const AtomPtr& atom : term.factors) {
                product = product * apply(atom);
            }
            sum = sum + product;
        }
        return sum;
    }

private:
    Dim apply(const AtomPtr& atom) {
        if (atom->kind == Kind::Symbol) {
            const auto found = values_.find(atom->name);
            return found != values_.end() ? found->second : Dim(0, {Term{1, {atom}}});
        }
        if (!done_.contains(atom->digest)) {
            done_.emplace(atom->digest, applyAtom(atom->kind, apply(atom->lhs), apply(atom->rhs)));
        }
        return done_.at(atom->digest);
    }

    const std::map<std::string, Dim>& values_;
    std::map<Digest, Dim> done_;
};

} // namespace

std::map<Digest, Dim> broadcastParts(const Dim& size) {
    std::map<Digest, Dim> parts;
    std::set<Digest> seen;
    collectBroadcast(size, parts, seen);
    return parts;
}

Dim substituteAtoms(const Dim& dim, const std::map<Digest, Dim>& values) {
    return dim.isStatic() ? dim : Substitution({}, values).apply(dim);
}

Dim floorDiv(const Dim& a, const Dim& b) {
    require(b != 0, "a size is divided by zero");
    if (a.isStatic() && b.isStatic()) {
        return floorDivide(a.value(), b.value());
    }
    if (b.isStatic()) {
        return b.value() > 0 ? divideByPositive(a, b.value()) : divideByPositive(-a, (-b).value());
    }
    if (const auto quotient = divideExactly(a, b)) {
        return *quotient;
    }
    return makeAtom(Kind::FloorDiv, a, b, floorDiv(a.bounds(), b.bounds()));
}

Dim ceilDiv(const Dim& a, const Dim& b) {
    return provablyLess(0, b) ? floorDiv(a + (b - 1), b) : -floorDiv(-a, b);
}

Dim floorMod(const Dim& a, const Dim& b) {
    return a - floorDiv(a, b) * b;
}

Dim min(const Dim& a, const Dim& b) {
    if (provablyLessEqual(a, b)) {
        return a;
    }
    return provablyLessEqual(b, a) ? b : makeAtom(Kind::Min, a, b, min(a.bounds(), b.bounds()));
}

Dim max(const Dim& a, const Dim& b) {
    if (provablyLessEqual(a, b)) {
        return b;
    }
    return provablyLessEqual(b, a) ? a : makeAtom(Kind::Max, a, b, max(a.bounds(), b.bounds()));
}

Dim clamp(const Dim& value, const Dim& lo, const Dim& hi) {
    return min(max(value, lo), hi);
}

Dim broadcast(const Dim& a, const Dim& b) {
    if (a == b || b == 1) {
        return a;
    }
    // A static size makes the better result, so it is tried first.
    const Dim& first = b.isStatic() ? b : a;
    const Dim& second = b.isStatic() ? a : b;
    if (broadcastsInto(second, first)) {
        return first;
    }
    if (broadcastsInto(first, second)) {
        return second;
    }
    if (absorbs(a, b)) {
        return a;
    }
    if (absorbs(b, a)) {
        return b;
    }
    return makeAtom(Kind::Broadcast, a, b, max(hull(a.bounds(), b.bounds()), Interval::exactly(0)));
}

Dim isLess(const Dim& a, const Dim& b) {
    if (provablyLess(a, b)) {
        return 1;
    }
    return provablyLessEqual(b, a) ? 0 : clamp(b - a, 0, 1);
}

Dim isEqual(const Dim& a, const Dim& b) {
    return 1 - isLess(a, b) - isLess(b, a);
}

Dim choose(const Dim& condition, const Dim& whenTrue, const Dim& whenFalse) {
    return condition * whenTrue + (1 - condition) * whenFalse;
}

void Dim::collectSymbols(std::map<std::string, Dim>& symbols) const {
    std::set<Digest> seen;
    collect(*this, symbols, seen);
}

Dim Dim::substitute(const std::map<std::string, Dim>& values) const {
    return isStatic() || values.empty() ? *this : Substitution(values).apply(*this);
}

} // namespace circlet
