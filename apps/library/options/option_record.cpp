#include "apps/library/options/option_record.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace circlet {

using Json = nlohmann::json;

std::string optionRecord(const ConvertOptions& options) {
    Json record = Json::object();
    for (const ModelOption& option : modelOptions()) {
        if (const auto values = option.record ? option.record(options) : std::nullopt) {
            record[std::string(option.name)] = *values;
        }
    }
    return record.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::vector<std::string> recordedFlags(std::string_view record) {
    std::vector<std::string> flags;
    try {
        using Flags = std::map<std::string, ModelOption::Values>;
        for (const auto& [name, values] : Json::parse(record).get<Flags>()) {
            if (values.empty()) {
                flags.push_back(fmt::format("--{}", name));
            }
            for (const std::string& value : values) {
                flags.push_back(fmt::format("--{}={}", name, value));
            }
        }
    } catch (const Json::exception&) {
        return {};
    }
    return flags;
}

} // namespace circlet
