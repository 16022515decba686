#include "apps/library/shapes/program.h"

#include "ir/symbolic/polynomial.h"
#include "ir/symbolic/symbol.h"

#include <fmt/format.h>

#include <algorithm>

namespace circlet {
namespace {

std::string entryOf(const ShapedTensor& tensor) {
    return fmt::format("shape[{:?}]", tensor.name);
}

Shape shapeOf(const ShapedTensor& tensor) {
    return tensor.type ? tensor.type->shape : Shape();
}

class ProgramWriter {
public:
    explicit ProgramWriter(const ShapedTensors& outputs) {
        for (const ShapedTensor& output : outputs) {
            for (const Dim& size : shapeOf(output)) {
                size.collectSymbols(symbols_);
                countUses(size);
            }
        }
        unread_ = symbols_;
    }

    void readSymbols(const ShapedTensors& inputs) {
        // A dim that is a bare symbol is the plainer source, so formulas come second.
        for (const bool bare : {true, false}) {
            for (const ShapedTensor& input : inputs) {
                const Shape shape = shapeOf(input);
                for (std::size_t axis = 0; axis < shape.size(); ++axis) {
                    if (bare == (shape[axis].symbolName() != nullptr)) {
                        read(shape[axis], fmt::format("{}[{}]", entryOf(input), axis));
                    }
                }
            }
        }
        for (const auto& [name, symbol] : unread_) {
            lines_.push_back(fmt::format("# {} does not follow from the inputs' shapes", symbol));
        }
    }

    void writeShape(const ShapedTensor& output) {
        Shape shape = shapeOf(output);
        for (Dim& size : shape) {
            size = withTemporaries(size);
        }
        lines_.push_back(
            fmt::format("{} = {}", entryOf(output), output.type ? toString(shape) : "None"));
    }

    std::vector<std::string> take() && { return std::move(lines_); }

private:
    void countUses(const Dim& size) {
        for (const Term& term : size.terms()) {
            for (const AtomPtr& atom : term.factors) {
                if (++uses_[atom->digest] == 1) {
                    countUses(atom->lhs);
                    countUses(atom->rhs);
                }
            }
        }
    }

    /// Solves `declared == source`, if that is a multiple of an unread symbol plus what is known.
    void read(const Dim& declared, std::string source) {
        for (const Term& term : declared.terms()) {
            const Dim symbol(0, {Term{1, term.factors}});
            const std::string* name = symbol.symbolName();
            const Dim rest = declared - Dim(0, {term});
            const Symbols others = symbolsIn(rest);
            const auto isRead = [&](const auto& other) {
                return symbols_.contains(other.first) && !unread_.contains(other.first);
            };
            if (!name || !unread_.contains(*name) || !std::ranges::all_of(others, isRead)) {
                continue;
            }
            if (rest != 0) {
                const std::string change = toString(-rest);
                source += change.starts_with('-') ? " - " + change.substr(1) : " + " + change;
            }
            if (term.coefficient != 1) {
                source = fmt::format("({})//{}", source, term.coefficient);
            }
            lines_.push_back(fmt::format("{} = {}", symbol, source));
            unread_.erase(*name);
            return;
        }
    }

    Dim withTemporaries(const Dim& size) {
        Dim sum = size.constantTerm();
        for (const Term& term : size.terms()) {
            Dim product = term.coefficient;
            for (const AtomPtr& atom : term.factors) {
                product = product * withTemporaries(atom);
            }
            sum = sum + product;
        }
        return sum;
    }

    Dim withTemporaries(const AtomPtr& atom) {
        if (atom->kind == Atom::Kind::Symbol) {
            return {0, {Term{1, {atom}}}};
        }
        if (const auto known = temporaries_.find(atom->digest); known != temporaries_.end()) {
            return known->second;
        }
        const Dim lhs = withTemporaries(atom->lhs);
        Dim value = makeAtom(atom->kind, lhs, withTemporaries(atom->rhs), atom->bounds);
        if (uses_.at(atom->digest) == 1) {
            return value;
        }
        std::string name = fmt::format("t{}", temporaries_.size());
        while (symbols_.contains(name)) {
            name += '_';
        }
        lines_.push_back(fmt::format("{} = {}", name, value));
        return temporaries_[atom->digest] = Dim::symbol(name, atom->bounds);
    }

    Symbols symbols_; ///< Those that the outputs' sizes have.
    Symbols unread_;
    std::map<Digest, int> uses_;
    std::map<Digest, Dim> temporaries_;
    std::vector<std::string> lines_;
};

} // namespace

std::vector<std::string> sizeProgram(const ShapedTensors& inputs, const ShapedTensors& outputs) {
    ProgramWriter writer(outputs);
    writer.readSymbols(inputs);
    for (const ShapedTensor& output : outputs) {
        writer.writeShape(output);
    }
    return std::move(writer).take();
}

} // namespace circlet
