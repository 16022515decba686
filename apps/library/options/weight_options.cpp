#include "apps/library/options/weight_options.h"

#include "ir/support/error.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <string>
#include <vector>

namespace circlet {
namespace {

std::string inMebibytes(std::uint64_t bytes) {
    constexpr std::uint64_t kMebibyte = std::uint64_t{1} << 20U;
    return fmt::format("{} MiB", (bytes + kMebibyte - 1) / kMebibyte);
}

} // namespace

void requireWeightFormat(const checkers::Target& target, WeightFormat format) {
    std::vector<std::string_view> names;
    for (const WeightFormat known : concatenated({WeightFormat::F32}, target.weightFormats)) {
        names.push_back(nameOf(known));
    }
    if (std::ranges::find(names, nameOf(format)) == names.end()) {
        fail(Reason::BadUsage, "{} does not read {} weights; it reads {}", target.name,
             nameOf(format), fmt::join(names, ", "));
    }
}

void requireLoadableSize(const checkers::Target& target, std::uint64_t size,
                         const std::function<std::uint64_t(WeightFormat)>& sizeWith) {
    if (size <= target.maxFileBytes) {
        return;
    }
    std::string message =
        fmt::format("the file would have {}, and {} loads less than {}", inMebibytes(size),
                    target.name, inMebibytes(target.maxFileBytes));
    for (const WeightFormat format : target.weightFormats) {
        if (const std::uint64_t smaller = sizeWith(format); smaller < size) {
            message +=
                fmt::format("; --weights {} gives {}{}", nameOf(format), inMebibytes(smaller),
                            smaller > target.maxFileBytes ? ", still too much" : "");
        }
    }
    throw Error(Reason::FileTooLarge, message);
}

} // namespace circlet
