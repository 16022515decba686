#include "passes/layout/search.h"

#include "passes/layout/min_cut.h"

#include <algorithm>
#include <set>
#include <utility>

namespace circlet::passes {
namespace {

using Edge = LayoutProblem::Edge;
using Key = LayoutProblem::Key;
using Variable = MinCut::Variable;

/// Later sweeps rarely gain anything.
constexpr int kMaxSweeps = 4;

/// Another order for each of some connected nodes.
class Proposal {
public:
    Proposal(LayoutProblem& problem, NodeId seed, const AxisOrder& order) : problem_(problem) {
        propose(seed, order);
        std::size_t next = 0;
        while (next < queue_.size()) { // It grows on the way.
            spreadFrom(queue_[next++]);
        }
    }

    const std::map<NodeId, AxisOrder>& orders() const { return orders_; }

    /// Applies the best part of the proposal; false if no part is a gain.
    bool applyIfCheaper() {
        for (const auto& [id, order] : orders_) {
            variables_[id] = cut_.addVariable();
        }
        for (const std::size_t tensor : tensors_) {
            addCosts(tensor);
        }
        const std::vector<bool> adopts = cut_.solve();

        const std::int64_t before = cost();
        swapOrders(adopts);
        if (cost() < before) {
            return true;
        }
        swapOrders(adopts);
        return false;
    }

private:
    /// A condition on the minimum cut: always true, or true only if a node does or does not adopt
    /// its proposed order.
    struct Condition {
        Variable variable = MinCut::kTrue;
        bool adopts = true;
    };

    void propose(NodeId id, const std::optional<AxisOrder>& order) {
        if (order && orders_.emplace(id, *order).second) {
            queue_.push_back(id);
        }
    }

    void spreadFrom(NodeId id) {
        const AxisOrder& order = orders_.at(id);
        spreadAround(problem_.resultTensor(id), order.result);
        for (const std::size_t index : problem_.operandEdges(id)) {
            const Edge& edge = problem_.edges()[index];
            spreadAround(edge.tensor, LayoutProblem::demanded(edge, order));
        }
    }

    /// Proposes that the tensor's producer and consumers all use `order` for it.
    void spreadAround(std::size_t tensor, const Permutation& order) {
        if (!tensors_.insert(tensor).second) {
            return;
        }
        const Key key = problem_.keyOf(tensor, order);
        if (problem_.keyOf(tensor, problem_.stored(tensor)) != key) {
            const NodeId producer = problem_.tensor(tensor).value.node;
            propose(producer, problem_.orderGiving(producer, order));
        }
        for (const std::size_t use : problem_.tensor(tensor).uses) {
            const Edge& edge = problem_.edges()[use];
            if (problem_.keyOf(tensor, problem_.demanded(edge)) != key) {
                propose(edge.consumer, problem_.orderTaking(edge, order));
            }
        }
    }

    /// Lists under which condition a node's side of the tensor has each key.
    template <class OrderIfAdopted>
    void addKeys(std::size_t tensor, NodeId id, const Permutation& now, OrderIfAdopted proposed,
                 std::map<Key, std::vector<Condition>>& keys) const {
        const Key current = problem_.keyOf(tensor, now);
        const auto order = orders_.find(id);
        const Key other =
            order != orders_.end() ? problem_.keyOf(tensor, proposed(order->second)) : current;
        if (other == current) {
            keys[current].emplace_back();
        } else {
            keys[current].push_back({variables_.at(id), false});
            keys[other].push_back({variables_.at(id), true});
        }
    }

