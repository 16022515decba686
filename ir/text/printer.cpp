#include "ir/support/scanner.h"
#include "ir/symbolic/polynomial.h"
#include "ir/symbolic/symbol.h"
#include "ir/text/text.h"

#include <boost/algorithm/hex.hpp>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

namespace circlet {
namespace {

/// Larger constants are written as their bytes, which is shorter and much faster.
constexpr std::int64_t kMaxListedElements = 64;
/// A longer part of a size gets a name, since written out it can double with each layer.
constexpr double kMaxInlineLength = 40;

std::string elementsText(const Constant& constant) {
    if (!isFloat(constant.dtype())) {
        return fmt::to_string(fmt::join(constant.integers(), ", "));
    }
    const std::vector<double> reals = constant.reals();
    return constant.dtype() == DType::F64
               ? fmt::to_string(fmt::join(reals, ", "))
               : fmt::to_string(fmt::join(std::vector<float>(reals.begin(), reals.end()), ", "));
}

std::string contentsText(const Constant& constant) {
    const std::vector<std::byte> bytes = constant.bytes();
    const int width = byteWidth(constant.dtype());
    if (constant.size() > 1 && std::equal(bytes.begin() + width, bytes.end(), bytes.begin())) {
        return elementsText(Constant::fromBytes(constant.dtype(), {}, subrange(bytes, 0, width)));
    }
    if (constant.size() <= kMaxListedElements) {
        return elementsText(constant);
    }
    const auto* first = reinterpret_cast<const char*>(bytes.data());
    std::string digits(2 * bytes.size(), '0');
    boost::algorithm::hex_lower(first, first + bytes.size(), digits.data());
    return "hex \"" + digits + '"';
}

std::string originText(const Origin& origin) {
    std::vector<std::string> fields;
    for (const auto& [name, text] :
         {std::pair("op", &origin.op), {"node", &origin.node}, {"scope", &origin.modulePath}}) {
        if (!text->empty()) {
            fields.push_back(fmt::format("{}={}", name, quoteName(*text)));
        }
    }
    if (origin.position != 0) {
        fields.push_back(fmt::format("position={}", origin.position));
    }
    if (origin.learned) {
        fields.emplace_back("learned=true");
    }
    if (origin.inHalves) {
        fields.emplace_back("inHalves=true");
    }
    if (origin.guessed) {
        fields.emplace_back("guessed=true");
    }
    return fmt::format("@({})", fmt::join(fields, ", "));
}

std::string declarationOf(const Atom& symbol) {
    return fmt::format(
        "symbol {} [{}, {}]{}{}\n", quoteName(symbol.name), symbol.bounds.lo, symbol.bounds.hi,
        symbol.declaredName.empty() ? "" : " declared " + quoteName(symbol.declaredName),
        symbol.presumedPositive ? " presumed_positive" : "");
}

class Printer {
public:
    std::string document(const Graph& graph) {
        const std::string body = "graph " + print(graph) + "\n";
        // What is known of one symbol may mention further ones.
        std::map<std::string, std::string> declarations;
        std::map<std::string, std::string> broadcasts;
        while (declarations.size() < symbols_.size()) {
            for (const auto& [name, symbol] : Symbols(symbols_)) {
                const Atom& atom = *asAtom(symbol);
                if (declarations.emplace(name, declarationOf(atom)).second &&
                    !atom.broadcastsTo.empty()) {
                    broadcasts[name] = fmt::format("broadcast {} to {}\n", quoteName(name),
                                                   print(atom.broadcastsTo));
                }
            }
        }
        return fmt::format("{}{}{}{}", fmt::join(std::views::values(declarations), ""),
                           definitions_, fmt::join(std::views::values(broadcasts), ""), body);
    }

private:
    std::string print(const Graph& graph) {
        const std::string outer = indent_;
        indent_ += "  ";
        std::string text = "{\n";
        for (NodeId id = 0; id < graph.size(); ++id) {
            text += fmt::format("{}%{} = {}\n", indent_, id, print(graph.node(id)));
        }
        text += indent_ + "return" + (graph.outputs.empty() ? "" : " ") +
                commaSeparated(graph.outputs) + "\n";
        indent_ = outer;
        return text + indent_ + "}";
    }

    std::string print(const Node& node) {
        std::string text =
            fmt::format("{}({})", node.op.traits().name, fmt::join(fields(node.op), ", "));
        if (!node.sizes.empty()) {
            text += " sizes " + print(node.sizes);
        }
        if (!node.types.empty()) {
            text += " : " + commaSeparated(node.types);
        }
        if (node.origin) {
            text += " " + originText(*node.origin);
        }
        return text;
    }

