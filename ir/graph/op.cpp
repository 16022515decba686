#include "ir/graph/op.h"

#include <algorithm>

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

/// The operands that a field holds and that are present.
std::span<Value> operandsIn(const FieldInfo& field, void* record) {
    const FieldRef reference = field.access(record);
    if (Value* const* one = std::get_if<Value*>(&reference)) {
        return {*one, **one ? 1U : 0U};
    }
    Values* const* many = std::get_if<Values*>(&reference);
    return many ? std::span(**many) : std::span<Value>();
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

Values Op::operands() const {
    constexpr std::size_t kUsualMost = 4;
    Values values;
    for (const FieldInfo& field : info_->fields) {
        for (const Value operand : operandsIn(field, record_.get())) {
            values.reserve(kUsualMost);
            values.push_back(operand);
        }
    }
    return values;
}

std::vector<Region> Op::regions() const {
    std::vector<Region> regions;
    readFields(forFields([&](Region* region) { regions.push_back(*region); }));
    return regions;
}

Op Op::withOperands(const std::function<Value(Value)>& replace) const {
    Op result = *this;
    for (const FieldInfo& field : info_->fields) {
        const std::span<const Value> before = operandsIn(field, record_.get());
        for (std::size_t index = 0; index < before.size(); ++index) {
            const Value after = replace(before[index]);
            if (after == before[index]) {
                continue;
            }
            if (result.record_ == record_) {
                result.record_ = info_->clone(record());
            }
            operandsIn(field, result.record_.get())[index] = after;
        }
    }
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
