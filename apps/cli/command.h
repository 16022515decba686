#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace circlet::cli {

/// Scripts rely on these numbers.
enum class ExitCode : std::uint8_t { Success = 0, Refused = 1, Invalid = 2 };

using Arguments = std::vector<std::string>;

struct Command {
    std::string_view name;
    std::string_view summary;
    ExitCode (*run)(const Arguments& arguments);
};

ExitCode runCheck(const Arguments& arguments);
ExitCode runProfile(const Arguments& arguments);
ExitCode runShapes(const Arguments& arguments);
ExitCode runConvert(const Arguments& arguments);
ExitCode runOps(const Arguments& arguments);
ExitCode runVerify(const Arguments& arguments);
ExitCode runDump(const Arguments& arguments);
ExitCode runOpt(const Arguments& arguments);
ExitCode runDiff(const Arguments& arguments);
ExitCode runBatch(const Arguments& arguments);

/// Under this name, the program takes the arguments of ONE's converter and gives its exit codes.
inline constexpr std::string_view kOnnx2CircleName = "onnx2circle";
inline constexpr int kOnnx2CircleFailure = 255;
ExitCode runOnnx2Circle(const Arguments& arguments);

} // namespace circlet::cli
