#pragma once

#include "ir/support/reason.h"

#include <memory>
#include <string>
#include <vector>

namespace circlet {

/// The ONNX node that an IR node came from.
struct Origin {
    std::string node;
    std::string op;
    std::string modulePath; ///< The exporter's module path, such as `encoder/layer.0/attention`.
    int position = 0;       ///< In the file; it orders diagnostics.
    bool guessed = false;   ///< Its operand types are guesses, made after an earlier refusal.
    /// Its constants are a layer's weights, not exact mathematics such as a Fourier basis.
    bool learned = false;
    bool inHalves = false; ///< The model computes it in f16.
};
using OriginPtr = std::shared_ptr<const Origin>;

struct Diagnostic {
    Reason reason;
    std::string message;
    Origin origin; ///< Blank if no one node is at fault.
};

class Diagnostics {
public:
    void add(Reason reason, std::string message, const OriginPtr& origin = nullptr);
    void append(const Diagnostics& other);

    bool has(Severity severity) const;
    bool blocked() const { return has(Severity::Refusal) || has(Severity::Invalid); }

    /// Grouped by reason, then in file order, without repeats.
    std::vector<Diagnostic> sorted() const;

private:
    std::vector<Diagnostic> entries_;
};

} // namespace circlet
