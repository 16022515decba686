#pragma once

#include <filesystem>
#include <vector>

namespace onnx {
class FunctionProto;
}

namespace circlet::frontend {

/// The functions in a file. In ONNX's text form it holds any number of them, or a model that has
/// them; in binary, one function or such a model. Fails if there is none.
std::vector<onnx::FunctionProto> readFunctions(const std::filesystem::path& path);

bool declaresAttribute(const onnx::FunctionProto& function, const std::string& name);

} // namespace circlet::frontend
