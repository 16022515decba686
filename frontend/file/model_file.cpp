#include "frontend/file/model_file.h"

#include "frontend/file/input_file.h"
#include "frontend/file/other_files.h"
#include "frontend/file/packed_integers.h"
#include "frontend/file/wire_walk.h"
#include "frontend/interface/onnx_types.h"
#include "ir/support/error.h"
#include "ir/support/limits.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <charconv>
#include <set>

namespace circlet::frontend {
namespace {

namespace fs = std::filesystem;

bool isWithin(const fs::path& path, const fs::path& folder) {
    return std::ranges::mismatch(folder, path).in1 == folder.end();
}

std::uint64_t parseCount(const std::string& text) {
    std::uint64_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc{} || end != text.data() + text.size()) {
        fail(Reason::BadExternalData, "'{}' is not an offset or a length", text);
    }
    return value;
}

template <class Dimensions>
Ints checkedShape(const Dimensions& dims, const std::string& name) {
    Ints shape(dims.begin(), dims.end());
    if (std::ranges::any_of(shape, [](std::int64_t size) { return size < 0; })) {
        fail(Reason::MalformedModel, "tensor '{}' has a negative size", name);
    }
    Interval bytes = Interval::exactly(sizeof(double));
    for (const std::int64_t size : shape) {
        bytes = bytes * Interval::exactly(std::max<std::int64_t>(size, 1));
    }
    if (bytes.hi == INT64_MAX) {
        fail(Reason::MalformedModel, "the size of tensor '{}' overflows 64 bits", name);
    }
    return shape;
}

std::uint64_t byteCount(DType dtype, const Ints& shape) {
    return (product(toDims(shape)) * byteWidth(dtype)).value();
}

/// The low `width` bytes of each number. ONNX keeps narrow types, 16-bit floats too, in wide
/// fields.
template <class Numbers>
std::vector<std::byte> lowBytes(const Numbers& numbers, std::size_t width) {
    std::vector<std::byte> bytes;
    for (const auto& number : numbers) {
        const auto low = std::as_bytes(std::span(&number, 1)).first(std::min(width, sizeof number));
        bytes.insert(bytes.end(), low.begin(), low.end());
    }
    return bytes;
}

std::vector<std::byte> inlineBytes(const onnx::TensorProto& tensor, DType dtype) {
    if (tensor.has_raw_data()) {
        const auto bytes = std::as_bytes(std::span(tensor.raw_data()));
        return {bytes.begin(), bytes.end()};
    }
    const int width = byteWidth(dtype);
    switch (dtype) {
    case DType::F32:
        return lowBytes(tensor.float_data(), width);
    case DType::F64:
        return lowBytes(tensor.double_data(), width);
    case DType::I64:
        return lowBytes(tensor.int64_data(), width);
    case DType::U32:
    case DType::U64:
        return lowBytes(tensor.uint64_data(), width);
    default:
        return lowBytes(tensor.int32_data(), width);
    }
}

using Locations = std::set<std::string_view>;

void collectLocations(const onnx::GraphProto& graph, Locations& locations);

void collectLocations(const onnx::TensorProto& tensor, Locations& locations) {
    for (const auto& entry : tensor.external_data()) {
        if (entry.key() == "location") {
            locations.insert(entry.value());
        }
    }
}

void collectLocations(const onnx::SparseTensorProto& tensor, Locations& locations) {
    collectLocations(tensor.values(), locations);
    collectLocations(tensor.indices(), locations);
}

void collectLocations(const onnx::NodeProto& node, Locations& locations) {
    for (const onnx::AttributeProto& attribute : node.attribute()) {
        collectLocations(attribute.t(), locations);
        collectLocations(attribute.sparse_tensor(), locations);
        collectLocations(attribute.g(), locations);
    }
}

void collectLocations(const onnx::GraphProto& graph, Locations& locations) {
    const auto inEach = [&](const auto& parts) {
        for (const auto& part : parts) {
            collectLocations(part, locations);
        }
    };
    inEach(graph.initializer());
    inEach(graph.sparse_initializer());
    inEach(graph.node());
}

} // namespace

ModelFile::ModelFile(const fs::path& path)
    : path_(path), file_(std::make_shared<InputFile>(path)),
      model_(std::make_unique<onnx::ModelProto>()) {
    const auto skeleton = withoutPayloads(*file_);
    if (!skeleton || !model_->ParseFromString(*skeleton) || !model_->has_graph()) {
        fail(Reason::MalformedModel, "'{}' is not an ONNX model: {}", path.string(),
             describeOtherFile(*file_));
    }
    resolvePackedTypes(*model_);
}

ModelFile::~ModelFile() = default;

std::vector<fs::path> ModelFile::paths() const {
    Locations locations;
    collectLocations(model_->graph(), locations);
    for (const onnx::FunctionProto& function : model_->functions()) {
        for (const onnx::NodeProto& node : function.node()) {
            collectLocations(node, locations);
        }
    }
    std::vector<fs::path> all{path_};
    for (const std::string_view location : locations) {
        all.push_back(path_.parent_path() / location);
    }
    return all;
}

