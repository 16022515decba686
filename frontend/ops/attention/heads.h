#pragma once

#include "frontend/catalog/importers.h"

#include <cstdint>
#include <optional>

// What the attention ops share. "Heads" are [batch, heads, sequence, head size].
namespace circlet::frontend {

/// From [batch, sequence, heads * head size].
Expr splitHeads(const Expr& x, const Dim& heads);
Expr mergeHeads(const Expr& x);

/// Turns pairs of features of each head by the angles of `positions`, which is [batch or 1,
/// sequence]. The tables have a row for each position; features beyond their reach stay.
Expr rotate(const Expr& heads, const Expr& positions, const Expr& cosines, const Expr& sines,
            bool interleaved);

/// How queries weigh keys.
struct Scoring {
    double scale = 0;   ///< 0 stands for one over the root of the head size.
    double softcap = 0; ///< Unless it is 0, scores are squeezed to within it.
    Exprs biases;       ///< These broadcast to [batch, heads, queries, keys].
    /// For each head, the score of one more key, which has no value.
    std::optional<Expr> sinks;
    /// False for the queries that see no key, which give zeros. Absent if there can be none.
    std::optional<Expr> hasKeys;

    /// Gives the keys for which `visible` is false no weight at all.
    void hideUnless(const Expr& visible);
};

/// What softmax gets, as [batch, heads, queries, keys].
Expr scoresOf(const Expr& queries, const Expr& keys, const Scoring& scoring);

/// From heads to [batch, queries, heads * value size]. Several query heads may share each head of
/// keys and values.
Expr attend(const Expr& queries, const Expr& keys, const Expr& values, const Scoring& scoring);

// Parts of the table of multi_head.cpp.
Results importGroupQueryAttention(OnnxNode& node);
Results importStandardAttention(OnnxNode& node);

} // namespace circlet::frontend