    void addCosts(std::size_t tensor) {
        const LayoutProblem::Tensor& info = problem_.tensor(tensor);
        std::map<Key, std::vector<Condition>> given;
        addKeys(
            tensor, info.value.node, problem_.stored(tensor),
            [](const AxisOrder& order) { return order.result; }, given);
        std::map<Key, std::vector<Condition>> wanted;
        for (const std::size_t use : info.uses) {
            const Edge& edge = problem_.edges()[use];
            addKeys(
                tensor, edge.consumer, problem_.demanded(edge),
                [&](const AxisOrder& order) { return LayoutProblem::demanded(edge, order); },
                wanted);
        }
        for (const auto& [key, demands] : wanted) {
            const auto supply = given.find(key);
            addTranspose(demands,
                         supply != given.end() ? std::optional(supply->second.front())
                                               : std::nullopt,
                         info.bytes);
        }
    }

    /// `bytes` are paid if any of `demands` holds and `supply` does not. A cut can express that
    /// when all conditions point one way; otherwise each way pays on its own, which is an upper
    /// bound.
    void addTranspose(const std::vector<Condition>& demands, const std::optional<Condition>& supply,
                      std::int64_t bytes) {
        if (supply && supply->variable == MinCut::kTrue) {
            return;
        }
        const bool always = std::ranges::any_of(
            demands, [](const Condition& demand) { return demand.variable == MinCut::kTrue; });
        if (always) {
            if (supply) {
                cut_.addCost(supply->adopts ? MinCut::kTrue : supply->variable,
                             supply->adopts ? supply->variable : MinCut::kFalse, bytes);
            }
            return;
        }
        const Variable someAdopt = cut_.addVariable();
        const Variable allAdopt = cut_.addVariable();
        for (const Condition& demand : demands) {
            cut_.addCost(demand.adopts ? demand.variable : allAdopt,
                         demand.adopts ? someAdopt : demand.variable, MinCut::kForbidden);
        }
        cut_.addCost(someAdopt, supply && supply->adopts ? supply->variable : MinCut::kFalse,
                     bytes);
        cut_.addCost(supply && !supply->adopts ? supply->variable : MinCut::kTrue, allAdopt, bytes);
    }

    void swapOrders(const std::vector<bool>& adopts) {
        for (auto& [id, order] : orders_) {
            if (adopts[variables_.at(id)]) {
                problem_.setOrder(id, std::exchange(order, problem_.orderOf(id)));
            }
        }
    }

    std::int64_t cost() const {
        std::int64_t total = 0;
        for (const std::size_t tensor : tensors_) {
            total += problem_.cost(tensor);
        }
        return total;
    }

    LayoutProblem& problem_;
    std::map<NodeId, AxisOrder> orders_;
    std::vector<NodeId> queue_;
    std::set<std::size_t> tensors_;
    MinCut cut_;
    std::map<NodeId, Variable> variables_;
};

bool sweep(LayoutProblem& problem) {
    // Any node of a proposal would give the same proposal again, so a sweep is close to linear.
    std::set<std::tuple<NodeId, Ints, Ints>> tried;
    bool improved = false;
    const auto attempt = [&](NodeId seed, const std::optional<AxisOrder>& order) {
        if (!order || tried.contains({seed, order->operands.axes, order->result.axes})) {
            return;
        }
        Proposal proposal(problem, seed, *order);
        for (const auto& [id, proposed] : proposal.orders()) {
            tried.emplace(id, proposed.operands.axes, proposed.result.axes);
        }
        improved = proposal.applyIfCheaper() || improved;
    };
    for (const Edge& edge : problem.edges()) {
        const auto isTransposed = [&] {
            return problem.keyOf(edge.tensor, problem.stored(edge.tensor)) !=
                   problem.keyOf(edge.tensor, problem.demanded(edge));
        };
        if (isTransposed()) {
            attempt(edge.consumer, problem.orderTaking(edge, problem.stored(edge.tensor)));
        }
        if (isTransposed()) {
            const NodeId producer = problem.tensor(edge.tensor).value.node;
            attempt(producer, problem.orderGiving(producer, problem.demanded(edge)));
        }
    }
    return improved;
}

} // namespace

void improveLayout(LayoutProblem& problem) {
    for (int count = 0; count < kMaxSweeps && sweep(problem);) {
        ++count;
    }
}

} // namespace circlet::passes