void ModelFile::requireCurrent() const {
    file_->requireCurrent();
    for (const auto& entry : externalFiles_) {
        entry.second->requireCurrent();
    }
}

Constant ModelFile::constant(const onnx::TensorProto& tensor) {
    Ints shape = checkedShape(tensor.dims(), tensor.name());
    if (const auto packed = packedType(tensor.data_type())) {
        const std::int64_t bytes = packed->bytesFor(product(toDims(shape)).value());
        return unpacked(contents(tensor, DType::U8, {bytes}), *packed, std::move(shape));
    }
    return contents(tensor, toDType(tensor.data_type()), std::move(shape));
}

Constant ModelFile::contents(const onnx::TensorProto& tensor, DType dtype, Ints shape) {
    const auto marksModelFile = [](const auto& entry) { return entry.key() == kInModelFile; };
    if (tensor.data_location() == onnx::TensorProto::EXTERNAL ||
        std::ranges::any_of(tensor.external_data(), marksModelFile)) {
        return referenced(tensor, dtype, std::move(shape));
    }
    std::vector<std::byte> bytes = inlineBytes(tensor, dtype);
    if (bytes.size() != byteCount(dtype, shape)) {
        fail(Reason::MalformedModel, "tensor '{}' has {} bytes of data; its shape needs {}",
             tensor.name(), bytes.size(), byteCount(dtype, shape));
    }
    return Constant::fromBytes(dtype, std::move(shape), std::move(bytes));
}

Constant ModelFile::referenced(const onnx::TensorProto& tensor, DType dtype, Ints shape) {
    std::map<std::string, std::string, std::less<>> entries;
    for (const auto& entry : tensor.external_data()) {
        entries[entry.key()] = entry.value();
    }
    const bool internal = entries.contains(kInModelFile);
    const Reason reason = internal ? Reason::MalformedModel : Reason::BadExternalData;
    if (!internal && entries["location"].empty()) {
        fail(reason, "tensor '{}' is marked as external, but names no file", tensor.name());
    }
    const auto file = internal ? file_ : externalFile(entries["location"]);

    const std::uint64_t needed = byteCount(dtype, shape);
    const std::uint64_t offset = entries.contains("offset") ? parseCount(entries["offset"]) : 0;
    const std::uint64_t length =
        entries.contains("length") ? parseCount(entries["length"]) : needed;
    if (length != needed) {
        fail(reason, "tensor '{}' has {} bytes of data; its shape needs {}", tensor.name(), length,
             needed);
    }
    if (offset > file->size() || length > file->size() - offset) {
        fail(reason, "'{}' is too short for tensor '{}': it has {} bytes", entries["location"],
             tensor.name(), file->size());
    }
    return Constant::stored(dtype, std::move(shape), file, offset);
}

std::shared_ptr<const InputFile> ModelFile::externalFile(const std::string& location) {
    if (const auto open = externalFiles_.find(location); open != externalFiles_.end()) {
        return open->second;
    }
    const fs::path folder = fs::canonical(fs::absolute(path_).parent_path());
    std::error_code error;
    const fs::path resolved = fs::canonical(folder / location, error);
    if (error) {
        fail(Reason::BadExternalData, "cannot find the external data '{}': {}", location,
             error.message());
    }
    // Download caches link both the model and its data into one store, so that folder counts too.
    if (!isWithin(resolved, folder) && !isWithin(resolved, fs::canonical(path_).parent_path())) {
        fail(Reason::BadExternalData, "the external data '{}' lies outside the model's folder",
             location);
    }
    return externalFiles_[location] = std::make_shared<InputFile>(resolved);
}

Constant ModelFile::constant(const onnx::SparseTensorProto& tensor) {
    const std::string& name = tensor.values().name();
    const Constant values = contents(tensor.values(), toDType(tensor.values().data_type()),
                                     checkedShape(tensor.values().dims(), name));
    const Constant indices = constant(tensor.indices());
    Ints shape = checkedShape(tensor.dims(), name);
    if (byteCount(values.dtype(), shape) > limits::kConstantBytes) {
        fail(Reason::LimitExceeded, "sparse tensor '{}' is too large to expand in memory", name);
    }

    // Indices are either flat positions, or one coordinate for each axis.
    const Ints sizes = indices.shape().size() == 2 ? shape : Ints{product(toDims(shape)).value()};
    const Ints coordinates = indices.integers();
    if (std::ssize(coordinates) != values.size() * std::ssize(sizes)) {
        fail(Reason::MalformedModel, "sparse tensor '{}' does not have one index for each value",
             name);
    }
    std::vector<std::byte> dense(byteCount(values.dtype(), shape));
    auto next = coordinates.begin();
    for (std::int64_t entry = 0; entry < values.size(); ++entry) {
        std::int64_t position = 0;
        for (const std::int64_t size : sizes) {
            if (*next < 0 || *next >= size) {
                fail(Reason::MalformedModel, "sparse tensor '{}' has an index outside its shape",
                     name);
            }
            position = (position * size) + *next++;
        }
        values.read(entry, 1, dense.data() + (position * byteWidth(values.dtype())));
    }
    return Constant::fromBytes(values.dtype(), std::move(shape), std::move(dense));
}

} // namespace circlet::frontend
