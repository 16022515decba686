// ONE quantises a float file by running samples on its interpreter. The interpreter takes less than
// the compiler, and the quantiser less again.
#include "checkers/targets/one/one.h"
#include "checkers/targets/vocabulary.h"
#include "ir/ops/ops.h"

#include <fmt/format.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <mutex>

namespace circlet::checkers {
namespace {

using enum Builtin;

/// A tool's conditions. It cannot be fed a dynamic shape, and need not see what is quantised.
class Tool {
public:
    Tool(Target& target, std::string_view name) : target_(target), name_(name) {}

    void require(const std::vector<Builtin>& builtins, const Predicate& predicate) const {
        const auto judge = [predicate, name = name_](const Candidate& candidate) {
            const bool applies = std::ranges::all_of(candidate.tensorTypes(), [](const Type* type) {
                return type->isStatic() && !type->quantization;
            });
            Predicate::Verdict verdict = applies ? predicate(candidate) : std::nullopt;
            if (verdict) {
                verdict->detail = fmt::format("{} in the {}", verdict->detail, name);
                verdict->warning = Reason::NoCalibration;
            }
            return verdict;
        };
        target_.require(builtins, Predicate(judge));
    }

private:
    Target& target_;
    std::string_view name_;
};

Predicate never(Obstacle obstacle, std::string_view problem) {
    return check(obstacle, problem, [](const Candidate&) { return false; });
}

void addInterpreterLimits(const Tool& t) {
    t.require({Ceil, ReluN1To1, ReduceMin, ReduceAny, ArgMin, TopKV2, Range, Custom},
              never(Obstacle::NoKernel, "has no kernel"));
    t.require({While}, never(Obstacle::NoKernel, "overruns its buffers"));
    t.require(
        {Neg, FloorDiv, Maximum, Minimum, Slice, Pad, PadV2, Sum, ReduceMax, ReduceProd, ArgMax},
        types({f32}));
    t.require({BroadcastTo}, types({f32, boolean}));
    t.require({Gather}, types({f32, i32}));
    t.require({Transpose}, types({f32, i64}));
    t.require({Concatenation, Equal, SelectV2}, types({f32, i32, i64}));
}

Predicate takesFloats() {
    return check(Obstacle::NotQuantizable, "takes only floats", [](const Candidate& candidate) {
        return candidate.dataType().dtype == DType::F32;
    });
}

/// It would take a narrow integer for a tensor that is quantised already.
Predicate castIsQuantizable() {
    return check(Obstacle::NotQuantizable, "neither leaves f32 nor takes 8 or 16 bits",
                 [](const Candidate& candidate) {
                     const DType from = candidate.dataType().dtype;
                     return from == DType::I32 || from == DType::I64 || from == DType::Bool;
                 });
}

Predicate weightsAreConstant() {
    return check(Obstacle::NotQuantizable, "needs constant weights",
                 [](const Candidate& candidate) {
                     return std::ranges::all_of(operandsFrom(1, candidate), [&](Value operand) {
                         return candidate.graph.producer<ConstOp>(operand) != nullptr;
                     });
                 });
}

Predicate dataIsNotConstant() {
    return check(
        Obstacle::ConstantOperand, "takes no constant input", [](const Candidate& candidate) {
            return !candidate.graph.producer<ConstOp>(candidate.node.op.operands().front());
        });
}

Predicate slopeIsAVector() {
    return checkOp<BinaryOp>(Obstacle::NotQuantizable, "needs a constant slope along the last axis",
                             [](const BinaryOp& op, const Candidate& candidate) {
                                 const Type& slope = candidate.graph.type(op.rhs);
                                 return candidate.graph.producer<ConstOp>(op.rhs) &&
                                        slope.rank() > 0 &&
                                        slope.shape.back() == slope.elementCount();
                             });
}

/// Every pass consults the table, so each constant is searched only once.
class ExtremeSearch {
public:
    bool finds(const Constant& floats) {
        const std::scoped_lock lock(mutex_);
        const auto [entry, isNew] = found_.try_emplace(floats.digest());
        if (isNew) {
            entry->second = std::ranges::any_of(
                floats.reals(), [](double value) { return std::abs(value) >= FLT_MAX; });
        }
        return entry->second;
    }

private:
    std::mutex mutex_;
    std::map<Digest, bool> found_;
};

Predicate constantsHaveAScale() {
    constexpr std::int64_t kMaxSearched = 1 << 24;
    return check(Obstacle::NotQuantizable,
                 "takes no infinite or extreme constant, such as a mask without --mask-value,",
                 [search = std::make_shared<ExtremeSearch>()](const Candidate& candidate) {
                     return std::ranges::none_of(candidate.node.op.operands(), [&](Value operand) {
                         const auto* known = candidate.graph.producer<ConstOp>(operand);
                         return known && known->value.dtype() == DType::F32 &&
                                known->value.size() <= kMaxSearched && search->finds(known->value);
                     });
                 });
}

void addQuantizerLimits(const Tool& t) {
    t.require({Div, NotEqual, Transpose, StridedSlice}, takesFloats());
    t.require({Cast}, castIsQuantizable());
    t.require({CumSum, If}, never(Obstacle::NotQuantizable, "has no rule"));
    t.require({Conv2D, DepthwiseConv2D, TransposeConv, FullyConnected, InstanceNorm, RmsNorm},
              weightsAreConstant() && dataIsNotConstant());
    t.require({PRelu}, slopeIsAVector());
    t.require({Add, Sub, Mul, Maximum, Minimum, SelectV2, Equal, NotEqual, Less, LessEqual,
               Concatenation, BroadcastTo},
              constantsHaveAScale());
}

} // namespace

void addCalibrationLimits(Target& target) {
    target.calibrates = true;
    addInterpreterLimits({target, "interpreter"});
    addQuantizerLimits({target, "quantiser"});
}

} // namespace circlet::checkers
