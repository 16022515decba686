#include "ir/constant/map_elements.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <atomic>
#include <random>

namespace circlet {
namespace {

/// A plain dense tensor, to compare the lazy ones with.
struct Dense {
    Ints shape;
    Ints values;

    /// The tensor of `result` shape whose element at an index is this one's at `source(index)`.
    Dense remapped(const Ints& result, const std::function<Ints(const Ints&)>& source) const {
        Dense other{result, {}};
        const std::int64_t count = product(toDims(result)).value();
        for (std::int64_t flat = 0; flat < count; ++flat) {
            Ints index(result.size());
            for (std::int64_t axis = std::ssize(result) - 1, rest = flat; axis >= 0;
                 rest /= result[axis--]) {
                index[axis] = rest % result[axis];
            }
            std::int64_t position = 0;
            const Ints from = source(index);
            for (std::size_t axis = 0; axis < shape.size(); ++axis) {
                position = (position * shape[axis]) + from[axis];
            }
            other.values.push_back(values[position]);
        }
        return other;
    }
};

/// Applies the same random edits to a Constant and to a Dense.
struct Twins {
    std::mt19937 random;
    Dense dense;
    Constant lazy;

    std::int64_t below(std::int64_t limit) { return static_cast<std::int64_t>(random() % limit); }

    void transpose() {
        Permutation order = Permutation::identity(static_cast<int>(dense.shape.size()));
        std::ranges::shuffle(order.axes, random);
        lazy = lazy.transposed(order);
        dense =
            dense.remapped(order.apply(dense.shape), [back = order.inverse()](const Ints& index) {
                return back.apply(index);
            });
    }

    void reshape() {
        std::ranges::shuffle(dense.shape, random);
        lazy = lazy.reshaped(dense.shape);
    }

    void slice() {
        const std::int64_t axis = below(std::ssize(dense.shape));
        const std::int64_t step = std::array{1, 2, -1}[below(3)];
        const std::int64_t count =
            std::max<std::int64_t>((dense.shape[axis] - 1) / std::abs(step), 1);
        const std::int64_t first =
            step < 0 ? dense.shape[axis] - 1 : std::min<std::int64_t>(1, dense.shape[axis] - 1);
        const Ints size = withElement(dense.shape, axis, count);
        lazy = lazy.sliced(withElement(Ints(size.size(), 0), axis, first), size,
                           withElement(Ints(size.size(), 1), axis, step));
        dense = dense.remapped(size, [&](const Ints& index) {
            return withElement(index, axis, first + (index[axis] * step));
        });
    }

    void xorWithRow() {
        const Ints row = range(0, dense.shape.back());
        lazy =
            mapElements<std::int64_t>("xor", lazy.dtype(), std::bit_xor(), lazy,
                                      Constant::fromIntegers(lazy.dtype(), {std::ssize(row)}, row));
        for (std::size_t flat = 0; flat < dense.values.size(); ++flat) {
            dense.values[flat] ^= row[flat % row.size()];
        }
    }
};

TEST_CASE("chains of edits read as dense tensors would, in any range") {
    for (unsigned seed = 0; seed < 60; ++seed) {
        INFO("seed ", seed);
        Twins twins{.random = std::mt19937(seed),
                    .dense = {seed % 2 == 0 ? Ints{100, 36} : Ints{8, 3, 20, 12}, {}}};
        const DType dtype = std::array{DType::U8, DType::I16, DType::F32, DType::I64}[seed / 2 % 4];
        twins.dense.values.resize(product(toDims(twins.dense.shape)).value());
        std::ranges::generate(twins.dense.values, [&] { return twins.below(128); });
        twins.lazy = Constant::fromIntegers(dtype, twins.dense.shape, twins.dense.values);
        for (int edit = 0; edit < 4; ++edit) {
            (twins.*std::array{&Twins::transpose, &Twins::reshape, &Twins::slice,
                               &Twins::xorWithRow}[twins.below(4)])();
        }
        REQUIRE(twins.lazy.integers() == twins.dense.values);

        const std::int64_t first = twins.below(twins.lazy.size());
        const std::int64_t count = twins.below(twins.lazy.size() - first) + 1;
        std::vector<std::byte> bytes(count * byteWidth(dtype));
        twins.lazy.read(first, count, bytes.data());
        CHECK(Constant::fromBytes(dtype, {count}, bytes).integers() ==
              subrange(twins.dense.values, first, first + count));
    }
}

class CountingStorage final : public Storage {
public:
    void read(std::uint64_t /*offset*/, std::span<std::byte> destination) const override {
        bytesRead += destination.size();
        std::ranges::fill(destination, std::byte{0});
    }
    Digest digest() const override { return Digest().add("counting"); }

    mutable std::atomic<std::size_t> bytesRead = 0;
};

TEST_CASE("a large weight is not read until its elements are") {
    const auto storage = std::make_shared<CountingStorage>();
    const Constant weight = Constant::stored(DType::F32, {4096, 4096}, storage, 3);
    const Constant scaled = mapElements<double>(
                                "twice", DType::F32, [](double x) { return 2 * x; }, weight)
                                .transposed({{1, 0}});
    CHECK(storage->bytesRead == 0);

    std::vector<std::byte> rows(std::size_t{16} * 4096 * 4);
    scaled.read(0, std::int64_t{16} * 4096, rows.data());
    CHECK(storage->bytesRead == rows.size());
}

TEST_CASE("transposing a weight twice gives the same constant, so it is stored once") {
    const Constant weight =
        Constant::stored(DType::F32, {100, 200}, std::make_shared<CountingStorage>(), 0);
    CHECK(weight.transposed({{1, 0}}).transposed({{1, 0}}) == weight);
    CHECK(weight.transposed({{1, 0}}).reshaped({100, 200}) != weight);
}

} // namespace
} // namespace circlet
