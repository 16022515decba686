// The public C++ API of circlet. It needs C++17 and the standard library, and nothing else.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace circlet {
inline namespace v1 {

/// A model option of `circlet convert`, such as {"dim", "batch=1"}. A switch has no value.
struct Option {
    std::string name;
    std::string value = {};
};

/// A blocker or a warning. `node` and `op` are empty where no one node is at fault.
struct Problem {
    std::string code; ///< Stable, and explained in the manual.
    std::string message;
    std::string hint;
    std::string node;
    std::string op;
};

/// An input or output of the converted model.
struct Port {
    std::string name;
    std::string dtype;
    std::vector<std::string> shape; ///< Each dim is a number, or an expression over symbols.
    /// If it is not 0, an element stands for `scale * (element - zeroPoint)`.
    float scale = 0;
    std::int64_t zeroPoint = 0;
};

/// The values are the exit codes of `circlet convert`.
enum class Status : std::uint8_t {
    Ok,
    Refused, ///< A valid model that the target cannot run.
    Invalid, ///< A bad file or a bad option.
};

struct Result {
    Status status = Status::Invalid;
    std::vector<Problem> blockers;
    std::vector<Problem> warnings;
    std::vector<Port> inputs;
    std::vector<Port> outputs;
    std::filesystem::path file; ///< What was written, if anything.

    explicit operator bool() const { return status == Status::Ok; }
};

#pragma GCC visibility push(default)

/// Writes `output`, by default beside the model, unless the result has blockers.
/// A bad model or option is never an exception. Several threads may call it at once.
[[nodiscard]] Result convert(const std::filesystem::path& model,
                             const std::filesystem::path& output = {},
                             const std::vector<Option>& options = {});

/// Gives the verdict that `convert` would, and writes nothing.
[[nodiscard]] Result check(const std::filesystem::path& model,
                           const std::vector<Option>& options = {});

/// As in "0.1.0".
std::string_view version();

#pragma GCC visibility pop

} // namespace v1
} // namespace circlet
