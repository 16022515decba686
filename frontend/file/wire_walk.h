#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace circlet::frontend {

class InputFile;

/// The key in a tensor's `external_data` that marks a payload left behind in the model file.
inline constexpr std::string_view kInModelFile = "circlet.in_model_file";

/// A serialised ModelProto without its large tensor payloads, which Protobuf would copy. Each is
/// replaced by an `external_data` reference to its place in `file`. Nothing if the bytes are not
/// Protobuf's wire format.
std::optional<std::string> withoutPayloads(const InputFile& file);

} // namespace circlet::frontend
