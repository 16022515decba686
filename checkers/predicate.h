#pragma once

#include "checkers/kernel.h"

namespace circlet::checkers {

/// Accepts a candidate, or says why not. A target's table is written in these.
class Predicate {
public:
    using Verdict = std::optional<Rejection>;

    explicit Predicate(std::function<Verdict(const Candidate&)> judge) : judge_(std::move(judge)) {}
    Verdict operator()(const Candidate& candidate) const { return judge_(candidate); }

private:
    std::function<Verdict(const Candidate&)> judge_;
};

/// Rejects as the first that rejects, so the order decides which remedy comes first.
Predicate operator&&(Predicate first, Predicate second);
/// If both reject, rejects as the second.
Predicate operator||(Predicate first, Predicate second);

/// Rejects unless `holds`. `obstacle` must say what is truly wrong: a remedy that is filed under
/// another gets one more in its row.
Predicate check(Obstacle obstacle, std::string_view problem, Test holds);

/// As `check`, on the node's record; accepts nodes of other records.
template <OpRecord T, class Holds>
Predicate checkOp(Obstacle obstacle, std::string_view problem, Holds holds) {
    return check(obstacle, problem, [holds](const Candidate& candidate) {
        const T* op = candidate.node.op.as<T>();
        return !op || holds(*op, candidate);
    });
}

/// A dtype, and whether it is quantised.
struct Element {
    DType dtype;
    bool quantized = false;

    static Element of(const Type& type) {
        return {type.dtype, static_cast<bool>(type.quantization)};
    }
    bool operator==(const Element&) const = default;
};

Predicate anything();
/// On Candidate::dataType.
Predicate types(std::vector<Element> allowed);
Predicate resultTypes(std::vector<Element> allowed);
/// On every operand and result.
Predicate rankAtMost(int limit);
Predicate staticShapes();
/// All operands have the shape of the result.
Predicate noBroadcast();
/// The kernel's axes, bounds and sizes are constants.
Predicate staticSizes();
Predicate perTensorQuantization();

} // namespace circlet::checkers
