#include "apps/library/io/text_file.h"

#include "backend/output_file.h"
#include "frontend/file/input_file.h"
#include "ir/support/error.h"

#include <boost/algorithm/string/replace.hpp>
#include <boost/locale/encoding_utf.hpp>

namespace circlet {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";
constexpr std::string_view kLittleEndianMark = "\xFF\xFE";
constexpr std::string_view kBigEndianMark = "\xFE\xFF";

std::string fromUtf16(std::string_view bytes) {
    const std::size_t high = bytes.starts_with(kBigEndianMark) ? 0 : 1;
    std::u16string units;
    for (; bytes.size() >= 2; bytes.remove_prefix(2)) {
        units += static_cast<char16_t>(static_cast<unsigned char>(bytes[high]) << 8U |
                                       static_cast<unsigned char>(bytes[1 - high]));
    }
    return boost::locale::conv::utf_to_utf<char>(units);
}

} // namespace

std::string readTextFile(const fs::path& path) {
    const frontend::InputFile file(path);
    std::string text(file.size(), '\0');
    file.read(0, std::as_writable_bytes(std::span(text)));
    if (text.starts_with(kLittleEndianMark) || text.starts_with(kBigEndianMark)) {
        text = fromUtf16(text);
    }
    if (text.starts_with(kUtf8Mark)) {
        text.erase(0, kUtf8Mark.size());
    }
    return boost::replace_all_copy(text, "\r\n", "\n");
}

void writeTextFile(const fs::path& path, std::string_view text) {
    makeFoldersAbove(path);
    backend::OutputFile output(path, text.size());
    output.write(0, std::as_bytes(std::span(text)));
    output.commit();
}

void makeFoldersAbove(const fs::path& path) {
    std::error_code error;
    if (path.has_parent_path()) {
        fs::create_directories(path.parent_path(), error);
    }
    if (error) {
        fail(Reason::UnwritableOutput, "cannot make the folder '{}': {}",
             path.parent_path().string(), error.message());
    }
}

} // namespace circlet
