#include "apps/library/hints/hints.h"

#include "apps/library/hints/flags.h"
#include "apps/library/hints/outline.h"
#include "ir/ops/structure.h"
#include "ir/support/error.h"
#include "ir/support/limits.h"
#include "passes/pipeline.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>

namespace circlet {
namespace {

using enum Reason;
using Reasons = std::set<Reason>;

/// All trials together import about this many nodes, so that a large model is still refused soon.
constexpr std::int64_t kNodesInTrials = 60'000;
constexpr std::int64_t kLeastTrials = 6;
constexpr std::int64_t kMostTrials = 48;

/// Sizes for leading dims and for the others. Most models take one of these pairs.
constexpr auto kExampleSizes = std::to_array<std::pair<int, int>>({{1, 64}, {2, 224}, {1, 1}});
constexpr auto kLikelyRanks = std::to_array({2, 4, 3, 1, 5});

/// A trial would take too long, or does not get as far as the step that finds these.
const Reasons kNotTried{LimitExceeded, FileTooLarge, WeightRange, UnsupportedOpset};
/// Neither sizes nor the target have a say in these.
const Reasons kOfTheOperator{UnknownOperator, UnsupportedAttribute, UnsupportedInput,
                             UnsupportedOutput, UndeclaredResult};

Reasons blockersOf(const ConvertReport& report) {
    Reasons reasons;
    for (const Diagnostic& entry : report.diagnostics.sorted()) {
        if (report.meaningOf(entry.reason).severity != Severity::Warning) {
            reasons.insert(entry.reason);
        }
    }
    return reasons;
}

PartialConversion runAllPasses(ConvertOptions options) {
    options.progress = ConvertOptions().progress;
    options.verifyEach = false;
    return convertUpTo(passes::pipeline().back().name, options);
}

PartialConversion describedConversion(ConvertOptions options) {
    options.import.describesNodes = true;
    return runAllPasses(std::move(options));
}

/// A few nodes may unroll to many, and many may fold to a few.
std::int64_t trialsFor(const PartialConversion& conversion) {
    const std::int64_t nodes =
        std::max(totalOf(conversion.report.opsBefore), std::ssize(conversion.graph.nodes));
    return std::clamp(kNodesInTrials / (nodes + 1), kLeastTrials, kMostTrials);
}

/// One flag with commas, unless a name has one itself.
HintedFlags listFlags(std::string_view flag, const auto& names) {
    const auto hasComma = [](const std::string& name) { return name.find(',') != name.npos; };
    if (!names.empty() && std::ranges::none_of(names, hasComma)) {
        return {{flag, fmt::to_string(fmt::join(names, ","))}};
    }
    HintedFlags flags;
    for (const std::string& name : names) {
        flags.push_back({flag, name});
    }
    return flags;
}

/// Such as `x=Nx4`. Each dynamic dim gets a letter of its own.
HintedFlag shapeFlag(const std::string& input, const std::vector<std::optional<Dim>>& sizes) {
    constexpr std::string_view kLetters = "NMLKJIHG";
    std::vector<std::string> dims;
    for (const std::optional<Dim>& size : sizes) {
        dims.push_back(size && size->isStatic()
                           ? toString(*size)
                           : std::string(1, kLetters[dims.size() % kLetters.size()]));
    }
    return {"shape", fmt::format("{}={}", input,
                                 dims.empty() ? "[]" : fmt::to_string(fmt::join(dims, "x")))};
}

class Adviser {
public:
    /// `described` is the same conversion, with its nodes.
    Adviser(const ConvertOptions& options, const ConvertReport& refused,
            const PartialConversion& described)
        : options_(options), refused_(refused), blockers_(blockersOf(described.report)),
          outline_(outlineOf(described)), ops_(described.report.opsBefore),
          trialsLeft_(trialsFor(described)) {}

    /// From the smallest change to the greatest.
    Hint hintFor(Reason reason) {
        reason_ = reason;
        hint_ = {};
        // Sizes that ONE would lose are better fixed than accepted.
        if (reason != DynamicShape) {
            offerConsent();
        }
        if (reason == UnknownOperator) {
            offerDefinitions();
        } else if (reason == NoFixedCache) {
            offerPlainDecoder();
        } else if (!kOfTheOperator.contains(reason)) {
            offerSizes();
            offerOtherCode();
        }
        if (reason == DynamicShape && options_.target == "one") {
            offerConsent();
        }
        // A model that converts whole is better than a part of it, and a part is no decoder.
        if ((hint_.flags.empty() || reason == UnknownOperator) &&
            options_.passes.cachePositions == 0) {
            offerCuts();
        }
        say(std::string(refused_.meaningOf(reason).hint));
        return hint_;
    }

private:
    struct Outcome {
        Reasons blockers;
        std::map<std::string, Shape> inputs; ///< As the passes have solved them.
    };

