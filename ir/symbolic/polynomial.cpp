// The normal form of Dim, and the ring operations on it.
#include "ir/symbolic/polynomial.h"

#include "ir/support/error.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace circlet {

struct Dim::Terms {
    std::vector<Term> list;
    Digest digest; ///< Of the whole Dim, with its constant.
    double writtenLength = 0;
};

namespace {

constexpr std::size_t kMaxTerms = 256;
constexpr std::size_t kMaxDegree = 64;

[[noreturn]] void overflow() {
    fail(Reason::LimitExceeded, "a size overflows 64 bits");
}

std::int64_t checkedAdd(std::int64_t a, std::int64_t b) {
    std::int64_t result = 0;
    if (__builtin_add_overflow(a, b, &result)) {
        overflow();
    }
    return result;
}

std::int64_t checkedMultiply(std::int64_t a, std::int64_t b) {
    std::int64_t result = 0;
    if (__builtin_mul_overflow(a, b, &result)) {
        overflow();
    }
    return result;
}

bool atomBefore(const AtomPtr& a, const AtomPtr& b) {
    return std::tie(a->kind, a->name, a->digest) < std::tie(b->kind, b->name, b->digest);
}

/// Graded lexicographic order, which long division needs: the leading term comes first.
bool termBefore(const Term& a, const Term& b) {
    if (a.factors.size() != b.factors.size()) {
        return a.factors.size() > b.factors.size();
    }
    return std::ranges::lexicographical_compare(a.factors, b.factors, atomBefore);
}

/// All terms, the constant one last unless it is 0.
std::vector<Term> allTerms(const Dim& dim) {
    std::vector<Term> terms(dim.terms().begin(), dim.terms().end());
    if (dim.constantTerm() != 0) {
        terms.push_back({dim.constantTerm(), {}});
    }
    return terms;
}

Term leadingTerm(const Dim& dim) {
    return dim.isStatic() ? Term{dim.constantTerm(), {}} : dim.terms().front();
}

std::optional<Term> divideTerms(const Term& a, const Term& b) {
    const std::int64_t quotient = floorDivide(a.coefficient, b.coefficient);
    if (checkedMultiply(quotient, b.coefficient) != a.coefficient ||
        !std::ranges::includes(a.factors, b.factors, atomBefore)) {
        return std::nullopt;
    }
    Term result{quotient, {}};
    std::ranges::set_difference(a.factors, b.factors, std::back_inserter(result.factors),
                                atomBefore);
    return result;
}

Dim scaled(const Dim& dim, std::int64_t factor) {
    if (factor == 1) {
        return dim;
    }
    const std::int64_t constant = checkedMultiply(dim.constantTerm(), factor);
    if (dim.isStatic()) {
        return constant;
    }
    std::vector<Term> terms(dim.terms().begin(), dim.terms().end());
    for (Term& term : terms) {
        term.coefficient = checkedMultiply(term.coefficient, factor);
    }
    return {constant, std::move(terms)};
}

} // namespace

Dim::Dim(std::int64_t constant, std::vector<Term> terms) : constant_(constant) {
    std::ranges::sort(terms, termBefore);
    // Each term is added to the constant or to the first one like it, and then dropped.
    Term* like = nullptr;
    for (Term& term : terms) {
        if (!term.factors.empty() && (!like || termBefore(*like, term))) {
            like = &term;
        } else {
            std::int64_t& sum = term.factors.empty() ? constant_ : like->coefficient;
            sum = checkedAdd(sum, std::exchange(term.coefficient, 0));
        }
    }
    Terms merged{.list = std::move(terms)};
    std::erase_if(merged.list, [](const Term& term) { return term.coefficient == 0; });
    if (merged.list.empty()) {
        return;
    }
    if (merged.list.size() > kMaxTerms || merged.list.front().factors.size() > kMaxDegree) {
        fail(Reason::LimitExceeded, "a size expression is too large");
    }
    for (const Term& term : merged.list) {
        merged.digest.add(term.coefficient);
        for (const AtomPtr& factor : term.factors) {
            merged.digest.add(factor->digest);
            merged.writtenLength += 1 + factor->lhs.writtenLength() + factor->rhs.writtenLength();
        }
    }
    merged.digest.add(constant_);
    terms_ = std::make_shared<const Terms>(std::move(merged));
}

