#include "apps/cli/hand_over.h"

namespace circlet::cli {
namespace {

const Syntax kSyntax{
    .description =
        "Run a converted file on its runtime, and compare the results with the ONNX model's.\n"
        "Without CONVERTED, the model is converted first. Needs the Python package "
        "circlet[verify].",
    .usage = "verify MODEL.onnx [CONVERTED] [OPTIONS]",
    .flags =
        {
            {.name = "data",
             .valueName = "PATH",
             .help = "use the inputs in an .npy or .npz file, or in a test_data_set folder",
             .repeats = true},
            {"seed", "N", "draw other random inputs (default: 0)"},
            {"rtol", "X", "allow an error of X times each value"},
            {"atol", "X", "allow an error of X on top of that"},
            kJsonFlag,
        },
    .takesModelOptions = true,
    .closing = R"(Exit codes:
  0  the results match
  1  they do not, or the model does not convert
  2  a bad file, bad usage or a missing package

Example:
  circlet verify bert.onnx bert.circle --data sentences.npz
)",
};

ExitCode verify(const CommandLine& line) {
    handOver("verify", line);
}

} // namespace

Command verifyCommand() {
    return {"verify", "Compare a converted file on its runtime with the ONNX model", kSyntax,
            verify};
}

} // namespace circlet::cli
