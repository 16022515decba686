#include "checkers/profile/fact_obstacles.h"

#include "checkers/obstacle.h"

#include <algorithm>

namespace circlet::checkers {
namespace {

using enum Obstacle;

constexpr std::string_view kRanks = "input_ranks";
/// No target takes more axes.
constexpr int kMaxRank = 8;

struct Row {
    std::vector<std::string_view> facts;
    Obstacles obstacles;
};

const std::vector<Row>& rows() {
    static const std::vector<Row> kRows{
        {{"static"}, {DynamicShape}},
        {{"input_dtypes", "operand_dtypes", "output_dtypes", "dtype", "quantized"}, {KernelType}},
        {{"activation"}, {FusedActivation}},
        {{"groups", "depthwise"}, {GroupedConvolution}},
        {{"dilations"}, {Dilation}},
        {{"strides", "step"}, {LongStride}},
        {{"pad_before", "pad_after"}, {ExplicitPadding}},
        {{"fill"}, {PaddingValue}},
        {{"window", "size"}, {LargeWindow}},
        {{"input_count"}, {ManyOperands}},
        {{"constant_operands", "computed_operands"}, {ConstantOperand}},
        {{"broadcast_operands"}, {Broadcast}},
        {{"index_rank"}, {RankTooHigh}},
        {{"constant_batches"}, {RankTooLow}},
        {{"axis", "axes", "axis_roles"}, {AxisNotLast, Broadcast}},
        {{"input_batches", "input_spatial", "output_spatial", "other_spatial", "channel_bounds"},
         {AxisSize}},
        {{"output_channels"}, {ManyChannels, AxisSize}},
        {{"input_channels"}, {ManyChannels, LongSum, AxisSize}},
        {{"axis_sizes"}, {AxisSize, LongSum}},
    };
    return kRows;
}

/// The node escapes the limit if it meets `require`, or no longer meets `when`.
Facts offendingFacts(const Limit& limit, const Facts& facts) {
    Facts offending;
    limit.require.blame(facts, true, offending);
    limit.when.blame(facts, false, offending);
    return offending;
}

/// Tries each other rank on the limit, to see which way the node's is wrong.
Obstacles rankObstacles(const Limit& limit, Facts facts) {
    Fact& ranks = facts[std::string(kRanks)];
    Ints actual;
    for (const FactValue& rank : ranks) {
        actual.push_back(std::get<Dim>(rank).value());
    }
    Obstacles obstacles;
    for (int rank = 1; rank <= kMaxRank && !actual.empty(); ++rank) {
        ranks = {Dim(rank)};
        if (limit.when.on(facts) == Truth::No || limit.require.on(facts) == Truth::Yes ||
            !offendingFacts(limit, facts).contains(kRanks)) {
            obstacles.push_back(rank < std::ranges::max(actual) ? RankTooHigh : RankTooLow);
        }
    }
    return obstacles;
}

} // namespace

Obstacles obstaclesBehind(const Limit& limit, const Facts& facts) {
    const Facts offending = offendingFacts(limit, facts);
    Obstacles obstacles = offending.contains(kRanks) ? rankObstacles(limit, facts) : Obstacles();
    const auto offends = [&](std::string_view fact) { return offending.contains(fact); };
    for (const Row& row : rows()) {
        if (std::ranges::any_of(row.facts, offends)) {
            obstacles = concatenated(std::move(obstacles), row.obstacles);
        }
    }
    // Whatever the limit is about, the device has no kernel for the node as it is.
    obstacles.push_back(NoKernel);
    return obstacles;
}

Obstacles obstaclesOfLimits() {
    std::set obstacles{NoKernel, ControlFlow, RankTooHigh, RankTooLow};
    for (const Row& row : rows()) {
        obstacles.insert(row.obstacles.begin(), row.obstacles.end());
    }
    return {obstacles.begin(), obstacles.end()};
}

} // namespace circlet::checkers
