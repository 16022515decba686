#pragma once

#include "ir/constant/constant.h"
#include "ir/type.h"

#include <variant>

// What a model holds, as plain data to print, draw and compare. Unlike the IR, it knows nothing of
// what an operator means, so it can describe a file from any producer.
namespace circlet::backend {

struct Attribute {
    std::string name;
    std::variant<bool, std::int64_t, float, std::string, Ints, std::vector<float>> value;
};
using Attributes = std::vector<Attribute>;

struct ListedData {
    Constant contents;      ///< From a file, these are raw bytes that are still on disk.
    std::size_t buffer = 0; ///< Tensors that share their data have the same number.
    Digest hash;            ///< Blank until `hashData` runs.
};

struct ListedTensor {
    std::string name;
    std::string label; ///< The name, with `%index` after it if it is empty or not unique.
    std::string dtype; ///< `f32`, `i4`, `q8_0` and so on.
    /// A dim is a number, or else an expression; in a file that is always `?`.
    std::vector<std::variant<std::int64_t, std::string>> shape;
    Quantization quantization;
    Attributes attributes; ///< Whatever else the file says of it, such as sparsity.
    std::optional<ListedData> data;

    bool isStatic() const;
    /// With 1 for each dynamic dim.
    Ints sizes() const;
    /// Likewise. A real number, because a file's dims may multiply to anything.
    double elementCount() const;
};

/// An index into a subgraph's tensors.
using TensorIndex = std::int32_t;
inline constexpr TensorIndex kOmitted = -1;

struct ListedOperator {
    std::string name;
    std::string scope;
    Attributes options;
    std::vector<TensorIndex> inputs; ///< Any may be `kOmitted`.
    std::vector<TensorIndex> outputs;
    std::vector<std::size_t> subgraphs; ///< Those that it calls.
    double multiplyAdds = 0;            ///< With 1 for each dynamic dim.
    std::string origin; ///< The ONNX node, as in `Conv 'stem'`. A file does not record it.
};

struct ListedGraph {
    std::string label; ///< Unique, as a tensor's is.
    std::vector<ListedTensor> tensors;
    std::vector<TensorIndex> inputs;
    std::vector<TensorIndex> outputs;
    std::vector<ListedOperator> operators;
};

/// The names by which an application finds a subgraph's inputs and outputs.
struct ListedSignature {
    using Endpoints = std::vector<std::pair<std::string, TensorIndex>>;

    std::string key;
    std::size_t subgraph = 0;
    Endpoints inputs;
    Endpoints outputs;
};

struct ListedMetadata {
    std::string name;
    std::optional<ListedData> data;
};

struct Listing {
    std::string format; ///< `circle`, `tflite` or `ir`.
    std::string description;
    std::vector<ListedGraph> subgraphs;
    std::vector<ListedSignature> signatures;
    std::vector<ListedMetadata> metadata;
    /// circlet's record of its options, if there is one. It is not among `metadata`, since it says
    /// how the file was made, and not what the file computes.
    std::string options;
};

/// Twelve hexadecimal digits.
std::string hashText(const Digest& hash);

/// Reads all data once, in parallel and a piece at a time.
void hashData(Listing& listing);

} // namespace circlet::backend