    /// Null if the flags are no use at all, or if there is no time left.
    const Outcome* outcomeOf(const HintedFlags& flags) {
        const auto [entry, isNew] = outcomes_.try_emplace(flags);
        std::optional<Outcome>& outcome = entry->second;
        if (isNew && !flags.empty() && trialsLeft_-- > 0) {
            outcome = tryOut(flags);
        }
        return outcome ? &*outcome : nullptr;
    }

    std::optional<Outcome> tryOut(const HintedFlags& flags) const {
        try {
            const auto [report, graph] = runAllPasses(withFlags(options_, flags));
            if (graph.outputs.empty() || report.diagnostics.has(Severity::Invalid)) {
                return std::nullopt;
            }
            Outcome outcome{blockersOf(report)};
            for (const Node& node : std::span(graph.nodes).first(graph.inputCount())) {
                outcome.inputs[node.op.as<InputOp>()->name] = node.types.front().shape;
            }
            return outcome;
        } catch (const Error&) {
            return std::nullopt;
        }
    }

    /// The flags must not bring a blocker of their own, but may uncover one among the nodes that
    /// could be checked only in part.
    bool works(const HintedFlags& flags) {
        const Outcome* outcome = outcomeOf(flags);
        return outcome && std::ranges::all_of(outcome->blockers, [&](Reason other) {
                   const bool mayBeUncovered = outline_.hasUncheckedNodes &&
                                               other != UndeclaredResult && other != InternalError;
                   return other != reason_ && (blockers_.contains(other) || mayBeUncovered);
               });
    }

    void say(std::string sentence) {
        const auto first = static_cast<unsigned char>(sentence.front());
        sentence.front() =
            static_cast<char>(hint_.text.empty() ? std::toupper(first) : std::tolower(first));
        hint_.text += (hint_.text.empty() ? "" : "\nOr ") + sentence;
    }

    bool offer(std::string_view purpose, const HintedFlags& flags) {
        if (!works(flags)) {
            return false;
        }
        const HintedFlags earlier = contradicted(options_, flags);
        say(fmt::format("{}{}: {}", purpose,
                        earlier.empty() ? "" : fmt::format(" (drop {})", pasteText(earlier)),
                        pasteText(flags)));
        if (hint_.flags.empty()) {
            hint_.flags = wordsOf(flags);
        }
        return true;
    }

    /// Leaves out each flag that the others work without.
    bool offerFewest(std::string_view purpose, HintedFlags flags) {
        if (!works(flags)) {
            return false;
        }
        for (std::ptrdiff_t index = std::ssize(flags) - 1; index >= 0; --index) {
            if (HintedFlags fewer = withoutElement(flags, index); works(fewer)) {
                flags = std::move(fewer);
            }
        }
        return offer(purpose, flags);
    }

    void offerConsent() {
        if (reason_ == NeedsFixedDraws) {
            constexpr std::string_view kPurpose = "add an input that seeds the draws";
            if (!offer(kPurpose, {{"seed-input", "seed"}})) {
                offer(kPurpose, {{"seed-input", "random_seed"}});
            }
        }
        const std::string_view code = describe(reason_).code;
        const auto codeOf = [](Reason loss) { return describe(loss).code; };
        if (std::ranges::count(allLosses(), code, codeOf) > 0) {
            offer("accept the loss, if your application can bear it",
                  {{"allow", std::string(code)}});
        }
    }

    void offerDefinitions() {
        say("define the operator in standard ones, and add --functions FILE; 'circlet explain "
            "unknown-operator' shows how.");
        const HintedFlags flags = listFlags("custom", outline_.unknownOperators);
        const bool isOffered =
            flags.empty() || offer("leave it to a kernel that your application registers", flags) ||
            offerFewest("leave it to a kernel that your application registers, at the sizes that "
                        "you feed, as in",
                        concatenated(flags, dimFlags("1", "64")));
        if (!isOffered) {
            say(fmt::format("once the model declares its results' types, add {} for a kernel that "
                            "your application registers.",
                            pasteText(flags)));
        }
    }

    /// The pass stops at the first thing in its way, so the flags for all go together.
    void offerPlainDecoder() {
        if (offer("leave out the casts that round the cache", {{"allow", "narrowed-type"}})) {
            return;
        }
        HintedFlags flags;
        const auto outlineWith = [&] {
            ConvertOptions options = withFlags(options_, flags);
            options.progress = ConvertOptions().progress;
            return decoderOutlineOf(convertUpTo("infer-shapes", options).graph);
        };
        for (const std::string& name : outlineWith().switches) {
            flags.push_back({"value", name + "=true"});
        }
        const DecoderOutline outline = outlineWith();
        for (const std::string& name : outline.sideDims) {
            flags.push_back({"dim", name + "=64"});
        }
        if (!offerFewest("fix the other inputs at what you feed, as in", flags)) {
            offerFewest("keep only the logits and the caches",
                        concatenated(flags, listFlags("outputs", outline.ownOutputs)));
        }
    }

