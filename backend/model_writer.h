#pragma once

#include "backend/names.h"
#include "backend/writer.h"

#include <circle_generated.h>

namespace circlet::backend {

/// The names and tensor indices of a subgraph's inputs or outputs.
using Endpoints = std::vector<std::pair<std::string, std::int32_t>>;

/// How an application finds an entry point and its tensors.
struct Signature {
    Endpoints inputs;
    Endpoints outputs;
};

/// The tables that all subgraphs of a file share.
class ModelWriter {
public:
    ModelWriter(const Module& module, const checkers::Target& target);

    flatbuffers::FlatBufferBuilder& out() { return out_; }
    Names& names() { return names_; }
    const checkers::Target& target() const { return target_; }

    /// Equal data is stored once, whatever its shape.
    std::uint32_t bufferFor(const Constant& data);
    /// The parameters of a symmetric matrix. Equal scales are computed and stored once.
    flatbuffers::Offset<circle::Quantization> rowScalesFor(const Constant& scales);
    /// The index of the builtin's operator code. Also counts the operator. A custom one goes by
    /// `name` in the file.
    std::uint32_t codeFor(const checkers::Candidate& candidate, std::string_view name);
    /// Gives the subgraph its index before `writeSubgraph` adds those nested in it.
    int addSubgraph(const std::function<flatbuffers::Offset<circle::SubGraph>()>& writeSubgraph);

    /// Does nothing for the only entry point in a format that needs no signature.
    void addSignature(const std::string& name, int subgraph, const Signature& signature);

    CircleFile finish(std::string_view options) &&;

private:
    /// A builtin, its version and its name.
    using Code = std::tuple<checkers::Builtin, int, std::string>;

    flatbuffers::Offset<circle::OperatorCode> writeCode(const Code& entry);

    const checkers::Target& target_;
    bool hasSeveralEntries_;
    flatbuffers::FlatBufferBuilder out_;
    Names names_;
    CircleFile file_;
    std::unordered_map<Digest, std::uint32_t, DigestHash> buffers_;
    std::map<Digest, flatbuffers::Offset<circle::Quantization>> rowScales_;
    std::vector<Code> codes_;
    std::vector<flatbuffers::Offset<circle::SubGraph>> subgraphs_;
    std::vector<flatbuffers::Offset<circle::SignatureDef>> signatures_;
};

} // namespace circlet::backend
