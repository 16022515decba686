#pragma once

#include "ir/graph/fields.h"
#include "ir/support/small_vector.h"

namespace circlet {

class Builder;
class Expr;
class InferContext;

/// How an op responds when its operands' axes are put in another order.
enum class Layout : std::uint8_t {
    Fixed,         ///< It needs the order it has.
    KeepsLastAxis, ///< As FollowsAxes, but its kernels work on the last axis, so that one stays.
    FollowsAxes,   ///< Any order does, once its Axis, Axes and PerAxis fields are renumbered.
    Elementwise, ///< Any order and any reshape does. Operands are scalars or of the result's rank.
};

struct OpTraits {
    static constexpr int kAllOperands = INT32_MAX;

    std::string_view name;
    Layout layout = Layout::Fixed;
    /// So many leading operands are only moved into the result, whatever their dtype.
    int movedOperands = 0;
    /// Kept although nothing uses it, and never merged with an equal node.
    bool pinned = false;
};

/// How an op computes on quantised types.
struct QuantizationTrait {
    enum Kind : std::uint8_t {
        FloatOnly,
        Picks,       ///< Each element of the result is one of its data's, so it never rounds.
        Saturates,   ///< It limits its operand to `range`, as quantising does.
        SameScale,   ///< It rounds, to the one quantisation that its data and its result share.
        FreeScale,   ///< Its operands and its result may each have any quantisation.
        FixedRange,  ///< Its results lie in `range`, which fixes their quantisation.
        Accumulates, ///< It sums products of `input` and `weight`, and `bias` has the sum's scale.
    };
    struct Range {
        double lo = 0;
        double hi = 0;
    };

    Kind kind = FloatOnly;
    Range range = {};
    int channelAxis = 0; ///< That of the weight's output channels; -1 for the last.

    /// Whether the result may have another quantisation than the operands.
    bool rescales() const { return kind == FreeScale || kind == FixedRange || kind == Accumulates; }
};

/// The operands of one op or node.
using OperandList = SmallVector<Value>;

struct FieldInfo {
    std::string_view name;
    FieldRef (*access)(void* record);
};

/// What generic code knows of a record type; ops/registry.cpp derives it. The last three may be
/// null.
struct OpInfo {
    OpTraits traits;
    std::vector<FieldInfo> fields;
    bool hasRegions = false;
    /// Where the record holds the operands that are present, in field order.
    SmallVector<Value*> (*operandPlaces)(void* record);
    std::shared_ptr<void> (*create)();
    std::shared_ptr<void> (*clone)(const void* record);
    Types (*infer)(const void* record, InferContext& context);
    QuantizationTrait (*quantizationTrait)(const void* record);
    std::optional<Constant> (*evaluate)(const void* record, std::span<const Constant> operands,
                                        const Type& result);
    std::optional<Dim> (*evaluateDim)(const void* record, std::span<const Dim> operands,
                                      DType operandType);
    std::optional<Expr> (*fold)(const void* record, Builder& builder);
};

template <class T>
concept OpRecord = std::same_as<decltype(T::traits), const OpTraits>;

template <OpRecord T>
const OpInfo& opInfo();

/// Any op record, with value semantics. Copies share the record until one of them changes.
class Op {
public:
    template <OpRecord T>
    Op(T record) : info_(&opInfo<T>()), record_(std::make_shared<T>(std::move(record))) {}
    /// A record with default fields.
    explicit Op(const OpInfo& info) : info_(&info), record_(info.create()) {}

    const OpInfo& info() const { return *info_; }
    const OpTraits& traits() const { return info_->traits; }
    QuantizationTrait quantizationTrait() const { return info_->quantizationTrait(record()); }
    const void* record() const { return record_.get(); }

    template <OpRecord T>
    const T* as() const {
        return info_ == &opInfo<T>() ? static_cast<const T*>(record()) : nullptr;
    }
    template <OpRecord T>
    bool is() const {
        return as<T>() != nullptr;
    }

    using FieldVisitor = std::function<void(std::string_view name, FieldRef field)>;
    /// Visits the fields in order; the visitor must not write to them.
    void readFields(const FieldVisitor& visit) const;
    void editFields(const FieldVisitor& visit);

    /// The operands that are present, in field order.
    OperandList operands() const;
    std::vector<Region> regions() const;

    void replaceOperands(const std::function<Value(Value)>& replace);
    Op withOperands(const std::function<Value(Value)>& replace) const;
    /// The op with that quantisation of its result. One without the field follows its data.
    Op withQuantization(const Quantization& quantization) const;
    Op withRegions(const std::function<Region(const Region&)>& replace) const;
    /// Replaces every Dim in its fields, those within types too.
    Op withDims(const std::function<Dim(const Dim&)>& replace) const;
    /// The same op for operands that are transposed by `order`. Its layout must not be fixed.
    Op withAxisOrder(const Permutation& order) const;

    /// Equal for ops with equal fields. Floats compare by bits, regions by identity.
    Digest digest() const;

private:
    const OpInfo* info_;
    std::shared_ptr<void> record_;
};

/// Every record type, for the parser.
const std::vector<const OpInfo*>& allOps();

template <class... Handlers>
struct Overloaded : Handlers... {
    using Handlers::operator()...;
};

} // namespace circlet
