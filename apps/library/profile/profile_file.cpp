#include "apps/library/profile/profile_file.h"

#include "apps/library/io/toml_file.h"
#include "checkers/obstacle.h"
#include "checkers/profile/fact_obstacles.h"
#include "checkers/target.h"
#include "frontend/graph/source_nodes.h"
#include "ir/support/error.h"
#include "shipped_profiles.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

namespace circlet {
namespace {

using namespace checkers;
using Kind = Condition::Kind;
using Words = std::vector<std::string>;

const std::map<std::string, Kind> kCombinators{
    {"all", Kind::All},
    {"any", Kind::Any},
    {"not", Kind::Not},
};

const std::map<std::string, Kind> kTests{
    {"min", Kind::Min},
    {"max", Kind::Max},
    {"multiple_of", Kind::MultipleOf},
    {"power_of_two", Kind::PowerOfTwo},
    {"includes", Kind::Includes},
    {"all_equal", Kind::AllEqual},
};

template <class Map>
Words keysOf(const Map& map) {
    const auto keys = std::views::keys(map);
    return {keys.begin(), keys.end()};
}

class ProfileReader {
public:
    explicit ProfileReader(const TomlFile& file) : file_(file) {
        for (const auto& [op, settings] : frontend::settingNames()) {
            Vocabulary& vocabulary = ops_[op] = derivedVocabularyOf(op);
            for (const std::string& setting : settings) {
                vocabulary[setting].isOpen = true;
            }
        }
        onnxOps_ = keysOf(ops_);
        for (const OpInfo* op : allOps()) {
            ops_[std::string(op->traits.name)] = vocabularyOf(*op);
        }
    }

    Profile read(const std::string& defaultName) {
        const toml::table& root = file_.root();
        if (root.empty()) { // It would accept every node, and is more likely a failed save.
            file_.fail(root.source(), "the profile is empty; each limit starts with [[limit]]");
        }
        file_.requireKeys(root, {"name", "target", "host", "whole", "unroll", "floats", "integers",
                                 "max_segments", "limit"});
        Profile profile{
            .name = textOr(root, "name", defaultName),
            .target = targetIn(root.get("target")),
            .opaqueOps = opsIn(root.get("whole"), "ONNX op", onnxOps_),
            .unrollsLoops = flagIn(root, "unroll"),
            .floats = dtypeIn(root.get("floats"), {DType::F16, DType::F32}),
            .integers =
                dtypeIn(root.get("integers"), {DType::I32, DType::I64}).value_or(DType::I64)};
        if (const toml::node* count = root.get("max_segments")) {
            profile.maxSegments = countIn(*count);
        }
        for (const toml::node* limit : TomlFile::items(root.get("limit"))) {
            profile.limits.push_back(limitIn(file_.table(*limit)));
        }
        if (const toml::node* host = root.get("host")) {
            addHost(profile, *host);
        }
        return profile;
    }

private:
    std::string targetIn(const toml::node* node) const {
        if (!node) {
            return {};
        }
        Words names;
        for (const Target& target : allTargets()) {
            names.emplace_back(target.name);
        }
        file_.requireWord(node->source(), "target", file_.text(*node), names);
        return file_.text(*node);
    }

    bool flagIn(const toml::table& table, std::string_view key) const {
        return table.contains(key) && file_.flag(*table.get(key));
    }

    std::int64_t countIn(const toml::node& node) const {
        if (!node.is_integer() || node.as_integer()->get() < 1) {
            file_.fail(node.source(), "expected a whole number above 0");
        }
        return node.as_integer()->get();
    }

    std::optional<DType> dtypeIn(const toml::node* node, const std::vector<DType>& valid) const {
        if (!node) {
            return std::nullopt;
        }
        std::map<std::string, DType> byName;
        for (const DType dtype : valid) {
            byName.emplace(toString(dtype), dtype);
        }
        file_.requireWord(node->source(), "type", file_.text(*node), keysOf(byName));
        return byName.at(file_.text(*node));
    }

