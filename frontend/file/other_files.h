#pragma once

#include <string_view>

namespace circlet::frontend {

class InputFile;

/// What a file that is no ONNX model seems to be, as in "it is empty".
std::string_view describeOtherFile(const InputFile& file);

} // namespace circlet::frontend
