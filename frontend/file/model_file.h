#pragma once

#include "ir/constant/constant.h"

#include <filesystem>
#include <map>

namespace onnx {
class ModelProto;
class SparseTensorProto;
class TensorProto;
} // namespace onnx

namespace circlet::frontend {

class InputFile;

/// An ONNX file, parsed except for its weights.
class ModelFile {
public:
    explicit ModelFile(const std::filesystem::path& path);
    ModelFile(const ModelFile&) = delete;
    ModelFile& operator=(const ModelFile&) = delete;
    ~ModelFile();

    const onnx::ModelProto& model() const { return *model_; }
    /// The model and its external data files, also those of tensors that nothing reads.
    std::vector<std::filesystem::path> paths() const;
    /// External data is opened on first use. This fails unless all files that are open still have
    /// their names and their contents, and so belong to one version of the model.
    void requireCurrent() const;

    Constant constant(const onnx::TensorProto& tensor);
    Constant constant(const onnx::SparseTensorProto& tensor);

private:
    Constant contents(const onnx::TensorProto& tensor, DType dtype, Ints shape);
    Constant referenced(const onnx::TensorProto& tensor, DType dtype, Ints shape);
    std::shared_ptr<const InputFile> externalFile(const std::string& location);

    std::filesystem::path path_;
    std::shared_ptr<const InputFile> file_;
    std::unique_ptr<onnx::ModelProto> model_;
    std::map<std::string, std::shared_ptr<const InputFile>> externalFiles_;
};

} // namespace circlet::frontend
