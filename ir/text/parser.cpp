#include "ir/graph/infer.h"
#include "ir/graph/verifier.h"
#include "ir/support/error.h"
#include "ir/support/limits.h"
#include "ir/support/scanner.h"
#include "ir/support/spelling.h"
#include "ir/symbolic/polynomial.h"
#include "ir/symbolic/symbol.h"
#include "ir/text/text.h"

#include <boost/algorithm/hex.hpp>

#include <algorithm>
#include <cctype>
#include <utility>

namespace circlet {
namespace {

class Parser {
public:
    explicit Parser(std::string_view text) : in_(text) {}

    Graph document() {
        while (in_.accept("symbol")) {
            statement([&] { declareSymbol(); });
        }
        while (in_.accept("let")) {
            statement([&] {
                const std::string name = in_.name();
                in_.expect("=");
                define(name, parse<Dim>());
            });
        }
        while (in_.accept("broadcast")) {
            statement([&] { noteBroadcasts(); });
        }
        in_.expect("graph");
        auto graph = parse<Graph>();
        if (!in_.atEnd()) {
            in_.error("expected the end");
        }
        return graph;
    }

private:
    struct Scope {
        Graph& graph;
        std::map<std::string, NodeId> nodes;
    };

    template <class T>
    T parse() {
        T value{};
        read(value);
        return value;
    }

    /// Gives a line to the errors of the code that checks what is parsed.
    void statement(const std::function<void()>& parseAndCheck) {
        const std::size_t start = in_.position();
        try {
            parseAndCheck();
        } catch (const Error& error) {
            if (error.reason() == Reason::MalformedModel) {
                throw;
            }
            in_.errorAt(start, error.what());
        }
    }

    void define(const std::string& name, const Dim& size) {
        require(symbols_.emplace(name, size).second, "'{}' is declared twice", name);
    }

    void declareSymbol() {
        const std::string name = in_.name();
        const auto bounds = parse<Ints>();
        require(bounds.size() == 2 && bounds[0] <= bounds[1],
                "expected the least and the greatest value");
        InputDim dim{.name = name, .bounds = {bounds[0], bounds[1]}};
        dim.declaredName = in_.accept("declared") ? in_.name() : "";
        dim.presumedPositive = in_.accept("presumed_positive");
        define(name, symbolFor(std::move(dim)));
    }

    void noteBroadcasts() {
        const auto symbol = parse<Dim>();
        require(symbol.symbolName() != nullptr, "expected a symbol");
        in_.expect("to");
        Atom atom = *asAtom(symbol);
        read(atom.broadcastsTo);
        symbols_[*symbol.symbolName()] = fromAtom(std::move(atom));
    }

    void read(Graph& graph) {
        const Scanner::Nested nested(in_);
        Scope scope{graph, {}};
        Scope* const outer = std::exchange(scope_, &scope);
        in_.expect("{");
        while (in_.peek() == '%') {
            statement([&] {
                const std::string label = nodeLabel();
                in_.expect("=");
                graph.nodes.push_back(node());
                require(scope.nodes.emplace(label, graph.size() - 1).second, "%{} is defined twice",
                        label);
                verifyNode(graph, graph.size() - 1);
            });
        }
        readList("return", "}", graph.outputs);
        scope_ = outer;
    }

    std::string nodeLabel() {
        in_.expect("%");
        return std::isdigit(static_cast<unsigned char>(in_.peek())) != 0
                   ? std::to_string(in_.integer())
                   : in_.name();
    }

    Node node() {
        const std::string name = in_.name();
        const auto info =
            std::ranges::find(allOps(), name, [](const OpInfo* op) { return op->traits.name; });
        if (info == allOps().end()) {
            in_.error("there is no op '" + name + "'");
        }
        Node result{.op = Op(**info)};
        in_.list("(", ")", [&] { readField(result.op); });
        if (in_.accept("sizes")) {
            read(result.sizes);
        }
        if (in_.accept(":")) {
            result.types = {parse<Type>()};
            while (in_.accept(",")) {
                result.types.push_back(parse<Type>());
            }
        } else {
            result.types = InferContext(scope_->graph).infer(result.op);
        }
        if (in_.accept("@")) {
            result.origin = std::make_shared<const Origin>(parse<Origin>());
        }
        return result;
    }

    void readField(Op& op) {
        const std::string wanted = in_.name();
        if (std::ranges::find(op.info().fields, wanted, &FieldInfo::name) ==
            op.info().fields.end()) {
            std::vector<std::string> names;
            for (const FieldInfo& field : op.info().fields) {
                names.emplace_back(field.name);
            }
            in_.error("there is no field '" + wanted + "'" + suggestion(wanted, names));
        }
        in_.expect("=");
        op.editFields([&](std::string_view name, FieldRef field) {
            if (name == wanted) {
                std::visit(Overloaded{[&](EnumField choice) { read(choice); },
                                      [&](auto* value) { read(*value); }},
                           field);
            }
        });
    }

    template <class T>
    void readList(std::string_view open, std::string_view close, std::vector<T>& items) {
        items.clear();
        in_.list(open, close, [&] { items.push_back(parse<T>()); });
    }

    template <class T>
    void read(std::vector<T>& items) {
        readList("[", "]", items);
    }

