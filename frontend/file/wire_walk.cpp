#include "frontend/file/wire_walk.h"

#include "frontend/file/input_file.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/wire_format_lite.h>
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <exception>

namespace circlet::frontend {
namespace {

namespace pb = google::protobuf;
using Wire = pb::internal::WireFormatLite;

/// The least size of a field that is searched for weights. Anything shorter is cheaper to copy.
constexpr int kLargeField = 1024;
/// The deepest nesting of messages, as in Protobuf's own parser.
constexpr int kMaxDepth = 100;

/// Feeds a file to Protobuf, and reads nothing of what that skips.
class FileStream final : public pb::io::CopyingInputStream {
public:
    explicit FileStream(const InputFile& file) : file_(file) {}

    /// Protobuf is not written for exceptions, so a failure waits until `rethrow`.
    int Read(void* buffer, int size) override {
        const std::uint64_t start = position_;
        const int count = Skip(size);
        try {
            file_.read(start, std::span(static_cast<std::byte*>(buffer), count));
        } catch (...) {
            failure_ = std::current_exception();
        }
        return failure_ ? -1 : count;
    }

    int Skip(int count) override {
        const std::uint64_t skipped = std::min<std::uint64_t>(count, file_.size() - position_);
        position_ += skipped;
        return static_cast<int>(skipped);
    }

    void rethrow() const {
        if (failure_) {
            std::rethrow_exception(failure_);
        }
    }

private:
    const InputFile& file_;
    std::uint64_t position_ = 0;
    std::exception_ptr failure_;
};

/// The fields that hold a tensor's elements exactly as they lie in memory.
bool isPayload(const pb::FieldDescriptor& field) {
    using onnx::TensorProto;
    const int number = field.number();
    return field.containing_type() == TensorProto::descriptor() &&
           (number == TensorProto::kRawDataFieldNumber ||
            number == TensorProto::kFloatDataFieldNumber ||
            number == TensorProto::kDoubleDataFieldNumber);
}

/// Fields for a TensorProto; messages merge by concatenation.
std::string referenceTo(int offset, int length) {
    onnx::TensorProto tensor;
    const auto add = [&](std::string_view key, const std::string& value) {
        onnx::StringStringEntryProto& entry = *tensor.add_external_data();
        entry.set_key(key);
        entry.set_value(value);
    };
    add(kInModelFile, "");
    add("offset", std::to_string(offset));
    add("length", std::to_string(length));
    return tensor.SerializeAsString();
}

std::optional<std::string> strip(pb::io::CodedInputStream& in, int length,
                                 const pb::Descriptor& type, int depth);

/// Copies the next field of a message. False if it is malformed.
bool stripField(pb::io::CodedInputStream& in, pb::io::CodedOutputStream& out,
                const pb::Descriptor& type, int depth) {
    const std::uint32_t tag = in.ReadTag();
    if (Wire::GetTagWireType(tag) != Wire::WIRETYPE_LENGTH_DELIMITED) {
        return Wire::SkipField(&in, tag, &out);
    }
    int length = 0;
    if (!in.ReadVarintSizeAsInt(&length) || length > in.BytesUntilLimit()) {
        return false;
    }
    const pb::FieldDescriptor* field =
        length >= kLargeField ? type.FindFieldByNumber(Wire::GetTagFieldNumber(tag)) : nullptr;
    if (field && isPayload(*field)) {
        out.WriteString(referenceTo(in.CurrentPosition(), length));
        return in.Skip(length);
    }
    std::optional<std::string> contents;
    if (field && field->message_type() && depth < kMaxDepth) {
        contents = strip(in, length, *field->message_type(), depth + 1);
    } else if (!in.ReadString(&contents.emplace(), length)) {
        return false;
    }
    if (contents) {
        Wire::WriteBytes(Wire::GetTagFieldNumber(tag), *contents, &out);
    }
    return contents.has_value();
}

std::optional<std::string> strip(pb::io::CodedInputStream& in, int length,
                                 const pb::Descriptor& type, int depth) {
    const auto outerLimit = in.PushLimit(length);
    std::string result;
    {
        pb::io::StringOutputStream sink(&result);
        pb::io::CodedOutputStream out(&sink);
        while (in.BytesUntilLimit() > 0) {
            if (!stripField(in, out, type, depth)) {
                return std::nullopt;
            }
        }
    }
    in.PopLimit(outerLimit);
    return result;
}

} // namespace

std::optional<std::string> withoutPayloads(const InputFile& file) {
    if (file.size() >= INT32_MAX) { // Protobuf's limit
        return std::nullopt;
    }
    FileStream stream(file);
    pb::io::CopyingInputStreamAdaptor buffered(&stream);
    pb::io::CodedInputStream in(&buffered);
    auto model = strip(in, static_cast<int>(file.size()), *onnx::ModelProto::descriptor(), 0);
    stream.rethrow();
    return model;
}

} // namespace circlet::frontend
