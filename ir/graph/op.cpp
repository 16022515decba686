#include "ir/graph/op.h"

#include <algorithm>

namespace circlet {
namespace {

/// A visitor that passes the fields that one of `handlers` takes, and skips the rest.
template <class... Handlers>
Op::FieldVisitor forFields(Handlers... handlers) {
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

template <class Visit>
Op::FieldVisitor forOperands(const Visit& visit) {
    return forFields(
        [&](Value* value) {
            if (*value) {
                visit(*value);
            }
        },
        [&](Values* values) { std::ranges::for_each(*values, visit); });
}

template <class... Handlers>
Op edited(Op op, Handlers... handlers) {
    op.editFields(forFields(handlers...));
    return op;
}

struct FieldHasher {
    Digest& digest;

    template <class T>
    void add(const T& plain) const {
        digest.add(plain);
    }
    template <class T>
    void addAll(const std::vector<T>& items) const {
        digest.add(items.size());
        for (const T& item : items) {
            add(item);
        }
    }
    template <class T>
        requires std::derived_from<T, std::vector<typename T::value_type>>
    void add(const T& items) const {
        addAll(items);
    }
    void add(const Value& value) const {
        digest.add((std::uint64_t{value.node} << 32U) | value.index);
    }
    void add(const Axis& axis) const { digest.add(axis.index); }
    void add(const Dim& dim) const { digest.add(dim.digest()); }
    void add(const Permutation& permutation) const { addAll(permutation.axes); }
    void add(const Region& region) const {
        digest.add(std::bit_cast<std::uintptr_t>(region.get()));
    }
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
    Values values;
    const auto collect = [&](Value value) { values.push_back(value); };
    readFields(forOperands(collect));
    return values;
}

std::vector<Region> Op::regions() const {
    std::vector<Region> regions;
    readFields(forFields([&](Region* region) { regions.push_back(*region); }));
    return regions;
}

Op Op::withOperands(const std::function<Value(Value)>& replace) const {
    Op result = *this;
    const auto update = [&](Value& value) { value = replace(value); };
    result.editFields(forOperands(update));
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
    Digest digest = Digest().add(traits().name);
    readFields([&](std::string_view, FieldRef field) { std::visit(FieldHasher{digest}, field); });
    return digest;
}

} // namespace circlet
