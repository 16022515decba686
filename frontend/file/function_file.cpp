#include "frontend/file/function_file.h"

#include "frontend/file/input_file.h"
#include "ir/support/error.h"
#include "ir/support/limits.h"

#include <boost/algorithm/string/replace.hpp>
#include <onnx/defs/parser.h>

#include <algorithm>
#include <set>

namespace circlet::frontend {
namespace {

using Functions = std::vector<onnx::FunctionProto>;

constexpr std::uint64_t kMaxBytes = std::uint64_t{1} << 28U;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

Functions functionsOf(const onnx::ModelProto& model) {
    return {model.functions().begin(), model.functions().end()};
}

/// Protobuf reads many a text without an error, so the result must make sense too.
std::optional<Functions> fromBinary(const std::string& bytes) {
    if (onnx::ModelProto model; model.ParseFromString(bytes) &&
                                (model.functions_size() > 0 || model.graph().node_size() > 0)) {
        return functionsOf(model);
    }
    onnx::FunctionProto function;
    const bool isFunction =
        function.ParseFromString(bytes) && function.has_name() && function.node_size() > 0;
    return isFunction ? std::optional(Functions{function}) : std::nullopt;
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

void requireParsed(const onnx::Common::Status& status) {
    if (!status.IsOK()) {
        fail(Reason::BadFunctions, "{}", boost::replace_all_copy(status.ErrorMessage(), "\n", " "));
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
    if (text.find('\n') == std::string::npos) {
        std::ranges::replace(text, '\r', '\n');
    }
    // Only a model's header has a version of the IR.
    onnx::ModelProto model;
    if (const auto status = onnx::OnnxParser::Parse(model, text.c_str()); model.has_ir_version()) {
        requireParsed(status);
        return functionsOf(model);
    }
    Functions functions;
    for (onnx::OnnxParser parser(text.c_str()); !parser.EndOfInput();) {
        requireParsed(parser.Parse(functions.emplace_back()));
    }
    return functions;
}

/// A reference to an attribute that no node can give would silently stand for a default.
void requireDeclaredReferences(const onnx::NodeProto& node, const onnx::FunctionProto& function) {
    for (const onnx::AttributeProto& attribute : node.attribute()) {
        const std::string& name = attribute.ref_attr_name();
        if (!name.empty() && !declaresAttribute(function, name)) {
            fail(Reason::BadFunctions, "{} uses @{}, but does not declare it", function.name(),
                 name);
        }
        for (const onnx::NodeProto& inner : attribute.g().node()) {
            requireDeclaredReferences(inner, function);
        }
    }
}

void requireSound(const Functions& functions) {
    if (functions.empty()) {
        fail(Reason::BadFunctions, "it defines no function");
    }
    std::set<std::tuple<std::string, std::string, std::string>> seen;
    for (const onnx::FunctionProto& function : functions) {
        if (!seen.emplace(function.domain(), function.name(), function.overload()).second) {
            fail(Reason::BadFunctions, "it defines {} twice", function.name());
        }
        std::set<std::string> values(function.input().begin(), function.input().end());
        for (const onnx::NodeProto& node : function.node()) {
            requireDeclaredReferences(node, function);
            values.insert(node.output().begin(), node.output().end());
        }
        for (const std::string& output : function.output()) {
            if (!values.contains(output)) {
                fail(Reason::BadFunctions, "{} never computes its output '{}'", function.name(),
                     output);
            }
        }
    }
}

} // namespace

bool declaresAttribute(const onnx::FunctionProto& function, const std::string& name) {
    return std::ranges::count(function.attribute(), name) > 0 ||
           std::ranges::count(function.attribute_proto(), name, &onnx::AttributeProto::name) > 0;
}

Functions readFunctions(const std::filesystem::path& path) {
    const InputFile file(path);
    try {
        if (file.size() > kMaxBytes) {
            fail(Reason::BadFunctions, "it has more than {} bytes", kMaxBytes);
        }
        std::string bytes(file.size(), '\0');
        file.read(0, std::as_writable_bytes(std::span(bytes)));
        auto binary = fromBinary(bytes);
        Functions functions = binary ? *std::move(binary) : fromText(std::move(bytes));
        requireSound(functions);
        return functions;
    } catch (const std::exception& error) { // The parser throws on a number that is too large.
        fail(Reason::BadFunctions, "'{}': {}", path.string(), error.what());
    }
}

} // namespace circlet::frontend
