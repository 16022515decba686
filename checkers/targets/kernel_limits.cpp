#include "checkers/targets/kernel_limits.h"

#include "checkers/targets/vocabulary.h"
#include "ir/ops/ops.h"
#include "ir/support/limits.h"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <set>

namespace circlet::checkers {
namespace {

using enum Builtin;

/// A total of this many equal floats is off by about 1 part in 20,000. A normalisation magnifies
/// the error of its mean, so these sums are kept the shortest.
constexpr std::int64_t kMaxTerms = 1 << 12;
/// So many blocks of 2,048 terms hold the largest tensor.
constexpr std::int64_t kMaxBlocks = 1 << 20;
/// The longest layers of real networks stay under this.
constexpr std::int64_t kMaxProducts = 1 << 15;
/// A softmax has its greatest term equal to 1, and most of the others far smaller.
constexpr std::int64_t kMaxSoftmaxTerms = 1 << 16;
/// So many bytes cannot overflow a total in i32.
constexpr std::int64_t kMaxBytes = 1 << 23;

constexpr std::string_view kDrifts = "drifts over a sum that may be this long";

bool fitsInt16(const Ints& values) {
    return std::ranges::all_of(values, [](std::int64_t value) { return value <= INT16_MAX; });
}

template <OpRecord T>
Predicate stepsFitInt16() {
    return checkOp<T>(Obstacle::LongStride, "keeps strides and dilations in 16 bits",
                      [](const T& op, const Candidate&) {
                          return fitsInt16(op.strides) && fitsInt16(op.dilations);
                      });
}

/// Whether `value` is computed from the result of a T, with no other layer in between.
template <OpRecord T>
bool follows(Value value, const GraphView& graph) {
    Values queue{value};
    std::set<NodeId> seen;
    for (std::size_t next = 0; next < queue.size(); ++next) {
        const Op& op = graph.node(queue[next].node).op;
        if (op.is<T>()) {
            return true;
        }
        const bool isLayer = op.is<ConvOp>() || op.is<DenseOp>() || op.is<MatMulOp>();
        if (!isLayer && seen.insert(queue[next].node).second) {
            std::ranges::copy(op.operands(), std::back_inserter(queue));
        }
    }
    return false;
}

/// Whether the terms are at most a small share of sizes that have no bound, as the totals of blocks
/// are. Only a tensor of hundreds of megabytes would gain from a third stage.
bool isSecondStage(const Dim& terms) {
    std::map<std::string, Dim> symbols;
    terms.collectSymbols(symbols);
    return provablyLessEqual(terms, kMaxBlocks) &&
           std::ranges::any_of(symbols, [](const auto& symbol) {
               return symbol.second.bounds().hi >= limits::kDim;
           });
}

Predicate reductionIsShort() {
    return checkOp<ReduceOp>(Obstacle::LongSum, kDrifts,
                             [](const ReduceOp& op, const Candidate& candidate) {
                                 const Type& data = candidate.dataType();
                                 const Dim terms = product(Permutation{op.axes}.apply(data.shape));
                                 return !isFloat(data.dtype) ||
                                        provablyLessEqual(terms, kMaxTerms) || isSecondStage(terms);
                             });
}

Predicate windowIsSmall() {
    return checkOp<PoolOp>(
        Obstacle::LongSum, kDrifts, [](const PoolOp& op, const Candidate& candidate) {
            return provablyLessEqual(product(toDims(op.size)),
                                     candidate.dataType().quantization ? kMaxBytes : kMaxTerms);
        });
}

/// Attention is trusted at a dynamic length: its cost keeps that length far below a harmful one.
Predicate softmaxIsShort() {
    return checkOp<SoftmaxOp>(
        Obstacle::LongSum, kDrifts, [](const SoftmaxOp& op, const Candidate& candidate) {
            const Dim& length = candidate.dataType().shape.back();
            return provablyLessEqual(length, kMaxSoftmaxTerms) ||
                   (!length.isStatic() && follows<MatMulOp>(op.input, candidate.graph));
        });
}

/// Whether a product's sums are short enough. Those of attention count as short at a dynamic
/// length, and so do those of any product whose matrix grows with the sizes too.
bool productIsShort(const Dim& depth, const Dim& results, Value lhs, const GraphView& graph) {
    return provablyLessEqual(depth, kMaxProducts) ||
           (!depth.isStatic() && (!results.isStatic() || follows<SoftmaxOp>(lhs, graph)));
}

Predicate matMulIsShort() {
    return checkOp<MatMulOp>(
        Obstacle::LongSum, kDrifts, [](const MatMulOp& op, const Candidate& candidate) {
            const Type& lhs = candidate.dataType();
            const Type& result = candidate.node.types.front();
            return productIsShort(lhs.shape[lhs.rank() - (op.transposeLhs ? 2 : 1)],
                                  product(result.shape, result.rank() - 2, result.rank()), op.lhs,
                                  candidate.graph);
        });
}

Predicate denseIsShort() {
    return checkOp<DenseOp>(
        Obstacle::LongSum, kDrifts, [](const DenseOp& op, const Candidate& candidate) {
            return op.quantization || productIsShort(candidate.dataType().shape.back(),
                                                     candidate.node.types.front().elementCount(),
                                                     op.input, candidate.graph);
        });
}

template <OpRecord Convolution>
Predicate filterIsSmall() {
    return checkOp<Convolution>(
        Obstacle::LongSum, kDrifts, [](const Convolution& op, const Candidate& candidate) {
            const Type& weight = candidate.graph.type(op.weight);
            const Dim& filters = candidate.node.types.front().shape.back();
            return weight.quantization || !weight.isStatic() ||
                   provablyLessEqual(weight.elementCount(), filters * kMaxProducts);
        });
}

/// The kernel pairs each weight with the eighth after it in the same filter.
bool hasPairOfLeastBytes(const Constant& weights) {
    constexpr std::int64_t kPairDistance = 8;
    const std::vector<std::byte> bytes = weights.bytes();
    for (std::int64_t index = 0; index + kPairDistance < weights.size(); ++index) {
        if (bytes[index] == std::byte{0} && bytes[index + kPairDistance] == std::byte{0}) {
            const std::int64_t filterSize = weights.size() / weights.shape().front();
            if ((index % filterSize) + kPairDistance < filterSize) {
                return true;
            }
        }
    }
    return false;
}

/// Every pass consults the table, so each weight is searched only once.
class PairSearch {
public:
    bool finds(const Constant& weights) {
        const std::pair key{weights.digest(), weights.shape()};
        const std::scoped_lock lock(mutex_);
        if (const auto known = found_.find(key); known != found_.end()) {
            return known->second;
        }
        return found_[key] = hasPairOfLeastBytes(weights);
    }

private:
    std::mutex mutex_;
    std::map<std::pair<Digest, Ints>, bool> found_;
};

} // namespace

void addFieldLimits(Target& target) {
    target.require({Conv2D, DepthwiseConv2D}, stepsFitInt16<ConvOp>());
    if (target.kernels.contains(TransposeConv)) {
        target.require({TransposeConv}, stepsFitInt16<ConvTransposeOp>());
    }
    target.require({Concatenation}, check(Obstacle::ManyOperands, "counts its operands in 16 bits",
                                          [](const Candidate& candidate) {
                                              return candidate.kernel.operands.size() <= UINT16_MAX;
                                          }));
}

void addSumLimits(Target& target) {
    target.require({Sum, Mean}, reductionIsShort());
    target.require({AveragePool2D}, windowIsSmall());
    target.require({Softmax, LogSoftmax}, softmaxIsShort());
    target.require({BatchMatMul}, matMulIsShort());
    target.require({FullyConnected}, denseIsShort());
    target.require({Conv2D, DepthwiseConv2D}, filterIsSmall<ConvOp>());
    if (target.kernels.contains(TransposeConv)) {
        target.require({TransposeConv}, filterIsSmall<ConvTransposeOp>());
    }
}

Predicate paddingAtMost(std::int64_t limit) {
    return Predicate([limit](const Candidate& candidate) -> Predicate::Verdict {
        const Op& op = candidate.node.op;
        const Dims& before =
            op.is<ConvOp>() ? op.as<ConvOp>()->padBefore : op.as<PoolOp>()->padBefore;
        if (std::ranges::all_of(before,
                                [&](const Dim& pad) { return provablyLessEqual(pad, limit); })) {
            return std::nullopt;
        }
        return Rejection{Obstacle::ExplicitPadding,
                         fmt::format("pads wrongly by more than {}", limit)};
    });
}

Predicate channelsAtMost(std::int64_t limit) {
    return Predicate([limit](const Candidate& candidate) -> Predicate::Verdict {
        if (provablyLessEqual(candidate.node.types.front().shape.back(), limit)) {
            return std::nullopt;
        }
        return Rejection{Obstacle::ManyChannels, fmt::format("gives {} channels at most", limit)};
    });
}

Predicate weightsFitPairedProducts() {
    return checkOp<ConvOp>(
        Obstacle::QuantizationScheme, "overflows on ARM with these weights",
        [search = std::make_shared<PairSearch>()](const ConvOp& op, const Candidate& candidate) {
            const auto* weight = candidate.graph.producer<ConstOp>(op.weight);
            return !op.quantization || (weight && !search->finds(weight->value));
        });
}

} // namespace circlet::checkers
