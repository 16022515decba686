#pragma once

#include "checkers/target.h"
#include "ir/graph/module.h"

#include <filesystem>

namespace circlet::backend {

using TensorOrigins = std::vector<std::pair<std::string, OriginPtr>>;

/// A Circle file, laid out in full but for the weights' bytes, which follow the flatbuffer.
struct CircleFile {
    struct Payload {
        Constant data;
        std::uint64_t offset; ///< Of its first element; its length lies just before.
    };

    std::vector<std::byte> flatbuffer;
    std::vector<Payload> payloads;
    std::uint64_t size = 0;
    std::map<std::string, std::int64_t> operatorCounts;
    TensorOrigins origins;
    std::size_t inputCount = 0; ///< Of the first entry point, as is the next.
    std::size_t outputCount = 0;
};

/// The name of the metadata that says which options a file was converted with.
inline constexpr const char* kOptionsMetadata = "circlet.options";

/// The target must accept every node. Reads weights only for the scales of their rows. `options`
/// becomes that metadata.
CircleFile layOut(const Module& module, const checkers::Target& target, std::string_view options);

/// Hears, from any thread, which share of a file is written.
using WriteProgress = std::function<void(double done)>;

/// Computes and writes the weights in parallel chunks, so memory does not grow with the model.
/// `path` changes only once the whole file is written.
void write(const CircleFile& file, const std::filesystem::path& path,
           const WriteProgress& progress);

/// Computes the weights as `write` does, and so fails as it would on them, but keeps nothing.
void computeWeights(const CircleFile& file);

} // namespace circlet::backend
