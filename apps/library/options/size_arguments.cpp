#include "apps/library/options/size_arguments.h"

#include "ir/support/error.h"
#include "ir/support/limits.h"

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

namespace circlet {
namespace {

using frontend::DeclaredDim;
using frontend::DeclaredShape;

std::optional<std::int64_t> parseSize(const std::string& text) {
    const std::string digits = boost::trim_copy(text);
    std::int64_t size = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), size);
    const bool valid = error == std::errc{} && end == digits.data() + digits.size() && size >= 0 &&
                       size <= limits::kDim;
    return valid ? std::optional(size) : std::nullopt;
}

std::optional<Interval> parseRange(const std::string& text) {
    const std::size_t dots = text.find("..");
    const auto lo = parseSize(text.substr(0, dots));
    const auto hi = dots == std::string::npos ? lo : parseSize(text.substr(dots + 2));
    return lo && hi && *lo <= *hi ? std::optional(Interval{*lo, *hi}) : std::nullopt;
}

std::optional<DeclaredDim> parseSizeOrName(const std::string& text) {
    if (const auto size = parseSize(text)) {
        return *size;
    }
    const std::string name = boost::trim_copy(text);
    const bool isName = !name.empty() && !boost::is_digit()(name.front()) &&
                        std::ranges::all_of(name, boost::is_alnum() || boost::is_any_of("_"));
    return isName || name == "?" ? std::optional<DeclaredDim>(name) : std::nullopt;
}

/// Whether an x stands between two small letters, as in `max_length`.
bool hasXInWord(std::string_view text) {
    const auto isSmall = boost::is_lower() || boost::is_any_of("_");
    for (std::size_t at = 1; at + 1 < text.size(); ++at) {
        if (text[at] == 'x' && isSmall(text[at - 1]) && isSmall(text[at + 1])) {
            return true;
        }
    }
    return false;
}

std::optional<DeclaredShape> parseShape(const std::string& text) {
    std::string list = boost::trim_copy_if(text, boost::is_any_of("[]() ,"));
    // In a list with commas or brackets, an x may be a letter of a name.
    if (list.find_first_not_of("0123456789xX, ") == std::string::npos) {
        std::ranges::replace_if(list, boost::is_any_of("xX"), ',');
    } else if (text.find_first_of(",[(") == std::string::npos) {
        if (hasXInWord(list)) {
            fail(Reason::BadUsage,
                 "--shape: an x in '{}' may be a letter of a name; write a list, as in [batch,4]",
                 text);
        }
        std::ranges::replace(list, 'x', ',');
    }
    std::vector<std::string> parts;
    if (!list.empty() || text.empty()) {
        boost::split(parts, list, boost::is_any_of(","));
    }
    DeclaredShape shape;
    for (const std::string& part : parts) {
        const auto dim = parseSizeOrName(part);
        if (!dim) {
            return std::nullopt;
        }
        shape.push_back(*dim);
    }
    return shape;
}

template <class T>
std::map<std::string, T> parseAssignments(const std::vector<std::string>& arguments,
                                          std::string_view flag, std::string_view example,
                                          std::optional<T> (*parse)(const std::string&)) {
    std::map<std::string, T> values;
    for (const std::string& argument : arguments) {
        // A name may hold any character, a value no '='.
        const std::size_t equals = argument.rfind('=');
        const auto value =
            equals != std::string::npos ? parse(argument.substr(equals + 1)) : std::nullopt;
        if (!value) {
            fail(Reason::BadUsage, "{} '{}': expected a name and sizes from 0 to {}, as in {}",
                 flag, argument, limits::kDim, example);
        }
        const std::string name = boost::trim_copy(argument.substr(0, equals));
        if (values.try_emplace(name, *value).first->second != *value) {
            fail(Reason::BadUsage, "{} gives two values for '{}'", flag, name);
        }
    }
    return values;
}

} // namespace

std::map<std::string, Interval> parseDims(const std::vector<std::string>& arguments) {
    return parseAssignments(arguments, "--dim", "batch=1 or length=1..512", parseRange);
}

std::map<std::string, DeclaredShape> parseShapes(const std::vector<std::string>& arguments) {
    return parseAssignments(arguments, "--shape", "image=1x3x224x224 or x=Nx4", parseShape);
}

std::vector<std::string> dimArguments(const std::map<std::string, Interval>& dims) {
    std::vector<std::string> arguments;
    for (const auto& [name, sizes] : dims) {
        arguments.push_back(sizes.lo == sizes.hi
                                ? fmt::format("{}={}", name, sizes.lo)
                                : fmt::format("{}={}..{}", name, sizes.lo, sizes.hi));
    }
    return arguments;
}

std::vector<std::string> shapeArguments(const std::map<std::string, DeclaredShape>& shapes) {
    std::vector<std::string> arguments;
    for (const auto& [name, shape] : shapes) {
        std::vector<std::string> dims;
        for (const DeclaredDim& dim : shape) {
            dims.push_back(std::visit([](const auto& part) { return fmt::to_string(part); }, dim));
        }
        arguments.push_back(fmt::format("{}=[{}]", name, fmt::join(dims, ",")));
    }
    return arguments;
}

} // namespace circlet
