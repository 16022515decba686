#include "ir/support/error.h"
#include "ir/support/scanner.h"
#include "ir/symbolic/shape.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <random>

namespace circlet {
namespace {

constexpr Interval kSymbolBounds{0, 40};

Dim symbolNamed(const std::string& name) {
    return Dim::symbol(name, name == "n" ? Interval{1, INT32_MAX} : kSymbolBounds);
}

Dim parse(std::string_view text) {
    Scanner scanner(text);
    return parseDim(scanner, symbolNamed);
}

/// An expression, and what plain integer arithmetic gives for it.
struct Sample {
    Dim dim;
    std::int64_t value;
};

class Sampler {
public:
    explicit Sampler(unsigned seed) : random_(seed) {
        for (const char* name : {"a", "b", "c"}) {
            values_.emplace(name, below(kSymbolBounds.hi + 1));
        }
    }

    const std::map<std::string, Dim>& values() const { return values_; }

    Sample sample(int depth) {
        if (depth == 0) {
            const auto symbol = std::next(values_.begin(), below(3));
            const std::int64_t constant = below(13) - 4;
            return below(3) > 0 ? Sample{symbolNamed(symbol->first), symbol->second.value()}
                                : Sample{constant, constant};
        }
        const Sample x = sample(depth - 1);
        const Sample y = sample(static_cast<int>(below(depth)));
        const std::int64_t k = below(6) + 1;
        switch (below(9)) {
        case 0:
            return {x.dim + y.dim, x.value + y.value};
        case 1:
            return {x.dim - y.dim, x.value - y.value};
        case 2:
            return {x.dim * y.dim, x.value * y.value};
        case 3:
            return {floorDiv(x.dim, k), floorDivide(x.value, k)};
        case 4:
            return {floorMod(x.dim, k), x.value - (floorDivide(x.value, k) * k)};
        case 5:
            return {ceilDiv(x.dim, max(y.dim, 1)),
                    -floorDivide(-x.value, std::max<std::int64_t>(y.value, 1))};
        case 6:
            return {min(x.dim, y.dim), std::min(x.value, y.value)};
        case 7:
            return {max(x.dim, y.dim), std::max(x.value, y.value)};
        default:
            return {isEqual(x.dim, y.dim), x.value == y.value ? 1 : 0};
        }
    }

private:
    std::int64_t below(std::int64_t limit) { return static_cast<std::int64_t>(random_() % limit); }

    std::mt19937 random_;
    std::map<std::string, Dim> values_;
};

TEST_CASE("simplification, bounds, proofs and text agree with integer arithmetic") {
    for (unsigned seed = 0; seed < 1500; ++seed) {
        Sampler sampler(seed);
        const Sample x = sampler.sample(3);
        const Sample y = sampler.sample(2);
        INFO("seed ", seed, ": ", toString(x.dim), " and ", toString(y.dim));
        CHECK(x.dim.substitute(sampler.values()).value() == x.value);
        CHECK(x.dim.bounds().contains(Interval::exactly(x.value)));
        CHECK(parse(toString(x.dim)).substitute(sampler.values()).value() == x.value);
        CHECK((!provablyLessEqual(x.dim, y.dim) || x.value <= y.value));
        CHECK((!provablyDifferent(x.dim, y.dim) || x.value != y.value));
    }
}

TEST_CASE("equal sizes take one form") {
    constexpr auto kForms = std::to_array<std::array<const char*, 2>>({
        {"b + a", "a + b"},
        {"(a + 1)*(a - 1)", "a*a - 1"},
        {"(4*a + 6)//2", "2*a + 3"},
        {"((a - 1)//2 + 1 - 1)//2 + 1", "(a + 3)//4"},
        {"(8*a*b + 8*a*c)//(b + c)", "8*a"},
        {"a % 1", "0"},
        {"2*(a//2)", "2*(a//2)"},
        {"min(a, 2*(a//2))", "2*(a//2)"},
        {"max(a, min(a, 7))", "a"},
        {"broadcast(n, min(n, 512))", "n"},
        {"broadcast(a, 5)", "5"},
        {"broadcast(a, n + 1)", "n + 1"},
    });
    for (const auto& [text, expected] : kForms) {
        CHECK(toString(parse(text)) == expected);
    }
}

TEST_CASE("broadcasting two symbols does not equate them") {
    const Dim size = parse("broadcast(a, b)");
    CHECK(size.substitute({{"a", 1}, {"b", 7}}).value() == 7);
    CHECK(size.substitute({{"a", 0}, {"b", 1}}).value() == 0);
}

TEST_CASE("a broadcast absorbs the sizes that it has met") {
    const Dim all = parse("broadcast(broadcast(a, b), c)");
    CHECK(broadcast(all, parse("a")) == all);
    CHECK(broadcast(parse("broadcast(a, c)"), all) == all);
    CHECK(broadcast(all, parse("a + 1")) != all);
}

TEST_CASE("overflow and division by zero are errors") {
    CHECK_THROWS_AS(Dim(INT64_MAX) + 1, Error);
    CHECK_THROWS_AS(parse("a//0"), Error);
    CHECK(toString(min(parse("a"), INT64_MAX)) == "a");
}

} // namespace
} // namespace circlet
