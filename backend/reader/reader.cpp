#include "backend/reader/reader.h"

#include "backend/reader/annotate.h"
#include "backend/reader/attributes.h"
#include "backend/reader/elements.h"
#include "backend/writer.h"
#include "checkers/target.h"
#include "ir/constant/content_digest.h"
#include "ir/support/error.h"
#include "ir/support/limits.h"

#include <fmt/format.h>

#include <map>

namespace circlet::backend {
namespace {

constexpr std::uint64_t kIdentifierOffset = 4;
constexpr std::uint64_t kIdentifierBytes = 4;
/// The greatest value of the old one-byte field for an operator's code, which points to the new
/// one.
constexpr std::int64_t kSeeNewCode = 127;
/// Custom options that are longer than this are data, not settings.
constexpr std::uint64_t kMaxCustomOptionsBytes = 4096;

const checkers::Format* formatOf(const Storage& file, std::uint64_t size) {
    std::string identifier(kIdentifierBytes, '\0');
    if (size >= kIdentifierOffset + kIdentifierBytes) {
        file.read(kIdentifierOffset, std::as_writable_bytes(std::span(identifier)));
    }
    for (const checkers::Format* format : {&checkers::kCircleFormat, &checkers::kTfLiteFormat}) {
        if (identifier == format->identifier) {
            return format;
        }
    }
    return nullptr;
}

std::size_t checkedIndex(std::int64_t index, std::size_t count, std::string_view what) {
    if (index < 0 || static_cast<std::uint64_t>(index) >= count) {
        fail(Reason::MalformedModel, "it refers to {} {}, but has only {}", what, index, count);
    }
    return index;
}

std::vector<std::string> labelsOf(const std::vector<Table>& tables) {
    std::vector<std::string> labels;
    std::map<std::string, int> uses;
    for (const Table& table : tables) {
        ++uses[labels.emplace_back(table.text("name"))];
    }
    for (std::size_t index = 0; index < labels.size(); ++index) {
        if (labels[index].empty() || uses[labels[index]] > 1) {
            labels[index] += fmt::format("%{}", index);
        }
    }
    return labels;
}

void append(Attributes& attributes, const Attributes& more) {
    attributes.insert(attributes.end(), more.begin(), more.end());
}

/// An operator with only its name and, unless that is 1, its version.
ListedOperator operatorFor(const Table& code) {
    // Old files have only the old field, and some new ones leave it blank.
    const std::int64_t old = code.integer("deprecated_builtin_code");
    const std::int64_t number = old == 0 || old == kSeeNewCode ? code.integer("builtin_code") : old;
    const char* builtin = nameIn(enumNamed("BuiltinOperator"), number);

    ListedOperator op{.name = builtin ? builtin : fmt::format("BUILTIN_{}", number)};
    if (const std::string custom = code.text("custom_code");
        number == checkers::kCustomCode && !custom.empty()) {
        op.name = custom;
    }
    if (const std::int64_t version = code.integer("version"); version != 1) {
        op.options.push_back({"version", version});
    }
    return op;
}

class ModelReader {
public:
    ModelReader(const StoragePtr& storage, std::uint64_t size, const checkers::Format& format)
        : storage_(storage), file_(*storage, size), format_(format), model_(Table::root(file_)),
          codes_(model_.tables("operator_codes")), buffers_(model_.tables("buffers")) {}