    /// `host` is false if there is none, or names the shipped profile that describes it.
    void addHost(Profile& profile, const toml::node& host) const {
        if (!host.is_string()) {
            profile.hasHost = file_.flag(host);
            for (Limit& limit : profile.limits) {
                limit.bindsHost = limit.bindsHost || !profile.hasHost;
            }
            return;
        }
        const auto names = std::views::keys(kShippedProfiles);
        file_.requireWord(host.source(), "profile", file_.text(host),
                          Words(names.begin(), names.end()));
        const Profile processor = readProfile(file_.text(host));
        if (processor.hasHost) {
            file_.fail(host.source(), fmt::format("'{}' needs a host itself", processor.name));
        }
        profile.limits = concatenated(std::move(profile.limits), processor.limits);
        profile.target = profile.target.empty() ? processor.target : profile.target;
    }

    Obstacles obstaclesIn(const toml::node* list) const {
        std::map<std::string, Obstacle> byName;
        for (const Obstacle obstacle : obstaclesOfLimits()) {
            byName.emplace(describe(obstacle).name, obstacle);
        }
        Obstacles obstacles;
        for (const toml::node* item : someItems(list)) {
            file_.requireWord(item->source(), "obstacle", file_.text(*item), keysOf(byName));
            obstacles.push_back(byName.at(file_.text(*item)));
        }
        return obstacles;
    }

    std::string textOr(const toml::table& table, std::string_view key, std::string fallback) const {
        return table.contains(key) ? file_.text(*table.get(key)) : std::move(fallback);
    }

    /// Fails for an empty list, which could be taken to mean all or nothing.
    std::vector<const toml::node*> someItems(const toml::node* node) const {
        std::vector<const toml::node*> items = TomlFile::items(node);
        if (node && items.empty()) {
            file_.fail(node->source(), "the list is empty");
        }
        return items;
    }

    OpNames opsIn(const toml::node* list, std::string_view kind, const Words& valid) const {
        OpNames ops;
        for (const toml::node* item : TomlFile::items(list)) {
            file_.requireWord(item->source(), kind, file_.text(*item), valid);
            ops.insert(file_.text(*item));
        }
        return ops;
    }

    Limit limitIn(const toml::table& table) {
        file_.requireKeys(table, {"ops", "code", "hint", "when", "require", "obstacle", "fatal"});
        for (const char* key : {"code", "require"}) {
            if (!table.contains(key)) {
                file_.fail(table.source(), fmt::format("the limit has no '{}'", key));
            }
        }
        someItems(table.get("ops"));
        Limit limit{.ops = opsIn(table.get("ops"), "op", keysOf(ops_)),
                    .code = textOr(table, "code", ""),
                    .hint = textOr(table, "hint", ""),
                    .obstacles = obstaclesIn(table.get("obstacle")),
                    .bindsHost = flagIn(table, "fatal")};
        learnFactsOf(limit.ops);
        limit.require = conditionIn(*table.get("require"));
        if (const toml::node* when = table.get("when")) {
            limit.when = conditionIn(*when);
        }
        return limit;
    }

    void learnFactsOf(const OpNames& ops) {
        facts_ = commonVocabulary();
        facts_["op"].words = keysOf(ops_);
        for (const std::string& op : ops) {
            for (const auto& [name, domain] : ops_.at(op)) {
                Domain& known = facts_[name];
                known.words = concatenated(std::move(known.words), domain.words);
                known.isOpen = known.isOpen || domain.isOpen;
            }
        }
    }

