#include "frontend/graph/node_budget.h"

#include "ir/support/limits.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace circlet::frontend {

void NodeBudget::spend(std::int64_t count) {
    foresee(count);
    spent_ += static_cast<int>(count);
    if (repetition_) {
        foresee(((spent_ - repetition_->spentBefore_) * repetition_->times_) - spent_);
    }
}

void NodeBudget::foresee(std::int64_t count) const {
    if (count > limits::kNodes - spent_) {
        throw Abandon{
            Error(Reason::LimitExceeded,
                  fmt::format("the model expands to more than {} nodes", limits::kNodes))};
    }
}

NodeBudget::Repetition::Repetition(NodeBudget& budget, std::int64_t times)
    : budget_(budget), outer_(std::exchange(budget.repetition_, this)),
      times_(std::min(times * (outer_ ? outer_->times_ : 1), limits::kNodes + 1)),
      spentBefore_(budget.spent_) {}

} // namespace circlet::frontend
