#pragma once

#include "apps/library/convert.h"

namespace circlet {

/// A bound on one figure of a conversion, such as `TRANSPOSE <= 1`, `ops < 90`, `bytes <= 2 MiB`
/// or `warnings == 0`.
class Expectation {
public:
    /// Fails with a usage error.
    explicit Expectation(std::string text);

    /// What was expected and what was found, unless the expectation holds.
    std::optional<std::string> violationBy(const ConvertReport& report) const;

private:
    std::string text_;
    std::string subject_;
    bool (*holds_)(double found, double bound);
    double bound_;
};

} // namespace circlet
