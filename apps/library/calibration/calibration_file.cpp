// A calibration is a safetensors file: the length of a JSON header, the header, and the arrays.
#include "apps/library/calibration/calibration_file.h"

#include "frontend/file/input_file.h"
#include "ir/constant/content_digest.h"
#include "ir/support/error.h"

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

namespace circlet {
namespace {

using Json = nlohmann::json;
using passes::Calibration;

constexpr std::string_view kFormatName = "circlet.calibration";
constexpr std::string_view kPrecisionPrefix = "precision/";
constexpr std::string_view kMatrixPrefix = "matrix/";
constexpr std::uint64_t kMaxHeaderBytes = std::uint64_t{1} << 27U;
constexpr std::size_t kHexDigitsOfWord = 16;

std::string hexOf(const Digest& digest) {
    return fmt::format("{:016x}{:016x}", digest.high, digest.low);
}

Digest digestOf(const std::string& hex) {
    const auto word = [&](std::size_t index) {
        return std::stoull(hex.substr(index * kHexDigitsOfWord, kHexDigitsOfWord), nullptr, 16);
    };
    return {.low = word(1), .high = word(0)};
}

std::string hashOfFile(const std::filesystem::path& path) {
    const auto file = std::make_shared<frontend::InputFile>(path);
    const auto size = static_cast<std::int64_t>(file->size());
    return hexOf(contentDigest(Constant::stored(DType::U8, {size}, file, 0)));
}

std::map<std::string, std::string> headerFor(const ConvertOptions& options) {
    return {
        {"format", std::string(kFormatName)},
        {"version", std::to_string(kCalibrationVersion)},
        {"model", hashOfFile(options.input)},
        {"target", options.target},
        {"weights", std::string(nameOf(options.passes.weights))},
    };
}

class CalibrationReader {
public:
    explicit CalibrationReader(const ConvertOptions& options)
        : options_(options), file_(std::make_shared<frontend::InputFile>(options.calibration)) {}

    Calibration read() {
        try {
            readHeader();
            Calibration calibration = readMetadata(header_.at("__metadata__"));
            for (const auto& [name, entry] : header_.items()) {
                const std::size_t slash = name.find('/');
                if (slash != std::string::npos) {
                    add(name.substr(0, slash), name.substr(slash + 1), calibration);
                }
            }
            return calibration;
        } catch (const Json::exception&) {
            failAsDamaged();
        } catch (const std::logic_error&) {
            failAsDamaged();
        }
    }

private:
    [[noreturn]] void reject(std::string_view why) const {
        fail(Reason::BadCalibration, "'{}' {}", options_.calibration.string(), why);
    }
    [[noreturn]] void failAsDamaged() const { reject("is not a whole calibration file"); }
    void expect(bool condition) const {
        if (!condition) {
            failAsDamaged();
        }
    }

    void readHeader() {
        std::uint64_t length = 0;
        expect(file_->size() >= sizeof length);
        file_->read(0, std::as_writable_bytes(std::span(&length, 1)));
        expect(length <= std::min(kMaxHeaderBytes, file_->size() - sizeof length));
        std::string text(length, '\0');
        file_->read(sizeof length, std::as_writable_bytes(std::span(text)));
        header_ = Json::parse(text);
        start_ = sizeof length + length;
    }

    DType dtypeOf(const Json& name) const {
        const auto dtype = dtypeNamed(boost::to_lower_copy(name.get<std::string>()));
        expect(dtype.has_value());
        return *dtype;
    }

    void requireSameConversion(const Json& metadata) const {
        const auto given = [&](const char* name) { return metadata.at(name).get<std::string>(); };
        const auto wanted = headerFor(options_);
        expect(given("format") == wanted.at("format"));
        if (given("version") != wanted.at("version")) {
            reject(fmt::format("has the format version {}, and this circlet reads version {}",
                               given("version"), kCalibrationVersion));
        }
        if (given("model") != wanted.at("model")) {
            reject(fmt::format("was made for another model than '{}'", options_.input.string()));
        }
        for (const char* option : {"target", "weights"}) {
            if (given(option) != wanted.at(option)) {
                reject(fmt::format("was made for --{} {}, not {}", option, given(option),
                                   wanted.at(option)));
            }
        }
    }

    Calibration readMetadata(const Json& metadata) const {
        requireSameConversion(metadata);
        Calibration calibration{.graph = digestOf(metadata.at("graph")),
                                .activations = dtypeOf(metadata.at("activations"))};
        for (const auto& [name, value] : metadata.items()) {
            if (name.starts_with(kPrecisionPrefix)) {
                calibration.precisions[name.substr(kPrecisionPrefix.size())] = dtypeOf(value);
            } else if (name.starts_with(kMatrixPrefix)) {
                calibration.matrices[name.substr(kMatrixPrefix.size())] = digestOf(value);
            }
        }
        return calibration;
    }

    Constant array(std::string_view kind, const std::string& key) const {
        const Json& entry = header_.at(fmt::format("{}/{}", kind, key));
        const DType dtype = dtypeOf(entry.at("dtype"));
        const auto shape = entry.at("shape").get<Ints>();
        const auto [begin, end] = entry.at("data_offsets").get<std::array<std::uint64_t, 2>>();
        expect(begin < end && end <= file_->size() - start_);
        std::uint64_t left = end - begin;
        for (const std::int64_t size : shape) {
            expect(size > 0 && left % size == 0);
            left /= size;
        }
        expect(std::cmp_equal(left, byteWidth(dtype)));
        return Constant::stored(dtype, shape, file_, start_ + begin);
    }

    Constant reals(std::string_view kind, const std::string& key) const {
        Constant found = array(kind, key);
        expect(found.dtype() == DType::F32 &&
               std::ranges::all_of(found.reals(), [](double each) { return std::isfinite(each); }));
        return found;
    }

    void add(const std::string& kind, const std::string& key, Calibration& calibration) const {
        if (kind == "range") {
            const std::vector<double> ends = reals(kind, key).reals();
            expect(ends.size() == 2 && ends[0] <= ends[1]);
            calibration.ranges[key] = {ends[0], ends[1]};
        } else if (kind == "factors") {
            calibration.factors[key] = reals(kind, key);
        } else if (kind == "values") {
            Calibration::Weights weights{array(kind, key), reals("scales", key),
                                         array("zero_points", key)};
            expect(isInteger(weights.values.dtype()) &&
                   weights.values.dtype() == weights.zeroPoints.dtype());
            if (header_.contains("bias_correction/" + key)) {
                weights.biasCorrection = reals("bias_correction", key);
            }
            calibration.weights[key] = std::move(weights);
        }
    }

    const ConvertOptions& options_;
    std::shared_ptr<frontend::InputFile> file_;
    Json header_;
    std::uint64_t start_ = 0; ///< Of the arrays.
};

} // namespace

std::shared_ptr<const Calibration> readCalibration(const ConvertOptions& options) {
    return std::make_shared<Calibration>(CalibrationReader(options).read());
}

std::map<std::string, std::string> calibrationHeader(const ConvertOptions& options,
                                                     const passes::Activations& activations,
                                                     DType dtype) {
    auto header = headerFor(options);
    header["graph"] = hexOf(passes::fingerprintOf(activations));
    header["activations"] = toString(dtype);
    if (dtype == DType::F32) {
        for (const auto& [key, digest] : passes::matricesOf(activations)) {
            header[fmt::format("{}{}", kMatrixPrefix, key)] = hexOf(digest);
        }
    }
    return header;
}

} // namespace circlet
