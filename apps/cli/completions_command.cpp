// Writes each shell's completions from the tables that the arguments are parsed with.
#include "apps/cli/arguments.h"
#include "ir/support/error.h"

#include <boost/algorithm/string/replace.hpp>
#include <fmt/ranges.h>

#include <iostream>
#include <ranges>

namespace circlet::cli {
namespace {

/// What a shell offers for an argument.
struct Offer {
    Arguments words;
    bool files = false;
    bool folders = false;
};

Offer offerFor(const Flag& flag) {
    const std::string_view value = flag.valueName;
    return {.words = flag.choices ? flag.choices() : Arguments(),
            .files = value.starts_with("FILE") || value == "PATH" || value == "OUT",
            .folders = value == "DIR"};
}

Offer operandOffer(const Syntax& syntax) {
    return syntax.operandChoices ? Offer{syntax.operandChoices()} : Offer{.files = true};
}

/// Puts a backslash before each of these letters.
std::string escaped(std::string_view text, std::string_view letters) {
    std::string result;
    for (const char letter : text) {
        if (letters.find(letter) != std::string_view::npos) {
            result += '\\';
        }
        result += letter;
    }
    return result;
}

std::string bashOffer(const Offer& offer) {
    return fmt::format("words='{}' paths={}", fmt::join(offer.words, " "),
                       offer.files ? "file" : (offer.folders ? "directory" : ""));
}

std::string bashCase(const Command& command) {
    Arguments names;
    std::string values;
    for (const Flag& flag : flagsOf(command.syntax)) {
        names.push_back(fmt::format("--{}", flag.name));
        if (!flag.valueName.empty()) {
            values += fmt::format("        {}{}) {} ;;\n", names.back(),
                                  flag.letter ? fmt::format(" | -{}", flag.letter) : "",
                                  bashOffer(offerFor(flag)));
        }
    }
    return fmt::format("    {})\n      flags='{}'\n      case $previous in\n{}        *) {} ;;\n"
                       "      esac ;;\n",
                       command.name, fmt::join(names, " "), values,
                       bashOffer(operandOffer(command.syntax)));
}

std::string bashScript() {
    Arguments names;
    std::string cases;
    for (const Command& command : allCommands()) {
        names.emplace_back(command.name);
        cases += bashCase(command);
    }
    return fmt::format(R"(_circlet() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD-1]}} flags words paths
  # Bash splits --flag=value into three words.
  if [[ $current == = ]]; then
    current=
  elif [[ $previous == = ]]; then
    previous=${{COMP_WORDS[COMP_CWORD-2]}}
  fi
  if ((COMP_CWORD == 1)); then
    flags='--help --version' words='{}'
  else
    case ${{COMP_WORDS[1]}} in
{}    esac
  fi
  [[ $current == -* ]] && words=$flags paths=
  [[ $paths ]] && compopt -o filenames 2>/dev/null
  mapfile -t COMPREPLY < <(compgen -W "$words" ${{paths:+-A "$paths"}} -- "$current")
}}
complete -F _circlet circlet
)",
                       fmt::join(names, " "), cases);
}

std::string zshQuoted(const std::string& text) {
    return "'" + boost::replace_all_copy(text, "'", "'\\''") + "'";
}

std::string zshAction(const Offer& offer) {
    const std::string words = fmt::format("({})", fmt::join(offer.words, " "));
    if (offer.files) {
        return offer.words.empty()
                   ? "_files"
                   : fmt::format(R"( _alternative "names\:name\:{}" files\:file\:_files)", words);
    }
    return offer.folders ? "_files -/" : (offer.words.empty() ? " " : words);
}

