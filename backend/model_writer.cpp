#include "backend/model_writer.h"

#include "backend/subgraph_writer.h"
#include "checkers/versions.h"

#include <algorithm>

namespace circlet::backend {
namespace {

constexpr std::uint64_t kAlignment = 16;
constexpr std::uint64_t kLengthBytes = sizeof(flatbuffers::uoffset_t);
/// The old code field holds one signed byte; its greatest value points to the new one.
constexpr int kGreatestOldCode = 127;

/// More than the length, the padding and the Buffer table of one payload.
constexpr std::uint64_t kPayloadOverhead = 64;

/// Puts the payloads after the flatbuffer, and points each Buffer at its own: through its `offset`
/// if it has one, otherwise through `data`.
void placePayloads(CircleFile& file) {
    std::byte* const start = file.flatbuffer.data();
    const auto& buffers = *circle::GetModel(start)->buffers();
    file.size = file.flatbuffer.size();
    flatbuffers::uoffset_t index = 0;
    for (CircleFile::Payload& payload : file.payloads) {
        payload.offset = (file.size + kLengthBytes + kAlignment - 1) / kAlignment * kAlignment;
        file.size = payload.offset + payload.data.byteSize();

        const auto* table = reinterpret_cast<const flatbuffers::Table*>(buffers.Get(++index));
        const auto positionOf = [&](flatbuffers::voffset_t field) {
            return reinterpret_cast<const std::byte*>(table->GetAddressOf(field)) - start;
        };
        if (table->CheckField(circle::Buffer::VT_OFFSET)) {
            flatbuffers::WriteScalar(start + positionOf(circle::Buffer::VT_OFFSET), payload.offset);
            continue;
        }
        const auto field = positionOf(circle::Buffer::VT_DATA);
        flatbuffers::WriteScalar(start + field, static_cast<flatbuffers::uoffset_t>(
                                                    payload.offset - kLengthBytes - field));
    }
}

/// Whether the file may reach beyond what a flatbuffer's own offsets can.
bool needsOffsetForm(const CircleFile& file, std::uint64_t tableBytes) {
    constexpr std::uint64_t kOtherTablesBytes = std::uint64_t{1} << 20U;
    std::uint64_t size = tableBytes + kOtherTablesBytes;
    for (const CircleFile::Payload& payload : file.payloads) {
        size += payload.data.byteSize() + kPayloadOverhead;
    }
    return size > INT32_MAX;
}

} // namespace

ModelWriter::ModelWriter(const Module& module, const checkers::Target& target)
    : target_(target), hasSeveralEntries_(module.entries.size() > 1), names_(module) {}

std::uint32_t ModelWriter::bufferFor(const Constant& data) {
    const auto [entry, isNew] =
        buffers_.try_emplace(data.digest(), static_cast<std::uint32_t>(buffers_.size() + 1));
    if (isNew) {
        file_.payloads.push_back({data, 0});
    }
    return entry->second;
}

flatbuffers::Offset<circle::Quantization> ModelWriter::rowScalesFor(const Constant& scales) {
    const auto [entry, isNew] = rowScales_.try_emplace(scales.digest());
    if (isNew) {
        const std::vector<double> reals = scales.reals();
        const std::vector<float> values(reals.begin(), reals.end());
        const Ints zeroPoints(values.size(), 0);
        entry->second = circle::CreateQuantizationDirect(out_, &values, &zeroPoints);
    }
    return entry->second;
}

std::uint32_t ModelWriter::codeFor(const checkers::Candidate& candidate, std::string_view name) {
    const checkers::Builtin builtin = candidate.kernel.builtin;
    ++file_.operatorCounts[std::string(nameOf(builtin))];
    const Code code{builtin, checkers::versionOf(candidate), name};
    const auto index = std::ranges::find(codes_, code) - codes_.begin();
    if (index == std::ssize(codes_)) {
        codes_.push_back(code);
    }
    return static_cast<std::uint32_t>(index);
}

int ModelWriter::addSubgraph(
    const std::function<flatbuffers::Offset<circle::SubGraph>()>& writeSubgraph) {
    const std::size_t index = subgraphs_.size();
    subgraphs_.emplace_back();
    const auto written = writeSubgraph();
    subgraphs_[index] = written;
    return static_cast<int>(index);
}

void ModelWriter::addSignature(const std::string& name, int subgraph, const Signature& signature) {
    if (!target_.format.hasSignature && !hasSeveralEntries_) {
        return;
    }
    const auto mapsOf = [&](const Endpoints& endpoints) {
        std::vector<flatbuffers::Offset<circle::TensorMap>> maps;
        for (const auto& [name, tensor] : endpoints) {
            maps.push_back(circle::CreateTensorMapDirect(out_, name.c_str(), tensor));
        }
        return maps;
    };
    const auto inputMaps = mapsOf(signature.inputs);
    const auto outputMaps = mapsOf(signature.outputs);
    signatures_.push_back(
        circle::CreateSignatureDefDirect(out_, &inputMaps, &outputMaps, name.c_str(), subgraph));
}

flatbuffers::Offset<circle::OperatorCode> ModelWriter::writeCode(const Code& entry) {
    const auto& [builtin, version, name] = entry;
    const int code = codeOf(builtin);
    const auto customName = code == checkers::kCustomCode ? out_.CreateString(name) : 0;
    return circle::CreateOperatorCode(out_,
                                      static_cast<std::int8_t>(std::min(code, kGreatestOldCode)),
                                      customName, version, code);
}

CircleFile ModelWriter::finish(std::string_view options) && {
    out_.ForceVectorAlignment(options.size(), 1, kAlignment);
    const auto optionBytes =
        out_.CreateVector(reinterpret_cast<const std::uint8_t*>(options.data()), options.size());
    const auto placeholder = out_.CreateVector(std::vector<std::uint8_t>{});
    std::vector buffers{circle::CreateBuffer(out_)};
    const bool byOffset =
        target_.maxFileBytes > INT32_MAX && needsOffsetForm(file_, out_.GetSize());
    for (const CircleFile::Payload& payload : file_.payloads) {
        // An offset of 1 makes room for the real one.
        buffers.push_back(byOffset ? circle::CreateBuffer(out_, 0, 1, payload.data.byteSize())
                                   : circle::CreateBuffer(out_, placeholder));
    }
    const std::vector metadata{circle::CreateMetadataDirect(
        out_, kOptionsMetadata, static_cast<std::uint32_t>(buffers.size()))};
    buffers.push_back(circle::CreateBuffer(out_, optionBytes));

    std::vector<flatbuffers::Offset<circle::OperatorCode>> codes;
    codes.reserve(codes_.size());
    for (const Code& code : codes_) {
        codes.push_back(writeCode(code));
    }
    const checkers::Format& format = target_.format;
    out_.Finish(circle::CreateModelDirect(out_, format.version, &codes, &subgraphs_, "circlet",
                                          &buffers, &metadata,
                                          signatures_.empty() ? nullptr : &signatures_),
                format.identifier);

    const auto bytes = std::as_bytes(std::span(out_.GetBufferPointer(), out_.GetSize()));
    file_.flatbuffer.assign(bytes.begin(), bytes.end());
    file_.origins = std::move(names_).origins();
    placePayloads(file_);
    return std::move(file_);
}

CircleFile layOut(const Module& module, const checkers::Target& target, std::string_view options) {
    ModelWriter model(module, target);
    for (const EntryPoint& entry : module.entries) {
        writeEntryPoint(entry, model);
    }
    CircleFile file = std::move(model).finish(options);
    const Graph& first = module.entries.front().graph;
    file.inputCount = first.inputCount();
    file.outputCount = first.outputs.size();
    return file;
}

} // namespace circlet::backend
