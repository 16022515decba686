#include "ir/symbolic/symbol.h"

#include "ir/symbolic/polynomial.h"

namespace circlet {

Dim symbolFor(InputDim dim) {
    return fromAtom({.kind = Atom::Kind::Symbol,
                     .name = std::move(dim.name),
                     .bounds = dim.bounds,
                     .declaredName = std::move(dim.declaredName),
                     .presumedPositive = dim.presumedPositive});
}

Symbols symbolsIn(const Dim& size) {
    Symbols symbols;
    size.collectSymbols(symbols);
    return symbols;
}

Dim withBounds(const Dim& symbol, Interval bounds) {
    Atom atom = *asAtom(symbol);
    atom.bounds = bounds;
    return fromAtom(std::move(atom));
}

Dim asDeclared(const Dim& size) {
    Symbols renamed;
    for (const auto& [name, symbol] : symbolsIn(size)) {
        Atom atom = *asAtom(symbol);
        if (!atom.declaredName.empty() && atom.declaredName != name) {
            atom.name = atom.declaredName;
            renamed.emplace(name, fromAtom(std::move(atom)));
        }
    }
    return size.substitute(renamed);
}

Shape asDeclared(Shape shape) {
    for (Dim& size : shape) {
        size = asDeclared(size);
    }
    return shape;
}

} // namespace circlet