    void read(Values& values) {
        values.clear();
        in_.list("[", "]", [&] {
            const auto value = parse<Value>();
            const std::int64_t count = in_.accept("*") ? in_.integer() : 1;
            require(count > 0 && count <= limits::kNodes - std::ssize(values),
                    "an operand cannot be repeated {} times", count);
            values.insert(values.end(), count, value);
        });
    }

    void read(Axes& axes) { axes = parse<Ints>(); }
    void read(std::int64_t& integer) { integer = in_.integer(); }
    void read(double& real) { real = in_.real(); }
    void read(float& real) { real = in_.singleReal(); }
    void read(std::string& text) { text = in_.name(); }
    void read(Axis& axis) { axis = in_.integer(); }
    void read(Permutation& permutation) { read(permutation.axes); }
    void read(Region& region) { region = std::make_shared<const Graph>(parse<Graph>()); }

    void read(bool& flag) {
        flag = in_.accept("true");
        if (!flag) {
            in_.expect("false");
        }
    }

    void read(Origin& origin) {
        const std::map<std::string, std::string*> texts{
            {"op", &origin.op}, {"node", &origin.node}, {"scope", &origin.modulePath}};
        in_.list("(", ")", [&] {
            const std::string field = in_.name();
            in_.expect("=");
            if (texts.contains(field)) {
                read(*texts.at(field));
            } else if (field == "position") {
                origin.position = static_cast<int>(in_.integer());
            } else if (field == "guessed") {
                read(origin.guessed);
            } else if (field == "learned") {
                read(origin.learned);
            } else if (field == "inHalves") {
                read(origin.inHalves);
            } else {
                in_.error("an origin has no field '" + field + "'");
            }
        });
    }

    void read(EnumField choice) {
        const auto found = std::ranges::find(choice.names, in_.name());
        if (found == choice.names.end()) {
            in_.error("no such kind");
        }
        *choice.value = static_cast<std::uint8_t>(found - choice.names.begin());
    }

    void read(Value& value) {
        const std::size_t start = in_.position();
        const auto found = scope_->nodes.find(nodeLabel());
        const std::int64_t index = in_.accept("/") ? in_.integer() : 0;
        if (found == scope_->nodes.end() || index < 0 ||
            index >= std::ssize(scope_->graph.node(found->second).types)) {
            in_.errorAt(start, "the value is not defined");
        }
        value = {found->second, static_cast<std::uint32_t>(index)};
    }

    void read(Output& output) {
        if (in_.peek() != '%') {
            output.name = in_.name();
            in_.expect(":");
        }
        read(output.value);
    }

    void read(Dim& dim) {
        dim = parseDim(in_, [&](const std::string& name) {
            const auto found = symbols_.find(name);
            if (found == symbols_.end()) {
                in_.error("the symbol '" + name + "' is not declared");
            }
            return found->second;
        });
    }

    void read(DType& dtype) {
        const auto named = dtypeNamed(in_.name());
        if (!named) {
            in_.error("no such dtype");
        }
        dtype = *named;
    }

    void read(Quantization& quantization) {
        in_.expect("<");
        read(quantization.scales);
        in_.expect(",");
        read(quantization.zeroPoints);
        in_.expect(",");
        quantization.axis = static_cast<int>(in_.integer());
        in_.expect(">");
        require(quantization.scales.size() == quantization.zeroPoints.size(),
                "expected a zero point for each scale");
    }

    void read(Type& type) {
        read(type.dtype);
        read(type.shape);
        if (in_.peek() == '<') {
            read(type.quantization);
        }
    }

    void read(Constant& constant) {
        const auto dtype = parse<DType>();
        const auto shape = parse<Ints>();
        require(std::ranges::none_of(shape, [](std::int64_t size) { return size < 0; }),
                "a constant has a negative size");
        in_.expect("{");
        const Constant elements = in_.accept("hex") ? hexElements(dtype) : listedElements(dtype);
        // One element stands for all.
        constant = elements.size() == 1 ? elements.reshaped({}).broadcastTo(shape)
                                        : elements.reshaped(shape);
    }

    Constant hexElements(DType dtype) {
        const std::string digits = in_.name();
        in_.expect("}");
        std::vector<std::byte> bytes(digits.size() / 2);
        try {
            boost::algorithm::unhex(digits, reinterpret_cast<char*>(bytes.data()));
        } catch (const boost::algorithm::hex_decode_error&) {
            fail(Reason::InvalidNode, "expected two hexadecimal digits for each byte");
        }
        const Ints shape{std::ssize(bytes) / byteWidth(dtype)};
        return Constant::fromBytes(dtype, shape, std::move(bytes));
    }

    Constant listedElements(DType dtype) {
        if (!isFloat(dtype)) {
            Ints integers;
            readList("", "}", integers);
            return Constant::fromIntegers(dtype, {std::ssize(integers)}, integers);
        }
        std::vector<double> reals;
        in_.list("", "}",
                 [&] { reals.push_back(dtype == DType::F64 ? in_.real() : in_.singleReal()); });
        return Constant::fromReals(dtype, {std::ssize(reals)}, reals);
    }

    Scanner in_;
    Symbols symbols_;
    Scope* scope_ = nullptr;
};

} // namespace

Graph parseGraph(std::string_view text) {
    return Parser(text).document();
}

} // namespace circlet
