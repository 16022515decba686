#pragma once

#include "ir/support/error.h"

#include <cstdint>

namespace circlet::frontend {

/// Ends the whole import, where an Error would only refuse the node at hand.
struct Abandon {
    Error error;
};

/// Counts the nodes that a model expands to, and abandons the import once they are too many.
class NodeBudget {
public:
    int spent() const { return spent_; }
    void spend(std::int64_t count);
    /// Abandons the import now if `count` more nodes would do so later.
    void foresee(std::int64_t count) const;

    /// Lives during one of several like imports of a body, whose nodes are then foreseen for all.
    class Repetition {
    public:
        Repetition(NodeBudget& budget, std::int64_t times);
        Repetition(const Repetition&) = delete;
        Repetition& operator=(const Repetition&) = delete;
        ~Repetition() { budget_.repetition_ = outer_; }

    private:
        friend class NodeBudget;

        NodeBudget& budget_;
        const Repetition* outer_;
        std::int64_t times_; ///< With the outer ones multiplied in.
        int spentBefore_;
    };

private:
    int spent_ = 0;
    const Repetition* repetition_ = nullptr;
};

} // namespace circlet::frontend
