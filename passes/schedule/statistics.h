#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

namespace circlet::passes {

/// One step of a conversion, and how often each rule fired in it.
struct StepStatistics {
    std::string name;
    double seconds = 0;
    std::map<std::string, std::int64_t> firings;
};

class Statistics {
public:
    /// `onStep` hears of each step as it starts.
    explicit Statistics(std::function<void(std::string_view name)> onStep)
        : onStep_(std::move(onStep)) {}
    /// Runs and times a step.
    void record(std::string_view name, const std::function<void()>& step);
    /// Counts towards the step that is running. Safe to call from several threads.
    void addFiring(std::string_view rule);

    const std::vector<StepStatistics>& steps() const { return steps_; }

private:
    std::function<void(std::string_view)> onStep_;
    std::mutex mutex_;
    std::vector<StepStatistics> steps_;
};

} // namespace circlet::passes
