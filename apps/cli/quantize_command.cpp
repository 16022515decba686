#include "apps/cli/hand_over.h"

namespace circlet::cli {
namespace {

const Syntax kSyntax{
    .description =
        "Quantise a float model from samples of its inputs, and measure the result on its "
        "runtime.\n"
        "With --weights, round only the weights. Needs the Python package circlet[quantize].",
    .usage = "quantize MODEL.onnx --data PATH [OPTIONS]",
    .flags =
        {
            {.name = "data",
             .valueName = "PATH",
             .help = "samples: .npy or .npz, or a folder of those, of data sets or of images",
             .repeats = true},
            {"mean", "R,G,B", "subtract this from images, whose pixels are from 0 to 1"},
            {"std", "R,G,B", "then divide them by this"},
            {"output", "OUT", "the file to write (default: MODEL.circle, or .tflite for litert)",
             'o'},
            {.name = "activations",
             .valueName = "TYPE",
             .help = "int8, uint8 or int16 (default: the best for the target)",
             .choices = [] { return Arguments{"int8", "uint8", "int16"}; }},
            {.name = "keep-float",
             .valueName = "NODE",
             .help = "leave this ONNX node in floats",
             .repeats = true},
            {"min-sqnr", "DB", "lift the fewest layers to 16 bits or floats that reach this"},
            {"report", "FILE.html", "write a page that shows where the error arises"},
            {"save-calibration", "FILE", "write the file that 'convert --calibration' reads"},
            kJsonFlag,
        },
    .takesModelOptions = true,
    .closing = R"(Exit codes:
  0  quantised
  1  the model does not convert, or nothing reaches --min-sqnr
  2  a bad file, bad samples, bad usage or a missing package

Example:
  circlet quantize resnet.onnx --target litert --data photos --mean 0.5 --std 0.25
)",
};

ExitCode quantize(const CommandLine& line) {
    handOver("quantize", line);
}

} // namespace

Command quantizeCommand() {
    return {"quantize", "Quantise a float model from samples, and measure the result", kSyntax,
            quantize};
}

} // namespace circlet::cli