    Listing read() {
        Listing listing{.format = std::string(format_.extension.substr(1)),
                        .description = model_.text("description")};
        const std::vector<Table> subgraphs = model_.tables("subgraphs");
        if (subgraphs.empty()) {
            fail(Reason::MalformedModel, "it has no subgraph");
        }
        subgraphLabels_ = labelsOf(subgraphs);
        for (std::size_t index = 0; index < subgraphs.size(); ++index) {
            listing.subgraphs.push_back(readGraph(subgraphs[index], subgraphLabels_[index]));
        }
        for (const Table& signature : model_.tables("signature_defs")) {
            listing.signatures.push_back(readSignature(signature, listing.subgraphs));
        }
        for (const Table& entry : model_.tables("metadata")) {
            const std::int64_t buffer = entry.integer("buffer");
            if (std::string name = entry.text("name"); name == kOptionsMetadata) {
                listing.options = file_.text(extentOf(buffer));
            } else {
                listing.metadata.push_back({std::move(name), dataIn(buffer)});
            }
        }
        return listing;
    }

private:
    ListedGraph readGraph(const Table& table, const std::string& label) {
        ListedGraph graph{.label = label};
        const std::vector<Table> tensors = table.tables("tensors");
        const std::vector<std::string> labels = labelsOf(tensors);
        for (std::size_t index = 0; index < tensors.size(); ++index) {
            graph.tensors.push_back(readTensor(tensors[index], labels[index]));
        }
        for (const std::int64_t input : table.integers("inputs")) {
            graph.inputs.push_back(tensorIn(graph, input));
        }
        for (const std::int64_t output : table.integers("outputs")) {
            graph.outputs.push_back(tensorIn(graph, output));
        }
        for (const Table& op : table.tables("operators")) {
            graph.operators.push_back(readOperator(op, graph));
        }
        annotateOperators(graph);
        return graph;
    }

    ListedTensor readTensor(const Table& table, const std::string& label) {
        const std::int64_t type = table.integer("type");
        const char* typeName = nameIn(enumNamed("TensorType"), type);
        ListedTensor tensor{.name = table.text("name"),
                            .label = label,
                            .dtype = typeName ? dtypeFor(typeName) : fmt::format("type{}", type),
                            .data = dataIn(table.integer("buffer"))};
        const Ints signature = table.integers("shape_signature");
        for (const std::int64_t size : signature.empty() ? table.integers("shape") : signature) {
            tensor.shape.emplace_back(size);
            if (size < 0) {
                tensor.shape.back() = "?";
            }
        }
        if (std::ssize(tensor.shape) > limits::kRank) {
            fail(Reason::MalformedModel, "tensor '{}' has {} axes; the limit is {}", label,
                 tensor.shape.size(), limits::kRank);
        }
        if (const auto quantization = table.table("quantization")) {
            readQuantization(*quantization, tensor);
        }
        if (const auto sparsity = table.table("sparsity")) {
            append(tensor.attributes, fieldsOf(*sparsity, "sparsity.").attributes);
        }
        if (table.integer("is_variable") != 0) {
            tensor.attributes.push_back({"variable", true});
        }
        if (table.integer("encoding") != 0) {
            tensor.attributes.push_back({isTfLite() ? "external" : "compressed", true});
        }
        return tensor;
    }

    void readQuantization(const Table& table, ListedTensor& tensor) const {
        tensor.quantization = {table.reals("scale"), table.integers("zero_point"),
                               static_cast<int>(table.integer("quantized_dimension"))};
        for (const char* bound : {"min", "max"}) {
            if (std::vector<float> values = table.reals(bound); !values.empty()) {
                tensor.attributes.push_back({bound, std::move(values)});
            }
        }
        const std::int64_t tag = table.tagOf("details");
        if (const auto details = table.variant("details", isTfLite() && tag > 1 ? tag + 1 : tag)) {
            append(tensor.attributes, fieldsOf(*details).attributes);
        }
    }

    ListedOperator readOperator(const Table& table, const ListedGraph& graph) {
        ListedOperator op = operatorFor(
            codes_[checkedIndex(table.integer("opcode_index"), codes_.size(), "operator code")]);
        for (const std::int64_t input : table.integers("inputs")) {
            op.inputs.push_back(input == kOmitted ? kOmitted : tensorIn(graph, input));
        }
        for (const std::int64_t output : table.integers("outputs")) {
            op.outputs.push_back(output == kOmitted ? kOmitted : tensorIn(graph, output));
        }
        for (const char* field : {"options", "more_options"}) {
            if (const auto options = table.variant(field, table.tagOf(field))) {
                readOptions(*options, op);
            }
        }
        readCustomOptions(table, op);
        return op;
    }

    void readOptions(const Table& table, ListedOperator& op) {
        auto [attributes, subgraphFields] = fieldsOf(table);
        for (const std::size_t field : subgraphFields) {
            auto& value = attributes[field].value;
            op.subgraphs.push_back(
                checkedIndex(std::get<std::int64_t>(value), subgraphLabels_.size(), "subgraph"));
            value = subgraphLabels_[op.subgraphs.back()];
            file_.spend(std::get<std::string>(value).size());
        }
        append(op.options, attributes);
    }

