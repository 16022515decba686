#include "frontend/file/function_file.h"

#include "frontend/file/input_file.h"
#include "ir/support/error.h"
#include "ir/support/limits.h"

#include <boost/algorithm/string/replace.hpp>
#include <onnx/defs/parser.h>

#include <algorithm>

namespace circlet::frontend {
namespace {

using Functions = std::vector<onnx::FunctionProto>;

constexpr std::uint64_t kMaxBytes = std::uint64_t{1} << 28U;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

Functions functionsOf(const onnx::ModelProto& model) {
    return {model.functions().begin(), model.functions().end()};
}

/// Protobuf reads many a text without an error, so the result must make sense too.
Functions fromBinary(const std::string& bytes) {
    if (onnx::ModelProto model; model.ParseFromString(bytes) && model.functions_size() > 0) {
        return functionsOf(model);
    }
    onnx::FunctionProto function;
    const bool isFunction =
        function.ParseFromString(bytes) && function.has_name() && function.node_size() > 0;
    return isFunction ? Functions{function} : Functions();
}

/// ONNX's parser recurses without a limit.
void requireShallow(std::string_view text) {
    constexpr int kBracketsPerGraph = 4;
    int depth = 0;
    for (const char letter : text) {
        depth += letter == '{' || letter == '(' ? 1 : 0;
        depth -= depth > 0 && (letter == '}' || letter == ')') ? 1 : 0;
        if (depth > kBracketsPerGraph * limits::kNesting) {
            fail(Reason::BadFunctions, "its brackets nest too deep");
        }
    }
}

Functions fromText(std::string text) {
    if (text.starts_with(kByteOrderMark)) {
        text.erase(0, kByteOrderMark.size());
    }
    if (text.find('\0') != std::string::npos) {
        fail(Reason::BadFunctions, "it holds neither functions in binary nor text in UTF-8");
    }
    requireShallow(text);
    if (onnx::ModelProto model;
        onnx::OnnxParser::Parse(model, text.c_str()).IsOK() && model.has_ir_version()) {
        return functionsOf(model);
    }
    Functions functions;
    for (onnx::OnnxParser parser(text.c_str()); !parser.EndOfInput();) {
        if (const auto status = parser.Parse(functions.emplace_back()); !status.IsOK()) {
            fail(Reason::BadFunctions, "{}",
                 boost::replace_all_copy(status.ErrorMessage(), "\n", " "));
        }
    }
    return functions;
}

} // namespace

Functions readFunctions(const std::filesystem::path& path) {
    const InputFile file(path);
    try {
        if (file.size() > kMaxBytes) {
            fail(Reason::BadFunctions, "it has more than {} bytes", kMaxBytes);
        }
        std::string bytes(file.size(), '\0');
        file.read(0, std::as_writable_bytes(std::span(bytes)));
        Functions functions = fromBinary(bytes);
        if (functions.empty()) {
            functions = fromText(std::move(bytes));
        }
        if (functions.empty()) {
            fail(Reason::BadFunctions, "it defines no function");
        }
        return functions;
    } catch (const std::exception& error) { // The parser throws on a number that is too large.
        fail(Reason::BadFunctions, "'{}': {}", path.string(), error.what());
    }
}

} // namespace circlet::frontend
