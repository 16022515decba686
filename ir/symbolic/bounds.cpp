// Bounds on a Dim, and the proofs that follow from them.
#include "ir/symbolic/polynomial.h"

#include <algorithm>

namespace circlet {
namespace {

/// How many atoms one proof may open. Each can double its work.
constexpr int kProofDepth = 4;
/// Larger coefficients are not rescaled, so that a proof cannot overflow.
constexpr Interval kModest{-(std::int64_t{1} << 24), std::int64_t{1} << 24};

bool isModest(const Dim& dim) {
    return kModest.contains(Interval::exactly(dim.constantTerm())) &&
           std::ranges::all_of(dim.terms(), [](const Term& term) {
               return kModest.contains(Interval::exactly(term.coefficient));
           });
}

/// Bounds each term alone, and so misses that two terms move together.
Interval termwiseBounds(const Dim& dim) {
    Interval sum = Interval::exactly(dim.constantTerm());
    for (const Term& term : dim.terms()) {
        Interval product = Interval::exactly(term.coefficient);
        for (const AtomPtr& factor : term.factors) {
            product = product * factor->bounds;
        }
        sum = sum + product;
    }
    return sum;
}

Interval boundsOf(const Dim& dim, int depth);

/// Bounds `rest + scale*atom` by what the atom is made of, so that shared symbols cancel.
Interval boundsThrough(const Dim& rest, std::int64_t scale, const Atom& atom, int depth) {
    if (atom.kind == Atom::Kind::FloorDiv) {
        if (!atom.rhs.isStatic()) {
            return {};
        }
        // k*(x//k) is x less a remainder below k.
        const std::int64_t k = atom.rhs.value();
        const Interval scaled = boundsOf(rest * k + atom.lhs * scale, depth) -
                                (Interval{0, k - 1} * Interval::exactly(scale));
        return floorDiv(scaled + Interval{k - 1, 0}, Interval::exactly(k));
    }
    const Interval left = boundsOf(rest + atom.lhs * scale, depth);
    const Interval right = boundsOf(rest + atom.rhs * scale, depth);
    if (atom.kind == Atom::Kind::Broadcast) {
        return hull(left, right);
    }
    return (atom.kind == Atom::Kind::Min) == (scale > 0) ? min(left, right) : max(left, right);
}

Interval boundsOf(const Dim& dim, int depth) {
    Interval bounds = termwiseBounds(dim);
    if (depth == 0 || dim.terms().size() < 2 || !isModest(dim)) {
        return bounds;
    }
    int opened = 0;
    for (const Term& term : dim.terms()) {
        const Atom& atom = *term.factors.front();
        if (term.factors.size() > 1 || atom.kind == Atom::Kind::Symbol || !isModest(atom.lhs) ||
            !isModest(atom.rhs)) {
            continue;
        }
        const Interval other =
            boundsThrough(dim - Dim(0, {term}), term.coefficient, atom, depth - 1);
        bounds = {std::max(bounds.lo, other.lo), std::min(bounds.hi, other.hi)};
        if (++opened == 2) {
            break;
        }
    }
    return bounds;
}

/// Whether `a + margin <= b`, for a margin of 0 or 1.
bool provablyBelow(const Dim& a, const Dim& b, std::int64_t margin) {
    const Interval left = a.isStatic() ? Interval::exactly(a.value()) : a.bounds();
    const Interval right = b.isStatic() ? Interval::exactly(b.value()) : b.bounds();
    if (margin == 0 ? left.hi <= right.lo : left.hi < right.lo) {
        return true;
    }
    // Only where both vary can their difference have better bounds than each of them.
    if (a.isStatic() || b.isStatic()) {
        return false;
    }
    // Sentinels such as INT64_MAX would overflow the difference.
    const Interval safe{INT64_MIN / 4, INT64_MAX / 4};
    if (!safe.contains(Interval::exactly(a.constantTerm())) ||
        !safe.contains(Interval::exactly(b.constantTerm()))) {
        return false;
    }
    return (b - a).bounds().lo >= margin;
}

} // namespace

Interval Dim::bounds() const {
    return boundsOf(*this, kProofDepth);
}

bool provablyLessEqual(const Dim& a, const Dim& b) {
    return provablyBelow(a, b, 0);
}

bool provablyLess(const Dim& a, const Dim& b) {
    return provablyBelow(a, b, 1);
}

bool provablyDifferent(const Dim& a, const Dim& b) {
    return a != b && (provablyLess(a, b) || provablyLess(b, a));
}

} // namespace circlet