    void readCustomOptions(const Table& table, ListedOperator& op) {
        const Extent extent = inlineOrOutside(table, "custom_options", "large_custom_options_");
        if (extent.size == 0) {
            return;
        }
        const auto entries = extent.size <= kMaxCustomOptionsBytes
                                 ? customOptionsOf(file_.text(extent))
                                 : std::nullopt;
        if (entries) {
            append(op.options, *entries);
        } else {
            file_.spend(extent.size);
            const Digest hash = contentDigest(bytesAt(extent));
            op.options.push_back({"custom_bytes", static_cast<std::int64_t>(extent.size)});
            op.options.push_back({"custom_hash", hashText(hash)});
        }
    }

    ListedSignature readSignature(const Table& table, const std::vector<ListedGraph>& subgraphs) {
        const std::size_t subgraph =
            checkedIndex(table.integer("subgraph_index"), subgraphs.size(), "subgraph");
        file_.spend(subgraphs[subgraph].label.size());
        const auto endpoints = [&](std::string_view field) {
            ListedSignature::Endpoints found;
            for (const Table& entry : table.tables(field)) {
                found.emplace_back(entry.text("name"),
                                   tensorIn(subgraphs[subgraph], entry.integer("tensor_index")));
            }
            return found;
        };
        return {table.text("signature_key"), subgraph, endpoints("inputs"), endpoints("outputs")};
    }

    TensorIndex tensorIn(const ListedGraph& graph, std::int64_t index) {
        const ListedTensor& tensor =
            graph.tensors[checkedIndex(index, graph.tensors.size(), "tensor")];
        file_.spend(tensor.label.size()); // Each mention of it is printed.
        return static_cast<TensorIndex>(index);
    }

    /// Bytes lie in a vector or, in files over 2 GiB, behind the flatbuffer.
    Extent inlineOrOutside(const Table& table, std::string_view vector, const std::string& prefix) {
        const Extent outside{static_cast<std::uint64_t>(table.integer(prefix + "offset")),
                             static_cast<std::uint64_t>(table.integer(prefix + "size"))};
        if (outside.offset <= 1) {
            return table.extent(vector);
        }
        file_.requireInside(outside);
        return outside;
    }

    Extent extentOf(std::int64_t buffer) {
        return inlineOrOutside(buffers_[checkedIndex(buffer, buffers_.size(), "buffer")], "data",
                               "");
    }

    Constant bytesAt(Extent extent) const {
        return Constant::stored(DType::U8, {static_cast<std::int64_t>(extent.size)}, storage_,
                                extent.offset);
    }

    std::optional<ListedData> dataIn(std::int64_t buffer) {
        if (buffer == 0 && buffers_.empty()) {
            return std::nullopt;
        }
        const Extent extent = extentOf(buffer);
        if (extent.size == 0) {
            return std::nullopt;
        }
        const auto [entry, isNew] = data_.try_emplace({extent.offset, extent.size});
        if (isNew) {
            file_.spend(extent.size); // It will be hashed.
            entry->second = {bytesAt(extent), data_.size()};
        }
        return entry->second;
    }

    bool isTfLite() const { return &format_ == &checkers::kTfLiteFormat; }

    StoragePtr storage_;
    CheckedFile file_;
    const checkers::Format& format_;
    Table model_;
    std::vector<Table> codes_;
    std::vector<Table> buffers_;
    std::vector<std::string> subgraphLabels_;
    std::map<std::pair<std::uint64_t, std::uint64_t>, ListedData> data_;
};

} // namespace

bool hasKnownIdentifier(const Storage& file, std::uint64_t size) {
    return formatOf(file, size) != nullptr;
}

Listing readListing(const StoragePtr& file, std::uint64_t size) {
    const checkers::Format* format = formatOf(*file, size);
    if (!format) {
        fail(Reason::MalformedModel, "it is not a Circle or TFLite file");
    }
    return ModelReader(file, size, *format).read();
}

std::vector<std::string_view> builtinOperatorNames() {
    std::vector<std::string_view> names;
    for (const reflection::EnumVal* builtin : *enumNamed("BuiltinOperator").values()) {
        names.push_back(builtin->name()->string_view());
    }
    return names;
}

} // namespace circlet::backend