    std::vector<std::string> fields(const Op& op) {
        const auto textOf = [&](FieldRef field) {
            return std::visit(Overloaded{
                                  [](const EnumField& choice) {
                                      return std::string(choice.names[*choice.value]);
                                  },
                                  [&](const auto* value) { return print(*value); },
                              },
                              field);
        };
        std::map<std::string_view, std::string> defaults;
        Op(op.info()).readFields(
            [&](std::string_view name, FieldRef field) { defaults[name] = textOf(field); });

        std::vector<std::string> texts;
        op.readFields([&](std::string_view name, FieldRef field) {
            const std::string text = textOf(field);
            // A kind or an axis says something even at its default.
            const bool telling = (std::holds_alternative<EnumField>(field) && text != "None") ||
                                 std::holds_alternative<Axis*>(field) ||
                                 std::holds_alternative<DType*>(field);
            if (telling || text != defaults[name]) {
                texts.push_back(fmt::format("{}={}", name, text));
            }
        });
        return texts;
    }

    template <class T>
    std::string commaSeparated(const std::vector<T>& items) {
        std::string text;
        for (const T& item : items) {
            text += (text.empty() ? "" : ", ") + print(item);
        }
        return text;
    }

    template <class T>
    std::string print(const std::vector<T>& items) {
        return "[" + commaSeparated(items) + "]";
    }

    template <class Number>
        requires std::is_arithmetic_v<Number>
    std::string print(Number number) {
        return fmt::format("{}", number);
    }

    static std::string print(Value value) {
        if (!value) {
            return "none";
        }
        return value.index == 0 ? fmt::format("%{}", value.node)
                                : fmt::format("%{}/{}", value.node, value.index);
    }

    static std::string print(const Values& values) {
        std::vector<std::string> items;
        for (auto run = values.begin(); run != values.end();) {
            const auto end =
                std::find_if(run, values.end(), [&](Value next) { return next != *run; });
            items.push_back(print(*run) + (end - run > 1 ? fmt::format(" * {}", end - run) : ""));
            run = end;
        }
        return fmt::format("[{}]", fmt::join(items, ", "));
    }

    static std::string print(const Output& output) {
        return (output.name.empty() ? "" : quoteName(output.name) + ": ") + print(output.value);
    }
    static std::string print(Axis axis) { return std::to_string(axis.index); }
    static std::string print(const std::string& text) { return quoteName(text); }
    static std::string print(DType dtype) { return toString(dtype); }
    static std::string print(const Quantization& quantization) { return toString(quantization); }
    std::string print(const Permutation& permutation) { return print(permutation.axes); }
    std::string print(const Region& region) { return region ? print(*region) : "none"; }

    std::string print(const Dim& dim) {
        dim.collectSymbols(symbols_);
        return toString(abbreviated(dim));
    }

    Dim abbreviated(const Dim& dim) {
        if (dim.writtenLength() <= kMaxInlineLength) {
            return dim;
        }
        std::vector<Term> terms(dim.terms().begin(), dim.terms().end());
        for (Term& term : terms) {
            for (AtomPtr& factor : term.factors) {
                factor = factor->kind == Atom::Kind::Symbol ? factor : nameFor(*factor);
            }
        }
        return {dim.constantTerm(), std::move(terms)};
    }

    /// A symbol that a `let` line defines as `atom`.
    AtomPtr nameFor(const Atom& atom) {
        if (!names_.contains(atom.digest)) {
            Atom shorter = atom;
            shorter.lhs = abbreviated(atom.lhs);
            shorter.rhs = abbreviated(atom.rhs);
            const std::string name = fmt::format("size.{:016x}", atom.digest.low);
            definitions_ += fmt::format("let {} = {}\n", name, toString(fromAtom(shorter)));
            names_[atom.digest] = Dim::symbol(name, atom.bounds).terms().front().factors.front();
        }
        return names_.at(atom.digest);
    }

    std::string print(const Type& type) {
        return print(type.dtype) + print(type.shape) +
               (type.quantization ? print(type.quantization) : "");
    }

    std::string print(const Constant& constant) {
        return print(constant.dtype()) + print(constant.shape()) + "{" + contentsText(constant) +
               "}";
    }

    std::string indent_;
    Symbols symbols_;
    std::map<Digest, AtomPtr> names_;
    std::string definitions_;
};

} // namespace

std::string toText(const Graph& graph) {
    return Printer().document(graph);
}

} // namespace circlet
