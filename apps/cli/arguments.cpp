#include "apps/cli/arguments.h"

#include "apps/cli/report_json.h"
#include "apps/cli/report_text.h"
#include "ir/support/error.h"
#include "ir/support/spelling.h"

#include <boost/program_options.hpp>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <iostream>

namespace circlet::cli {
namespace {

namespace po = boost::program_options;

constexpr unsigned kHelpWidth = 100;
constexpr int kMaxThreads = 1024;

std::vector<Flag> modelFlags() {
    std::vector<Flag> flags;
    for (const ModelOption& option : modelOptions()) {
        flags.push_back({option.name, option.valueName, option.help, option.letter,
                         option.kind == ModelOption::Kind::Repeated, option.choices});
    }
    flags.push_back({"threads", "N", "use N threads (default: one for each core)"});
    return flags;
}

po::options_description describeFlags(const std::string& title, const std::vector<Flag>& flags) {
    po::options_description description(title, kHelpWidth);
    auto add = description.add_options();
    for (const Flag& flag : flags) {
        const std::string names =
            flag.letter ? fmt::format("{},{}", flag.name, flag.letter) : std::string(flag.name);
        const std::string help =
            fmt::format("{}{}", flag.help, flag.repeats ? "; may be repeated" : "");
        if (flag.valueName.empty()) {
            add(names.c_str(), help.c_str());
        } else {
            add(names.c_str(), po::value<std::string>()->value_name(std::string(flag.valueName)),
                help.c_str());
        }
    }
    return description;
}

std::vector<Flag> ownFlags(const Syntax& syntax) {
    return concatenated(syntax.flags, {{"help", "", "print this help", 'h'}});
}

void printHelp(const Syntax& syntax) {
    po::options_description options = describeFlags("Options", ownFlags(syntax));
    if (syntax.takesModelOptions) {
        options.add(describeFlags("Model options", modelFlags()));
    }
    std::cout << syntax.description << "\n\nUsage: " << syntax.program << ' ' << syntax.usage
              << "\n\n"
              << options << '\n'
              << syntax.closing;
}

std::vector<po::option> split(const Arguments& arguments, const std::vector<Flag>& flags) {
    // An abbreviation that works today could become ambiguous with the next flag.
    const int style =
        po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
    const po::options_description known = describeFlags("", flags);
    try {
        return po::command_line_parser(arguments).options(known).style(style).run().options;
    } catch (const po::unknown_option& error) {
        Arguments names;
        for (const Flag& flag : flags) {
            names.push_back(fmt::format("--{}", flag.name));
        }
        fail(Reason::BadUsage, "{}{}", error.what(), suggestion(error.get_option_name(), names));
    } catch (const po::error& error) {
        fail(Reason::BadUsage, "{}", error.what());
    }
}

int parseThreads(const std::string& text) {
    int count = 0;
    const auto parsed = std::from_chars(text.data(), text.data() + text.size(), count);
    if (parsed.ptr != text.data() + text.size() || count < 1 || count > kMaxThreads) {
        fail(Reason::BadUsage, "--threads must be from 1 to {}", kMaxThreads);
    }
    return count;
}

} // namespace

Flag modelFlag(std::string_view name) {
    const std::vector<Flag> flags = modelFlags();
    return *std::ranges::find(flags, name, &Flag::name);
}

std::vector<Flag> flagsOf(const Syntax& syntax) {
    return concatenated(ownFlags(syntax),
                        syntax.takesModelOptions ? modelFlags() : std::vector<Flag>());
}

CommandLine::CommandLine(const Syntax& syntax, const Arguments& arguments) : arguments_(arguments) {
    const std::vector<Flag> flags = flagsOf(syntax);
    for (const po::option& given : split(arguments, flags)) {
        const auto flag = std::ranges::find(flags, given.string_key, &Flag::name);
        Arguments& values = flag == flags.end() ? operands_ : flags_[given.string_key];
        if (flag != flags.end() && !flag->repeats && !values.empty()) {
            fail(Reason::BadUsage, "--{} is given more than once", flag->name);
        }
        values.insert(values.end(), given.value.begin(), given.value.end());
    }
}

Arguments CommandLine::values(std::string_view flag) const {
    return has(flag) ? flags_.find(flag)->second : Arguments();
}

std::string CommandLine::value(std::string_view flag, std::string_view fallback) const {
    return has(flag) ? values(flag).at(0) : std::string(fallback);
}

std::string CommandLine::choice(std::string_view flag, const Arguments& words) const {
    std::string word = value(flag, words.front());
    if (std::ranges::find(words, word) == words.end()) {
        fail(Reason::BadUsage, "--{} takes one of {}, not '{}'", flag, fmt::join(words, ", "),
             word);
    }
    return word;
}

const Arguments& CommandLine::operands(std::size_t count, std::string_view what) const {
    if (operands_.size() != count) {
        fail(Reason::BadUsage, "expected {}, not {}", what, operands_.size());
    }
    return operands_;
}

std::string CommandLine::model() const {
    return operands_.empty() && has("entry") ? "" : operands(1, "one model").front();
}

ConvertOptions CommandLine::modelOptions(ConvertOptions options) const {
    if (has("threads")) {
        options.threads = parseThreads(value("threads"));
    }
    for (const ModelOption& option : circlet::modelOptions()) {
        if (has(option.name)) {
            option.apply(values(option.name), options);
        }
    }
    return options;
}

ExitCode runCommand(const Syntax& syntax, const Arguments& arguments,
                    ExitCode (*body)(const CommandLine& line)) {
    ConvertReport failure;
    try {
        const CommandLine line(syntax, arguments);
        if (line.has("help")) {
            printHelp(syntax);
            return ExitCode::Success;
        }
        return body(line);
    } catch (...) {
        addCurrentException(failure.diagnostics);
    }
    std::cerr << diagnosticsText(failure);
    // A script that asks for JSON gets it even if the other arguments do not parse.
    if (std::ranges::find(arguments, "--json") != arguments.end()) {
        std::cout << failureJson(failure);
    }
    return exitCodeFor(failure);
}

} // namespace circlet::cli
