#include "ir/symbolic/emptiness.h"

#include "ir/symbolic/polynomial.h"
#include "ir/symbolic/symbol.h"

#include <algorithm>

namespace circlet {

bool mayTurnEmpty(const Dim& size) {
    if (provablyLess(0, size)) {
        return false;
    }
    Symbols symbols = symbolsIn(size);
    for (auto& [name, symbol] : symbols) {
        if (asAtom(symbol)->presumedPositive) {
            symbol = withBounds(symbol, max(symbol.bounds(), Interval::exactly(1)));
        }
    }
    return !provablyLess(0, size.substitute(symbols));
}

bool mayBeFedEmpty(const Dim& size) {
    const auto isFedEmpty = [](const auto& symbol) {
        const Atom& atom = *asAtom(symbol.second);
        return !atom.declaredName.empty() && !atom.presumedPositive && atom.bounds.lo == 0;
    };
    return std::ranges::any_of(symbolsIn(size), isFedEmpty) && mayTurnEmpty(size);
}

Dim beforeSpareSlice(const Dim& size) {
    return max(size, 0);
}

} // namespace circlet