    /// All entries of a table must hold.
    Condition conditionIn(const toml::node& node) const {
        Condition all;
        for (const auto& [key, value] : file_.table(node)) {
            const std::string name(key.str());
            if (!kCombinators.contains(name)) {
                file_.requireWord(key.source(), "fact", name,
                                  concatenated(keysOf(facts_), keysOf(kCombinators)));
                all.parts.push_back(testsIn(value, name));
                continue;
            }
            Condition& combined = all.parts.emplace_back(Condition{kCombinators.at(name)});
            for (const toml::node* part : someItems(&value)) {
                combined.parts.push_back(conditionIn(*part));
            }
        }
        return all;
    }

    Condition testsIn(const toml::node& node, const std::string& fact) const {
        if (!node.is_table()) {
            return {Kind::OneOf, {}, fact, valuesIn(node, fact)};
        }
        Condition all;
        for (const auto& [key, value] : *node.as_table()) {
            file_.requireWord(key.source(), "test", key.str(), keysOf(kTests));
            const Kind kind = kTests.at(std::string(key.str()));
            if (kind != Kind::Includes && kind != Kind::AllEqual &&
                !facts_.at(fact).words.empty()) {
                file_.fail(key.source(),
                           fmt::format("'{}' is a word, so '{}' does not apply", fact, key.str()));
            }
            all.parts.push_back(testIn(value, kind, fact));
        }
        return all;
    }

    Condition testIn(const toml::node& node, Kind kind, const std::string& fact) const {
        Condition test{kind, {}, fact};
        if (kind == Kind::PowerOfTwo || kind == Kind::AllEqual) {
            return file_.flag(node) ? test : Condition{Kind::Not, {test}};
        }
        if (kind == Kind::MultipleOf) {
            test.operands = {Dim(countIn(node))};
            return test;
        }
        test.operands = kind == Kind::Includes ? valuesIn(node, fact) : Fact{numberIn(node)};
        return test;
    }

    Fact valuesIn(const toml::node& node, const std::string& fact) const {
        const Domain& domain = facts_.at(fact);
        Fact values;
        for (const toml::node* item : someItems(&node)) {
            if (domain.isOpen ? !item->is_string() : domain.words.empty()) {
                values.push_back(item->is_boolean() ? Dim(file_.flag(*item) ? 1 : 0)
                                                    : numberIn(*item));
                continue;
            }
            if (!domain.isOpen) {
                file_.requireWord(item->source(), "value", file_.text(*item), domain.words);
            }
            values.emplace_back(file_.text(*item));
        }
        return values;
    }

    FactValue numberIn(const toml::node& node) const {
        if (!node.is_number()) {
            file_.fail(node.source(), "expected a number");
        }
        return node.is_integer() ? FactValue(Dim(node.as_integer()->get()))
                                 : FactValue(node.as_floating_point()->get());
    }

    const TomlFile& file_;
    std::map<std::string, Vocabulary> ops_;
    Words onnxOps_;
    Vocabulary facts_; ///< Those that the limit being read may use.
};

} // namespace

Profile readProfile(const std::string& nameOrPath) {
    const std::filesystem::path path(nameOrPath);
    std::error_code unreadable;
    const bool isName = kShippedProfiles.contains(nameOrPath) ||
                        (path == path.stem() && !std::filesystem::exists(path, unreadable));
    const TomlFile file = isName
                              ? TomlFile(nameOrPath, shippedProfile(nameOrPath), Reason::BadProfile)
                              : TomlFile(path, Reason::BadProfile);
    return ProfileReader(file).read(path.stem().string());
}

bool isShippedProfile(std::string_view name) {
    return kShippedProfiles.contains(name);
}

std::vector<std::string> shippedProfileNames() {
    const auto names = std::views::keys(kShippedProfiles);
    return {names.begin(), names.end()};
}

std::string_view shippedProfile(std::string_view name) {
    if (!kShippedProfiles.contains(name)) {
        fail(Reason::BadUsage, "there is no profile '{}'; circlet ships {}", name,
             fmt::join(std::views::keys(kShippedProfiles), ", "));
    }
    return kShippedProfiles.at(name);
}

} // namespace circlet