std::string zshCase(const Command& command) {
    Arguments specs;
    for (const Flag& flag : flagsOf(command.syntax)) {
        const bool takesValue = !flag.valueName.empty();
        const auto add = [&](const std::string& name, std::string_view valueJoin) {
            std::string spec = fmt::format("{}{}{}[{}]", flag.repeats ? "*" : "", name,
                                           takesValue ? valueJoin : "", escaped(flag.help, "[]:"));
            if (takesValue) {
                spec +=
                    fmt::format(":{}:{}", escaped(flag.valueName, ":"), zshAction(offerFor(flag)));
            }
            specs.push_back(zshQuoted(spec));
        };
        add(fmt::format("--{}", flag.name), "=");
        if (flag.letter) {
            add(fmt::format("-{}", flag.letter), "+");
        }
    }
    specs.push_back(zshQuoted("*:argument:" + zshAction(operandOffer(command.syntax))));
    return fmt::format("  {})\n    _arguments \\\n      {} ;;\n", command.name,
                       fmt::join(specs, " \\\n      "));
}

std::string zshScript() {
    Arguments summaries;
    std::string cases;
    for (const Command& command : allCommands()) {
        summaries.push_back(zshQuoted(fmt::format("{}:{}", command.name, command.summary)));
        cases += zshCase(command);
    }
    return fmt::format(R"(#compdef circlet

if ((CURRENT == 2)); then
  local -a subcommands=(
    {}
  )
  _describe command subcommands
  return
fi
shift words
((CURRENT--))
case $words[1] in
{}esac
)",
                       fmt::join(summaries, "\n    "), cases);
}

std::string fishQuoted(std::string_view text) {
    return "'" + escaped(text, "\\'") + "'";
}

std::string fishOffer(const Offer& offer) {
    if (offer.folders) {
        return " -a '(__fish_complete_directories)'";
    }
    return (offer.files ? " -F" : "") +
           (offer.words.empty() ? "" : fmt::format(" -a '{}'", fmt::join(offer.words, " ")));
}

std::string fishScript() {
    std::string text = R"(function __circlet_runs
    set -l words (commandline -opc)
    test "$words[2]" = "$argv"
end
complete -c circlet -f
complete -c circlet -n __circlet_runs -l help -l version
)";
    for (const Command& command : allCommands()) {
        const std::string start =
            fmt::format("complete -c circlet -n '__circlet_runs {}'", command.name);
        text += fmt::format("\ncomplete -c circlet -n __circlet_runs -a {} -d {}\n{}{}\n",
                            command.name, fishQuoted(command.summary), start,
                            fishOffer(operandOffer(command.syntax)));
        for (const Flag& flag : flagsOf(command.syntax)) {
            const Offer offer = offerFor(flag);
            const std::string value = (offer.files ? " -r" : " -x") + fishOffer(offer);
            text += fmt::format("{} -l {}{}{} -d {}\n", start, flag.name,
                                flag.letter ? fmt::format(" -s {}", flag.letter) : "",
                                flag.valueName.empty() ? "" : value, fishQuoted(flag.help));
        }
    }
    return text;
}

const std::map<std::string_view, std::string (*)()> kScripts{
    {"bash", bashScript},
    {"fish", fishScript},
    {"zsh", zshScript},
};

Arguments shells() {
    const auto names = std::views::keys(kScripts);
    return {names.begin(), names.end()};
}

const Syntax kSyntax{
    .description = "Print a shell's completions. The packages install them too.",
    .usage = "completions (bash | fish | zsh)",
    .closing = R"(Examples:
  source <(circlet completions bash)
  circlet completions fish > ~/.config/fish/completions/circlet.fish
  circlet completions zsh > "$fpath[1]/_circlet"
)",
    .operandChoices = shells,
};

ExitCode printCompletions(const CommandLine& line) {
    const std::string& shell = line.operands(1, "the name of one shell").front();
    if (!kScripts.contains(shell)) {
        fail(Reason::BadUsage, "there are completions for {}, not for '{}'",
             fmt::join(shells(), ", "), shell);
    }
    std::cout << kScripts.at(shell)();
    return ExitCode::Success;
}

} // namespace

Command completionsCommand() {
    return {"completions", "Print the completions for bash, fish or zsh", kSyntax,
            printCompletions};
}

} // namespace circlet::cli
