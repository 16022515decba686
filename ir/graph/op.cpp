#include "ir/graph/op.h"

#include <algorithm>
#include <atomic>

namespace circlet {
namespace {

/// A visitor that passes the fields that one of `handlers` takes, and skips the rest.
template <class... Handlers>
auto forFields(Handlers... handlers) {
    return [handlers...](std::string_view, FieldRef field) {
        std::visit(
            [&](auto reference) {
                if constexpr (std::is_invocable_v<Overloaded<Handlers...>, decltype(reference)>) {
                    Overloaded{handlers...}(reference);
                }
            },
            field);
    };
}

template <class... Handlers>
Op edited(Op op, Handlers... handlers) {
    op.editFields(forFields(handlers...));
    return op;
}

/// Writes fields as bytes that tell them apart. One hash of all is much faster than one for each.
struct FieldEncoder {
    std::string& bytes;

    template <class T>
        requires std::is_arithmetic_v<T> || std::is_enum_v<T> || std::same_as<T, Digest>
    void add(const T& plain) const {
        bytes.append(reinterpret_cast<const char*>(&plain), sizeof plain);
    }
    void add(std::string_view text) const {
        add(text.size());
        bytes.append(text);
    }
    template <class T>
    void addAll(const std::vector<T>& items) const {
        add(items.size());
        for (const T& item : items) {
            add(item);
        }
    }
    template <class T>
        requires std::derived_from<T, std::vector<typename T::value_type>>
    void add(const T& items) const {
        addAll(items);
    }
    void add(const Value& value) const { add((std::uint64_t{value.node} << 32U) | value.index); }
    void add(const Axis& axis) const { add(axis.index); }
    void add(const Dim& dim) const { add(dim.digest()); }
    void add(const Permutation& permutation) const { addAll(permutation.axes); }
    void add(const Region& region) const { add(std::bit_cast<std::uintptr_t>(region.get())); }
    void add(const Quantization& quantization) const {
        addAll(quantization.scales);
        addAll(quantization.zeroPoints);
        add(quantization.axis);
    }
    void add(const Type& type) const {
        add(type.dtype);
        addAll(type.shape);
        add(type.quantization);
    }
    void add(const Constant& constant) const {
        addAll(constant.shape());
        add(constant.digest());
    }

    void operator()(const EnumField& field) const { add(*field.value); }
    void operator()(const auto* field) const { add(*field); }
};

} // namespace

Axes::Axes(Ints axes) : Ints(std::move(axes)) {
    std::ranges::sort(*this);
    erase(std::ranges::unique(*this).begin(), end());
}

bool Axes::contains(std::int64_t axis) const {
    return std::ranges::binary_search(*this, axis);
}

void Op::readFields(const FieldVisitor& visit) const {
    for (const FieldInfo& field : info_->fields) {
        visit(field.name, field.access(record_.get()));
    }
}

void Op::editFields(const FieldVisitor& visit) {
    record_ = info_->clone(record());
    readFields(visit);
}

OperandList Op::operands() const {
    OperandList operands;
    for (const Value* place : info_->operandPlaces(record_.get())) {
        operands.push_back(*place);
    }
    return operands;
}

std::vector<Region> Op::regions() const {
    std::vector<Region> regions;
    if (info_->hasRegions) {
        readFields(forFields([&](Region* region) { regions.push_back(*region); }));
    }
    return regions;
}

void Op::replaceOperands(const std::function<Value(Value)>& replace) {
    const OperandList before = operands();
    OperandList after;
    for (const Value operand : before) {
        after.push_back(replace(operand));
    }
    if (after == before) {
        return;
    }
    if (record_.use_count() > 1) {
        record_ = info_->clone(record());
    }
    // Another thread may just have dropped the last other copy, and its reads must come first.
    std::atomic_thread_fence(std::memory_order_acquire);
    auto next = after.begin();
    for (Value* place : info_->operandPlaces(record_.get())) {
        *place = *next++;
    }
}

Op Op::withOperands(const std::function<Value(Value)>& replace) const {
    Op result = *this;
    result.replaceOperands(replace);
    return result;
}

Op Op::withQuantization(const Quantization& quantization) const {
    return edited(*this, [&](Quantization* field) { *field = quantization; });
}

Op Op::withRegions(const std::function<Region(const Region&)>& replace) const {
    return edited(*this, [&](Region* region) { *region = replace(*region); });
}

Op Op::withDims(const std::function<Dim(const Dim&)>& replace) const {
    const auto inDims = [&](Dims* dims) { std::ranges::transform(*dims, dims->begin(), replace); };
    const auto inTypes = [&](Types* types) {
        for (Type& type : *types) {
            inDims(&type.shape);
        }
    };
    return edited(
        *this, [&](Dim* dim) { *dim = replace(*dim); }, [&](Type* type) { inDims(&type->shape); },
        inDims, inTypes);
}

Op Op::withAxisOrder(const Permutation& order) const {
    const Ints positions = order.inverse().axes;
    const auto renumber = [&](Axes* axes) {
        Ints renumbered;
        for (const std::int64_t axis : *axes) {
            renumbered.push_back(positions[axis]);
        }
        *axes = std::move(renumbered);
    };
    return edited(
        *this, [&](Axis* axis) { *axis = positions[*axis]; },
        [&]<class T>(PerAxis<T>* items) { *items = order.apply(*items); }, renumber);
}

Digest Op::digest() const {
    constexpr std::size_t kUsualBytes = 256;
    std::string bytes;
    bytes.reserve(kUsualBytes);
    const FieldEncoder encoder{bytes};
    encoder.add(traits().name);
    for (const FieldInfo& field : info_->fields) {
        std::visit(encoder, field.access(record_.get()));
    }
    return Digest().add(bytes);
}

} // namespace circlet
