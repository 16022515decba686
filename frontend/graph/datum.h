#pragma once

#include "ir/build/builder.h"

#include <memory>
#include <variant>
#include <vector>

namespace circlet::frontend {

class Sequence;

/// What an ONNX name stands for: a tensor, a sequence or an empty optional. An optional that holds
/// something is that thing itself. Only tensors reach the IR.
class Datum {
public:
    /// An empty optional.
    Datum() = default;
    Datum(const Expr& tensor) : value_(tensor) {}
    Datum(Sequence sequence);

    bool isAbsent() const { return std::holds_alternative<std::monostate>(value_); }
    bool isTensor() const { return std::holds_alternative<Expr>(value_); }
    bool isSequence() const { return !isAbsent() && !isTensor(); }

    // Each refuses the node if the datum is something else.
    const Expr& tensor() const;
    const Sequence& sequence() const;

private:
    std::variant<std::monostate, Expr, std::shared_ptr<const Sequence>> value_;
};
using Data = std::vector<Datum>;

} // namespace circlet::frontend
