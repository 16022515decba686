#include "frontend/ops/attention/heads.h"

#include "frontend/ops/precision.h"

#include <cfloat>
#include <cmath>

namespace circlet::frontend {
namespace {

Expr probabilities(const Expr& scores, const std::optional<Expr>& sinks) {
    if (!sinks) {
        return softmax(scores, -1);
    }
    const Expr column =
        broadcastTo(alongAxis(widened(*sinks), 1, 4), withElement(scores.shape(), 3, 1));
    return slice(softmax(concat({scores, column}, -1), -1), -1, 0, scores.dim(-1));
}

/// The heads that share keys count as further queries, so the keys need not be repeated.
Expr grouped(const Expr& x, const Expr& keys) {
    return reshape(x,
                   {x.dim(0), keys.dim(1), floorDiv(x.dim(1), keys.dim(1)) * x.dim(2), x.dim(3)});
}

Expr ungrouped(const Expr& x, const Expr& queries) {
    return reshape(x, withElement(queries.shape(), 3, x.dim(3)));
}

} // namespace

Expr splitHeads(const Expr& x, const Dim& heads) {
    require(x.rank() == 3 && !provablyLess(heads, 1) &&
                !provablyDifferent(floorMod(x.dim(2), heads), 0),
            "{} does not split into {} heads", x.type(), heads);
    return moveAxis(reshape(x, {x.dim(0), x.dim(1), heads, floorDiv(x.dim(2), heads)}), 2, 1);
}

Expr mergeHeads(const Expr& x) {
    return reshape(moveAxis(x, 1, 2), {x.dim(0), x.dim(2), x.dim(1) * x.dim(3)});
}

Expr rotate(const Expr& heads, const Expr& positions, const Expr& cosines, const Expr& sines,
            bool interleaved) {
    require(positions.rank() == 2 && cosines.rank() == 2 && sines.rank() == 2,
            "expected matrices of positions, cosines and sines");
    const Dim& pairs = cosines.dim(1);
    require(!provablyLess(heads.dim(3), pairs * 2), "the tables are wider than half a head");
    const Expr cosine = unsqueeze(gather(cosines, positions, 0), 1);
    const Expr sine = unsqueeze(gather(sines, positions, 0), 1);
    const std::int64_t step = interleaved ? 2 : 1;
    const Expr x = slice(heads, 3, 0, pairs, step);
    const Expr y = slice(heads, 3, interleaved ? Dim(1) : pairs, pairs, step);

    const Expr xCosine = x * cosine;
    const Expr turnedX = xCosine - y * sine;
    const Expr yCosine = y * cosine;
    const Expr turnedY = yCosine + x * sine;
    const Expr turned = interleaved ? concat({unsqueeze(turnedX, -1), unsqueeze(turnedY, -1)}, -1)
                                    : concat({turnedX, turnedY}, -1);
    return concat({reshape(turned, withElement(heads.shape(), 3, pairs * 2)),
                   slice(heads, 3, pairs * 2, heads.dim(3) - pairs * 2)},
                  3);
}

void Scoring::hideUnless(const Expr& visible) {
    biases.push_back(cast(logicalNot(visible), DType::F32) * -FLT_MAX);
}

Expr scoresOf(const Expr& queries, const Expr& keys, const Scoring& scoring) {
    require(keys.rank() == 4, "expected heads of keys");
    require(!provablyDifferent(floorMod(queries.dim(1), keys.dim(1)), 0),
            "{} heads do not divide {}", keys.dim(1), queries.dim(1));
    const double scale = scoring.scale != 0
                             ? scoring.scale
                             : 1 / std::sqrt(toInts(subrange(queries.shape(), 3, 4)).front());
    const Expr scaled = grouped(widened(queries) * scale, keys);
    Expr scores = ungrouped(matmul(scaled, moveAxis(widened(keys), 3, 2)), queries);
    if (scoring.softcap != 0) {
        scores = tanh(scores / scoring.softcap) * scoring.softcap;
    }
    const Shape shape = scores.shape();
    for (const Expr& bias : scoring.biases) {
        scores = reshape(scores + cast(bias, scores.dtype()), shape);
    }
    return scores;
}

Expr attend(const Expr& queries, const Expr& keys, const Expr& values, const Scoring& scoring) {
    require(values.rank() == 4, "expected heads of values");
    const Expr weights = probabilities(scoresOf(queries, keys, scoring), scoring.sinks);
    const Expr heads = ungrouped(matmul(grouped(weights, keys), widened(values)), queries);
    const Expr y = scoring.hasKeys ? heads * cast(*scoring.hasKeys, heads.dtype()) : heads;
    return cast(mergeHeads(y), queries.dtype());
}

} // namespace circlet::frontend
