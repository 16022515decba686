#include "passes/weights/mapped_rows.h"

#include "ir/symbolic/shape.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>

namespace circlet::passes {
namespace {

/// So many elements are read at once, or else one row. A transposed weight needs long reads.
constexpr std::int64_t kBatchElements = std::int64_t{1} << 20;

std::int64_t rowLengthOf(const Constant& matrix) {
    return matrix.size() / matrix.shape().front();
}

class MappedRows final : public Storage {
public:
    MappedRows(std::string name, std::int64_t rowBytes, std::vector<Constant> operands,
               RowKernel kernel)
        : name_(std::move(name)), rowBytes_(rowBytes), operands_(std::move(operands)),
          kernel_(std::move(kernel)) {}

    void read(std::uint64_t offset, std::span<std::byte> destination) const override {
        const auto begin = static_cast<std::int64_t>(offset);
        const std::int64_t first = begin / rowBytes_;
        const std::int64_t last = (begin + std::ssize(destination) + rowBytes_ - 1) / rowBytes_;
        const std::int64_t batch =
            std::max<std::int64_t>(kBatchElements / rowLengthOf(operands_.front()), 1);
        std::vector<std::byte> results((last - first) * rowBytes_);
        for (std::int64_t row = first; row < last; row += batch) {
            compute(row, std::min(batch, last - row), &results[(row - first) * rowBytes_]);
        }
        std::memcpy(destination.data(), &results[begin % rowBytes_], destination.size());
    }

    Digest digest() const override {
        Digest digest = Digest().add(name_);
        for (const Constant& operand : operands_) {
            digest.add(operand.digest()).add(rowLengthOf(operand));
        }
        return digest;
    }

private:
    void compute(std::int64_t first, std::int64_t count, std::byte* destination) const {
        std::vector<std::unique_ptr<std::byte[]>> batches;
        std::vector<const std::byte*> rows;
        Ints strides;
        for (const Constant& operand : operands_) {
            const std::int64_t length = rowLengthOf(operand);
            strides.push_back(length * byteWidth(operand.dtype()));
            batches.push_back(std::make_unique_for_overwrite<std::byte[]>(count * strides.back()));
            operand.read(first * length, count * length, batches.back().get());
            rows.push_back(batches.back().get());
        }
        for (std::int64_t index = 0; index < count; ++index) {
            kernel_(rows, destination + (index * rowBytes_));
            std::ranges::transform(rows, strides, rows.begin(), std::plus());
        }
    }

    std::string name_;
    std::int64_t rowBytes_;
    std::vector<Constant> operands_;
    RowKernel kernel_;
};

} // namespace

Constant mapRows(std::string name, DType dtype, Ints shape, std::vector<Constant> operands,
                 RowKernel kernel) {
    const std::int64_t rowBytes =
        product(toDims(withoutElement(shape, 0))).value() * byteWidth(dtype);
    auto storage = std::make_shared<MappedRows>(std::move(name), rowBytes, std::move(operands),
                                                std::move(kernel));
    return Constant::stored(dtype, std::move(shape), std::move(storage), 0);
}

bool findPiece(const Constant& constant,
               const std::function<bool(std::span<const std::byte> piece)>& matches) {
    std::vector<std::byte> piece;
    for (std::int64_t first = 0; first < constant.size(); first += kBatchElements) {
        const std::int64_t count = std::min(kBatchElements, constant.size() - first);
        piece.resize(count * byteWidth(constant.dtype()));
        constant.read(first, count, piece.data());
        if (matches(piece)) {
            return true;
        }
    }
    return false;
}

} // namespace circlet::passes
