#pragma once

#include "frontend/catalog/importers.h"

#include <cstdint>
#include <string_view>
#include <vector>

// What the importers of ai.onnx.ml share. The specification leaves much open; where it does, they
// follow onnxruntime, which the exporters are tested against.
namespace circlet::frontend {

inline constexpr std::string_view kMlDomain = "ai.onnx.ml";

/// As [samples, features]. A vector is one sample.
Expr asSamples(const Expr& x);
/// An f32 constant whose rows have `columns` elements.
Expr matrixOf(Builder& b, const std::vector<double>& values, const Dim& columns);

/// What a model does to its raw scores.
enum class Transform : std::uint8_t { None, Softmax, Logistic, SoftmaxZero, Probit };

Transform transformAttribute(OnnxNode& node);
Expr transformed(const Expr& scores, Transform transform);

/// The integer labels in the attribute `name`. Refuses a classifier whose labels are strings.
Ints classLabels(OnnxNode& node, std::string_view name);
/// For each sample, the label of the first greatest of its scores.
Expr labelOfGreatest(const Expr& scores, const Ints& labels);
/// The second label where a sample's one score exceeds `threshold`, otherwise the first.
Expr labelByThreshold(const Expr& score, double threshold, const Ints& labels);

// Parts of the table of preprocessing.cpp.
Importers linearModelImporters();
Importers supportVectorImporters();
Importers treeEnsembleImporters();

} // namespace circlet::frontend
