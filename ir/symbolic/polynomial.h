#pragma once

#include "ir/symbolic/dim.h"

namespace circlet {

/// A factor that polynomial arithmetic cannot take apart.
struct Atom {
    enum class Kind : std::uint8_t { Symbol, FloorDiv, Min, Max, Broadcast };

    Kind kind;
    std::string name; ///< Of a symbol.
    Dim lhs, rhs;     ///< Of every other kind.
    Interval bounds;
    Digest digest;

    // Of a symbol for an input's size; see InputDim. Like the bounds, they are not in the digest.
    std::string declaredName;
    bool presumedPositive = false;
    Dims broadcastsTo; ///< It is 1, or equal to each of these.
};
using AtomPtr = std::shared_ptr<const Atom>;

/// A coefficient times a sorted product of atoms.
struct Term {
    std::int64_t coefficient = 0;
    std::vector<AtomPtr> factors;
};

/// Fills in the digest.
Dim fromAtom(Atom atom);
/// An atom as it stands; the functions of dim.h simplify before they come to this.
Dim makeAtom(Atom::Kind kind, const Dim& lhs, const Dim& rhs, Interval bounds);
/// Replaces the atoms, other than symbols, that have these digests.
Dim substituteAtoms(const Dim& dim, const std::map<Digest, Dim>& values);
/// The sizes that `size` is the broadcast of, however they nest, by their digests.
std::map<Digest, Dim> broadcastParts(const Dim& size);
/// The atom, if `dim` is exactly one.
const Atom* asAtom(const Dim& dim);

} // namespace circlet