    HintedFlags dimFlags(const std::string& leading, const std::string& other) const {
        HintedFlags flags;
        for (const auto& [name, isLeading] : outline_.dims) {
            flags.push_back({"dim", fmt::format("{}={}", name, isLeading ? leading : other)});
        }
        return flags;
    }

    /// `flags`, and a shape for each of `tensors` at the first rank that works.
    HintedFlags withShapes(const HintedFlags& flags, const std::vector<Outline::Tensor>& tensors) {
        for (const int rank : kLikelyRanks) {
            HintedFlags open = flags;
            for (const auto& [name, likelyRank] : tensors) {
                const int own = rank == kLikelyRanks.front() ? likelyRank.value_or(rank) : rank;
                open.push_back(shapeFlag(name, std::vector<std::optional<Dim>>(own)));
            }
            const Outcome* outcome = outcomeOf(open);
            if (!outcome) {
                continue;
            }
            HintedFlags solved = flags;
            for (const Outline::Tensor& tensor : tensors) {
                if (const auto known = outcome->inputs.find(tensor.name);
                    known != outcome->inputs.end()) {
                    const Shape& shape = known->second;
                    solved.push_back(shapeFlag(tensor.name, {shape.begin(), shape.end()}));
                }
            }
            if (works(solved)) {
                return solved;
            }
        }
        return flags;
    }

    void offerSizes() {
        if (reason_ == UnknownRank && !outline_.untypedInputs.empty() &&
            offer("give the shape that you feed, with a name for each dynamic dim, as in",
                  withShapes({}, outline_.untypedInputs))) {
            return;
        }
        if (reason_ == UnknownRank || reason_ == DynamicShape) {
            const std::string notOne = fmt::format("2..{}", limits::kDim);
            const std::string notZero = fmt::format("1..{}", limits::kDim);
            if (!offerFewest("rule out a size of 0, if you never feed it",
                             dimFlags(notZero, notZero))) {
                offerFewest("rule out a size of 1, if you never feed it", dimFlags(notOne, notOne));
            }
        }
        if (reason_ == KernelLimit || reason_ == NeedsNarrowing) {
            offerFewest("bound the sizes that you feed, as in", dimFlags("1..16", "1..1024"));
        }
        for (const auto& [leading, other] : kExampleSizes) {
            if (offerFewest("fix the sizes that you feed, as in",
                            dimFlags(std::to_string(leading), std::to_string(other)))) {
                break;
            }
        }
    }

    void offerOtherCode() {
        const auto hasLoop = [](const auto& op) {
            return op.first == "Loop" || op.first == "Scan" || op.first == "LSTM" ||
                   op.first == "GRU" || op.first == "RNN";
        };
        if (std::ranges::any_of(ops_, hasLoop) && !options_.import.unroll) {
            offer("turn the loops into straight code", {{"unroll"}});
        }
        if (options_.target != "one") {
            offer("convert for the other runtime",
                  {{"target", options_.target == "litert" ? "onert" : "litert"}});
        }
    }

    void offerCuts() {
        const bool hasFront =
            offer("convert the part before it", listFlags("outputs", outline_.beforeBlockers));
        // A node may be refused for only one of its results, as a classifier is for its labels.
        if (!hasFront && outline_.outputs.size() == 2 &&
            std::ranges::any_of(outline_.outputs, [&](const std::string& name) {
                return offer("do without the other output", {{"outputs", name}});
            })) {
            return;
        }
        const HintedFlags inputs = listFlags("inputs", outline_.afterBlockers);
        if (outline_.untypedAfterBlockers.empty()) {
            offer("convert the part after it", inputs);
        } else {
            offer("convert the part after it, with the shapes that you feed, as in",
                  withShapes(inputs, outline_.untypedAfterBlockers));
        }
    }

    const ConvertOptions& options_;
    const ConvertReport& refused_;
    Reasons blockers_;
    Outline outline_;
    OpCounts ops_;
    std::int64_t trialsLeft_;
    std::map<HintedFlags, std::optional<Outcome>> outcomes_;
    Reason reason_ = InternalError; ///< The one that `hint_` is about.
    Hint hint_;
};

} // namespace

std::map<Reason, Hint> hintsFor(const ConvertOptions& options, const ConvertReport& refused) {
    const Reasons blockers = blockersOf(refused);
    const auto isNotTried = [](Reason reason) { return kNotTried.contains(reason); };
    if (blockers.empty() || refused.diagnostics.has(Severity::Invalid) ||
        std::ranges::any_of(blockers, isNotTried)) {
        return {};
    }
    Adviser adviser(options, refused, describedConversion(options));
    std::map<Reason, Hint> hints;
    for (const Reason reason : blockers) {
        hints[reason] = adviser.hintFor(reason);
    }
    return hints;
}

} // namespace circlet
