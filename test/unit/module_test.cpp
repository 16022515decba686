#include "backend/reader/reader.h"
#include "backend/writer.h"
#include "frontend/file/input_file.h"
#include "ir/build/expr.h"
#include "ir/ops/structure.h"

#include <boost/scope/scope_exit.hpp>
#include <doctest/doctest.h>
#include <fmt/format.h>

#include <fstream>
#include <unistd.h>

namespace circlet::test {
namespace {

namespace fs = std::filesystem;

/// So many that the constant is known by where it lies, and not by its elements.
constexpr std::int64_t kWeights = 4096;

void writeWeights(const fs::path& path, float value) {
    const std::vector weights(kWeights, value);
    std::ofstream(path, std::ios::binary)
        .write(reinterpret_cast<const char*>(weights.data()), kWeights * sizeof(float));
}

/// `y = x + weights`, from a file that it opens itself.
EntryPoint adding(std::string name, const fs::path& weights) {
    Editor editor;
    Builder b(editor);
    const Expr x = b.add(InputOp{"x", {DType::F32, {kWeights}}});
    const auto file = std::make_shared<const frontend::InputFile>(weights);
    editor.addOutput("y", x + b.constant(Constant::stored(DType::F32, {kWeights}, file, 0)));
    return {std::move(name), std::move(editor).finish()};
}

TEST_CASE("entry points share the weights of one file, and never those of two") {
    const fs::path folder = fs::temp_directory_path() / fmt::format("circlet-{}", ::getpid());
    fs::create_directory(folder);
    const boost::scope::scope_exit cleanUp([&] { fs::remove_all(folder); });
    writeWeights(folder / "ones", 1);
    writeWeights(folder / "twos", 2);

    Module module;
    module.entries = {adding("prefill", folder / "ones"), adding("decode", folder / "ones"),
                      adding("other", folder / "twos")};
    backend::write(backend::layOut(module, checkers::targetNamed("litert"), {}), folder / "model",
                   [](double) {});

    const auto file = std::make_shared<const frontend::InputFile>(folder / "model");
    const backend::Listing listing = backend::readListing(file, file->size());
    REQUIRE(listing.signatures.size() == module.entries.size());
    std::vector<std::size_t> buffers;
    for (std::size_t index = 0; index < module.entries.size(); ++index) {
        const backend::ListedSignature& signature = listing.signatures[index];
        CHECK(signature.key == module.entries[index].name);
        const backend::ListedGraph& graph = listing.subgraphs[signature.subgraph];
        const backend::ListedOperator& sum = graph.operators.front();
        CHECK(signature.outputs == backend::ListedSignature::Endpoints{{"y", sum.outputs[0]}});
        buffers.push_back(graph.tensors[sum.inputs[1]].data.value().buffer);
    }
    CHECK(buffers[0] == buffers[1]);
    CHECK(buffers[0] != buffers[2]);
}

} // namespace
} // namespace circlet::test
