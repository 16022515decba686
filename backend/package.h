#pragma once

#include "backend/writer.h"

namespace circlet::backend {

/// Writes an nnpackage: a directory with the model and a manifest. It replaces an empty directory
/// or a package that circlet wrote, and nothing else. A failure leaves `path` as it was. Of
/// several writers at once, the last to finish decides both files.
void writePackage(const CircleFile& file, const checkers::Format& format,
                  const std::filesystem::path& path, const WriteProgress& progress);

/// The name of the model's file within a package.
std::string packagedModelName(const checkers::Format& format);

} // namespace circlet::backend
