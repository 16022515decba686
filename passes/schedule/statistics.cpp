#include "passes/schedule/statistics.h"

#include <chrono>

namespace circlet::passes {

void Statistics::record(std::string_view name, const std::function<void()>& step) {
    onStep_(name);
    steps_.push_back({std::string(name)});
    const auto start = std::chrono::steady_clock::now();
    step();
    steps_.back().seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void Statistics::addFiring(std::string_view rule) {
    const std::scoped_lock lock(mutex_);
    ++steps_.back().firings[std::string(rule)];
}

} // namespace circlet::passes
