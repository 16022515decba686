// Derives the OpInfo of every record from its declaration.
//
// A record has `traits` and `infer`, which validates it and gives its result types. Where they make
// sense it also has:
//
//   evaluate(operands, type)   its result for constant operands;
//   evaluateDim(dims, dtype)   one element of an elementwise result, for symbolic operands;
//   fold(builder)              a simpler equivalent, which the builder uses in its place;
//   quantizationTrait()        how it computes on quantised types. An op that moves its data picks,
//                              and any other is FloatOnly.
//
// A field `quantization` is always that of the result, and `infer` need not mention it.
#include "ir/build/expr.h"
#include "ir/ops/ops.h"

#include <boost/describe/enumerators.hpp>
#include <boost/describe/members.hpp>
#include <boost/mp11/algorithm.hpp>
#include <boost/pfr/tuple_size.hpp>

#include <array>

namespace circlet {
namespace {

template <class Enum, template <class...> class List, class... Enumerators>
constexpr auto enumNames(List<Enumerators...> /*unused*/) {
    static_assert(sizeof(Enum) == 1);
    return std::array<const char*, sizeof...(Enumerators)>{Enumerators::name...};
}

template <class T>
FieldRef referTo(T& field) {
    if constexpr (std::is_enum_v<T> && !std::same_as<T, DType>) {
        static constexpr auto kNames = enumNames<T>(boost::describe::describe_enumerators<T>());
        return EnumField{reinterpret_cast<std::uint8_t*>(&field), kNames};
    } else {
        return FieldRef(std::in_place_type<T*>, &field);
    }
}

template <OpRecord T>
using MembersOf = boost::describe::describe_members<T, boost::describe::mod_public>;

template <OpRecord T>
SmallVector<Value*> operandPlacesOf(void* record) {
    SmallVector<Value*> places;
    const Overloaded add{[&](Value& one) {
                             if (one) {
                                 places.push_back(&one);
                             }
                         },
                         [&](Values& many) {
                             for (Value& one : many) {
                                 places.push_back(&one);
                             }
                         },
                         [](const auto& /*otherField*/) {}};
    boost::mp11::mp_for_each<MembersOf<T>>(
        [&]<class Member>(Member) { add(static_cast<T*>(record)->*Member::pointer); });
    return places;
}

template <OpRecord T>
Types inferResults(const T& record, InferContext& context) {
    Types types{record.infer(context)};
    if constexpr (requires { record.quantization; }) {
        types.front().quantization = record.quantization;
    }
    return types;
}

template <OpRecord T>
QuantizationTrait quantizationTraitOf(const T& record) {
    if constexpr (requires { &T::quantizationTrait; }) {
        return record.quantizationTrait();
    } else {
        return {T::traits.movedOperands > 0 ? QuantizationTrait::Picks
                                            : QuantizationTrait::FloatOnly};
    }
}

template <OpRecord T>
OpInfo deriveOpInfo() {
    static_assert(boost::mp11::mp_size<MembersOf<T>>::value == boost::pfr::tuple_size_v<T>,
                  "BOOST_DESCRIBE_STRUCT must list every field");

    OpInfo info{.traits = T::traits, .operandPlaces = operandPlacesOf<T>};
    boost::mp11::mp_for_each<MembersOf<T>>([&]<class Member>(Member) {
        info.hasRegions |= std::convertible_to<decltype(Member::pointer), Region T::*>;
        info.fields.push_back({Member::name, [](void* record) {
                                   return referTo(static_cast<T*>(record)->*Member::pointer);
                               }});
    });
    info.create = []() -> std::shared_ptr<void> { return std::make_shared<T>(); };
    info.clone = [](const void* record) -> std::shared_ptr<void> {
        return std::make_shared<T>(*static_cast<const T*>(record));
    };
    info.infer = [](const void* record, InferContext& context) {
        return inferResults(*static_cast<const T*>(record), context);
    };
    info.quantizationTrait = [](const void* record) {
        return quantizationTraitOf(*static_cast<const T*>(record));
    };
    if constexpr (requires { &T::evaluate; }) {
        info.evaluate = [](const void* record, std::span<const Constant> operands,
                           const Type& result) -> std::optional<Constant> {
            return static_cast<const T*>(record)->evaluate(operands, result);
        };
    }
    if constexpr (requires { &T::evaluateDim; }) {
        info.evaluateDim = [](const void* record, std::span<const Dim> operands,
                              DType dtype) -> std::optional<Dim> {
            return static_cast<const T*>(record)->evaluateDim(operands, dtype);
        };
    }
    if constexpr (requires { &T::fold; }) {
        info.fold = [](const void* record, Builder& builder) {
            return static_cast<const T*>(record)->fold(builder);
        };
    }
    return info;
}

} // namespace

template <OpRecord T>
const OpInfo& opInfo() {
    static const OpInfo kInfo = deriveOpInfo<T>();
    return kInfo;
}

#define CIRCLET_INSTANTIATE(Record) template const OpInfo& opInfo<Record>();
CIRCLET_FOR_EACH_OP(CIRCLET_INSTANTIATE)

const std::vector<const OpInfo*>& allOps() {
#define CIRCLET_LIST(Record) &opInfo<Record>(),
    static const std::vector<const OpInfo*> kOps{CIRCLET_FOR_EACH_OP(CIRCLET_LIST)};
    return kOps;
}

} // namespace circlet
