#include "frontend/file/other_files.h"

#include "frontend/file/input_file.h"

#include <algorithm>
#include <array>

namespace circlet::frontend {
namespace {

using namespace std::string_view_literals;

/// So much of a file's start is enough to tell its format.
constexpr std::uint64_t kHeadBytes = 4096;

struct Signature {
    std::size_t offset;
    std::string_view bytes;
    std::string_view description;
};

constexpr std::string_view kPickle = "it is a Python pickle, such as a PyTorch checkpoint";

constexpr auto kBinaryFormats = std::to_array<Signature>({
    {4, "TFL3", "it is a TensorFlow Lite model"},
    {4, "CIR0", "it is a Circle model"},
    {4, "ORTM", "it is in onnxruntime's own format"},
    {4, "\0\0\0\0{"sv, "it is a safetensors file, which holds only weights"},
    {0, "PK\x03\x04", "it is a zip archive, such as a PyTorch checkpoint"},
    {0, "\x80\x02", kPickle},
    {0, "\x80\x03", kPickle},
    {0, "\x80\x04", kPickle},
    {0, "\x80\x05", kPickle},
    {0, "GGUF", "it is a GGUF model"},
    {0, "\x89HDF", "it is an HDF5 file, such as a Keras model"},
    {0, "\x1f\x8b", "it is a gzip archive; unpack it first"},
});

/// These may follow a byte order mark and blanks.
constexpr auto kTextFormats = std::to_array<Signature>({
    {0, "version https://git-lfs",
     "it is a Git LFS pointer; fetch the real file with 'git lfs pull'"},
    {0, "<", "it is an HTML or XML page"},
    {0, "{", "it is JSON text"},
});

const Signature* findIn(std::span<const Signature> formats, std::string_view bytes) {
    const auto found = std::ranges::find_if(formats, [&](const Signature& format) {
        return bytes.substr(std::min(format.offset, bytes.size())).starts_with(format.bytes);
    });
    return found != formats.end() ? &*found : nullptr;
}

} // namespace

std::string_view describeOtherFile(const InputFile& file) {
    std::string head(std::min(file.size(), kHeadBytes), '\0');
    file.read(0, std::as_writable_bytes(std::span(head)));
    const std::string_view bytes = head;
    const std::size_t blanks =
        std::min(bytes.find_first_not_of("\xef\xbb\xbf \t\r\n"), bytes.size());
    for (const Signature* format :
         {findIn(kBinaryFormats, bytes), findIn(kTextFormats, bytes.substr(blanks))}) {
        if (format) {
            return format->description;
        }
    }
    return bytes.empty() ? "it is empty"sv : "it is cut off, or in another format"sv;
}

} // namespace circlet::frontend