Dim Dim::symbol(std::string name, Interval bounds) {
    return fromAtom({.kind = Atom::Kind::Symbol, .name = std::move(name), .bounds = bounds});
}

std::int64_t Dim::value() const {
    if (!isStatic()) {
        fail(Reason::DynamicShape, "the size {} must be known at conversion", toString(*this));
    }
    return constant_;
}

const std::string* Dim::symbolName() const {
    const Atom* atom = asAtom(*this);
    return atom && atom->kind == Atom::Kind::Symbol ? &atom->name : nullptr;
}

std::span<const Term> Dim::terms() const {
    return terms_ ? std::span(terms_->list) : std::span<const Term>();
}

Digest Dim::digest() const {
    return terms_ ? terms_->digest : Digest{.low = static_cast<std::uint64_t>(constant_)};
}

double Dim::writtenLength() const {
    return terms_ ? terms_->writtenLength : 0;
}

Dim fromAtom(Atom atom) {
    atom.digest =
        Digest().add(atom.kind).add(atom.name).add(atom.lhs.digest()).add(atom.rhs.digest());
    return {0, {Term{1, {std::make_shared<const Atom>(std::move(atom))}}}};
}

Dim makeAtom(Atom::Kind kind, const Dim& lhs, const Dim& rhs, Interval bounds) {
    if (bounds.lo == bounds.hi) {
        return bounds.lo;
    }
    const bool commutes = kind != Atom::Kind::FloorDiv;
    const bool swap = commutes && std::tuple(rhs.isStatic(), rhs.digest()) <
                                      std::tuple(lhs.isStatic(), lhs.digest());
    return fromAtom(
        {.kind = kind, .lhs = swap ? rhs : lhs, .rhs = swap ? lhs : rhs, .bounds = bounds});
}

const Atom* asAtom(const Dim& dim) {
    if (dim.constantTerm() != 0 || dim.terms().size() != 1) {
        return nullptr;
    }
    const Term& term = dim.terms().front();
    return term.coefficient == 1 && term.factors.size() == 1 ? term.factors.front().get() : nullptr;
}

Dim operator+(const Dim& a, const Dim& b) {
    const std::int64_t constant = checkedAdd(a.constantTerm(), b.constantTerm());
    if (a.isStatic() && b.isStatic()) {
        return constant;
    }
    if (a == 0 || b == 0) {
        return a == 0 ? b : a;
    }
    std::vector<Term> terms(a.terms().begin(), a.terms().end());
    terms.insert(terms.end(), b.terms().begin(), b.terms().end());
    return {constant, std::move(terms)};
}

Dim operator-(const Dim& a) {
    return a * -1;
}

Dim operator-(const Dim& a, const Dim& b) {
    return a == b ? Dim() : a + -b;
}

Dim operator*(const Dim& a, const Dim& b) {
    if (a.isStatic() || b.isStatic()) {
        return a.isStatic() ? scaled(b, a.constantTerm()) : scaled(a, b.constantTerm());
    }
    const std::vector<Term> rights = allTerms(b);
    std::vector<Term> terms;
    for (const Term& left : allTerms(a)) {
        for (const Term& right : rights) {
            Term& product =
                terms.emplace_back(Term{checkedMultiply(left.coefficient, right.coefficient), {}});
            std::ranges::merge(left.factors, right.factors, std::back_inserter(product.factors),
                               atomBefore);
        }
    }
    return {0, std::move(terms)};
}

std::optional<Dim> divideExactly(const Dim& a, const Dim& b) {
    if (b == 0) {
        return std::nullopt;
    }
    if (a == b) {
        return 1;
    }
    const Term divisor = leadingTerm(b);
    Dim quotient;
    for (Dim rest = a; rest != 0;) {
        const auto step = divideTerms(leadingTerm(rest), divisor);
        if (!step) {
            return std::nullopt;
        }
        const Dim part = step->factors.empty() ? Dim(step->coefficient) : Dim(0, {*step});
        quotient = quotient + part;
        rest = rest - part * b;
    }
    return quotient;
}

} // namespace circlet
