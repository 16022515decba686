// RNN, GRU and LSTM, as loops over time. The input's share of the gates is computed beforehand,
// for all steps at once.
#include "frontend/catalog/importers.h"
#include "frontend/control/loop.h"
#include "frontend/control/sequence.h"
#include "frontend/graph/graph_importer.h"
#include "frontend/ops/quantized/quantization.h"
#include "frontend/ops/recurrent_activations.h"
#include "ir/ops/network.h"

#include <algorithm>
#include <utility>

namespace circlet::frontend {
namespace {

/// The positions of the ops' inputs.
enum Input : std::uint8_t {
    kX,
    kW,
    kR,
    kBias,
    kLengths,
    kFirstState,
    kPeepholes = 7,
    kScaleOfW,
    kScaleOfR = 10
};

enum class Direction : std::uint8_t { Forward, Reverse, Both };

/// About how many nodes one step makes, which bounds the unrolling.
constexpr std::int64_t kNodesPerStep = 32;

Expr dense(const Expr& x, const Expr& weight, const std::optional<Expr>& bias = std::nullopt) {
    return x.builder().add(
        DenseOp{.input = x, .weight = weight, .bias = bias ? Value(*bias) : Value{}});
}

/// The parameters of one direction. Along their first axis, each gate has `hiddenSize` entries.
struct Layer {
    Dim hiddenSize;
    Expr inputWeight;
    Expr stateWeight;
    Expr inputBias;
    Expr stateBias;
    std::optional<Expr> peepholes;
    std::vector<GateFunction> functions;
    double clip = kInfinity;
    bool isQuantized = false;

    /// What the weights multiply.
    Expr operand(const Expr& x) const { return isQuantized ? quantizeDynamically(x).reals() : x; }
    /// The share of `count` gates, from `first` on, in a parameter or in the gates' inputs.
    Expr part(const Expr& all, int axis, int first, int count = 1) const {
        return slice(all, axis, hiddenSize * first, hiddenSize * count);
    }
    Expr activate(int function, const Expr& x) const {
        return functions[function](clamp(x, -clip, clip));
    }
};

/// What sets the three ops apart.
struct Cell {
    int gateCount;
    int stateCount;
    std::vector<std::string> activations;
    /// From the input's share of the gates and the states, the next states, the output first.
    std::function<Exprs(const Layer&, const Expr& gates, const Exprs& states)> step;
    /// Whether the step adds the state's bias itself, as it cannot join the input's.
    bool addsStateBias = false;
    /// Whether the weights are 8-bit and transposed, and what they multiply is rounded to 8 bits.
    bool isQuantized = false;
};

Exprs rnnStep(const Layer& layer, const Expr& gates, const Exprs& states) {
    return {layer.activate(0, gates + dense(states[0], layer.stateWeight))};
}

Exprs blendGru(const Layer& layer, const Expr& opened, const Expr& candidate, const Expr& hidden) {
    const Expr update = layer.part(opened, 1, 0);
    return {candidate + update * (hidden - candidate)};
}

Exprs gruStep(const Layer& layer, const Expr& gates, const Exprs& states) {
    const Expr& hidden = states[0];
    const Expr fromState = dense(hidden, layer.part(layer.stateWeight, 0, 0, 2));
    const Expr opened = layer.activate(0, layer.part(gates, 1, 0, 2) + fromState);
    const Expr kept = layer.part(opened, 1, 1) * hidden;
    const Expr fromKept = dense(kept, layer.part(layer.stateWeight, 0, 2));
    return blendGru(layer, opened, layer.activate(1, layer.part(gates, 1, 2) + fromKept), hidden);
}

Exprs gruStepResettingLast(const Layer& layer, const Expr& gates, const Exprs& states) {
    const Expr& hidden = states[0];
    const Expr fromState = dense(hidden, layer.stateWeight, layer.stateBias);
    const Expr toGates = layer.part(fromState, 1, 0, 2);
    const Expr opened = layer.activate(0, layer.part(gates, 1, 0, 2) + toGates);
    const Expr reset = layer.part(opened, 1, 1);
    const Expr kept = reset * layer.part(fromState, 1, 2);
    return blendGru(layer, opened, layer.activate(1, layer.part(gates, 1, 2) + kept), hidden);
}

template <bool CouplesGates>
Exprs lstmStep(const Layer& layer, const Expr& gates, const Exprs& states) {
    enum Gate : std::uint8_t { kInput, kOutput, kForget, kCandidate };
    const Expr sums = gates + dense(layer.operand(states[0]), layer.stateWeight);
    const auto open = [&](Gate gate, const Expr& cell) {
        const Expr sum = layer.part(sums, 1, gate);
        return layer.activate(
            0, layer.peepholes ? sum + cell * layer.part(*layer.peepholes, 0, gate) : sum);
    };
    const Expr input = open(kInput, states[1]);
    const Expr kept = states[1] * (CouplesGates ? 1 - input : open(kForget, states[1]));
    const Expr cell = kept + input * layer.activate(1, layer.part(sums, 1, kCandidate));
    const Expr output = open(kOutput, cell);
    return {output * layer.functions[2](cell), cell};
}

class RecurrentImporter {
public:
    RecurrentImporter(OnnxNode& node, Cell cell)
        : node_(node), cell_(std::move(cell)), isBatchFirst_(node.flag("layout")),
          direction_(node.choice<Direction>("direction", {{"forward", Direction::Forward},
                                                          {"reverse", Direction::Reverse},
                                                          {"bidirectional", Direction::Both}})),
          x_(withBatchSecond(node.input(kX))) {
        node.ignore("output_sequence"); // It only says whether the first output may be left out.
        const Expr stateWeights = realValues(node.input(kR), kR);
        require(stateWeights.rank() == 3, "R must have three axes, not {}", stateWeights.type());
        hiddenSize_ = node.has("hidden_size") ? node.integer("hidden_size") : stateWeights.dim(2);
        require(!provablyLess(hiddenSize_, 1), "hidden_size must be positive");
        if (node.hasInput(kLengths)) {
            lengths_ = reshape(cast(node.input(kLengths), DType::I32), {batch(), 1});
        }
    }

    Exprs import() {
        std::vector<Exprs> byOutput(1 + cell_.stateCount);
        for (int index = 0; index < directionCount(); ++index) {
            const Exprs outputs = runDirection(index);
            for (std::size_t output = 0; output < outputs.size(); ++output) {
                byOutput[output].push_back(unsqueeze(outputs[output], -3));
            }
        }
        Exprs results;
        for (const Exprs& parts : byOutput) {
            const Expr all = concat(parts, -3);
            results.push_back(isBatchFirst_ ? moveAxis(all, -2, 0) : all);
        }
        return results;
    }

private:
    int directionCount() const { return direction_ == Direction::Both ? 2 : 1; }
    const Dim& steps() const { return x_.dim(0); }
    const Dim& batch() const { return x_.dim(1); }

    Expr withBatchSecond(const Expr& x) const {
        require(x.rank() == 3, "expected three axes, not {}", x.type());
        return isBatchFirst_ ? moveAxis(x, 0, 1) : x;
    }

    /// Quantised weights have parameters for each direction, or for each of its rows.
    Expr realValues(const Expr& given, Input input) const {
        if (!cell_.isQuantized || (input != kW && input != kR)) {
            return given;
        }
        require(given.rank() == 3, "expected weights with three axes, not {}", given.type());
        const auto parameter = [&](int offset) {
            const Expr values = node_.input((input == kW ? kScaleOfW : kScaleOfR) + offset);
            return values.rank() == 2 ? unsqueeze(values, 2) : alongAxis(values, 0, 3);
        };
        return Quantized{moveAxis(given, 1, 2), parameter(0), parameter(1)}.reals();
    }

    /// One direction's part of an input, which has `shape`; zeros if the input is left out.
    Expr partOf(Input input, int index, const Shape& shape, int offset = 0) const {
        const auto given = node_.optionalInput(input + offset);
        if (!given) {
            return filled(node_.builder(), x_.dtype(), shape, 0);
        }
        const Expr all = input == kFirstState ? withBatchSecond(*given) : realValues(*given, input);
        const Type expected{x_.dtype(), concatenated({directionCount()}, shape)};
        require(areCompatible(all.type(), expected), "input {} must be {}, not {}", input + offset,
                expected, all.type());
        return reshape(slice(all, 0, index, 1), shape);
    }

    Layer layerOf(int index) const {
        const Dim width = hiddenSize_ * cell_.gateCount;
        const Expr biases = partOf(kBias, index, {2 * width});
        const auto functions = readActivations(node_, cell_.activations, directionCount());
        const std::ptrdiff_t each = std::ssize(cell_.activations);
        require(node_.hasInput(kW), "input W is missing");
        Layer layer{
            .hiddenSize = hiddenSize_,
            .inputWeight = partOf(kW, index, {width, x_.dim(2)}),
            .stateWeight = partOf(kR, index, {width, hiddenSize_}),
            .inputBias = slice(biases, 0, 0, width),
            .stateBias = slice(biases, 0, width, width),
            .functions = subrange(functions, index * each, (index + 1) * each),
            .clip = node_.real("clip", kInfinity),
            .isQuantized = cell_.isQuantized,
        };
        require(layer.clip > 0, "clip must be positive");
        if (cell_.stateCount == 2 && node_.hasInput(kPeepholes)) {
            layer.peepholes = partOf(kPeepholes, index, {3 * hiddenSize_});
        }
        return layer;
    }

    /// Past the end of a sequence, its states stay and its output is zero.
    Iteration advance(const Layer& layer, const Expr& gates, const Expr& time,
                      const Exprs& states) const {
        node_.importer().budget().spend(kNodesPerStep);
        Exprs next = cell_.step(layer, gates, states);
        Expr output = next.front();
        if (lengths_) {
            const Expr isLive = less(time, *lengths_);
            output = where(isLive, output, 0);
            for (std::size_t state = 0; state < next.size(); ++state) {
                next[state] = where(isLive, next[state], states[state]);
            }
        }
        return {.carried = {next.begin(), next.end()},
                .rows = node_.wantsOutput(0) ? Exprs{output} : Exprs{}};
    }

    /// The outputs of all steps, then the last states.
    Exprs runDirection(int index) const {
        const bool isReversed = direction_ == Direction::Reverse || index == 1;
        const Layer layer = layerOf(index);
        const Expr bias = cell_.addsStateBias ? layer.inputBias : layer.inputBias + layer.stateBias;
        const Expr gates = dense(layer.operand(x_), layer.inputWeight, bias);

        Loop loop{.count = steps(), .scanned = {isReversed ? reverse(gates, 0) : gates}};
        for (int state = 0; state < cell_.stateCount; ++state) {
            loop.initial.emplace_back(partOf(kFirstState, index, {batch(), hiddenSize_}, state));
        }
        loop.body = [&](const Expr& step, const Data& states, const Exprs& rows) {
            const Expr time = isReversed ? (steps() - 1) - step : step;
            return advance(layer, rows.front(), time, tensorsOf(states));
        };
        const LoopResults results = buildLoop(node_, loop);

        // An output that the node does not want is dropped, so any value will do for it.
        const Expr all = results.stacks.empty()
                             ? filled(node_.builder(), x_.dtype(), {1, batch(), hiddenSize_}, 0)
                             : results.stacks.front();
        Exprs outputs{isReversed ? reverse(all, 0) : all};
        for (const Expr& state : tensorsOf(results.carried)) {
            // An empty sequence gives zeros, not its initial states.
            outputs.push_back(lengths_ ? where(less(0, *lengths_), state, 0) : state);
        }
        return outputs;
    }

    OnnxNode& node_;
    Cell cell_;
    bool isBatchFirst_;
    Direction direction_;
    Expr x_; ///< [steps, batch, features]
    Dim hiddenSize_;
    std::optional<Expr> lengths_; ///< [batch, 1]
};

Results importRnn(OnnxNode& node) {
    Cell cell{.gateCount = 1, .stateCount = 1, .activations = {"Tanh"}, .step = rnnStep};
    return RecurrentImporter(node, std::move(cell)).import();
}

Results importGru(OnnxNode& node) {
    const bool resetsLast = node.flag("linear_before_reset");
    Cell cell{.gateCount = 3,
              .stateCount = 1,
              .activations = {"Sigmoid", "Tanh"},
              .step = resetsLast ? gruStepResettingLast : gruStep,
              .addsStateBias = resetsLast};
    return RecurrentImporter(node, std::move(cell)).import();
}

template <bool IsQuantized>
Results importLstm(OnnxNode& node) {
    Cell cell{.gateCount = 4,
              .stateCount = 2,
              .activations = {"Sigmoid", "Tanh", "Tanh"},
              .step = node.flag("input_forget") ? lstmStep<true> : lstmStep<false>,
              .isQuantized = IsQuantized};
    return RecurrentImporter(node, std::move(cell)).import();
}

} // namespace

Importers recurrentImporters() {
    return {
        layer({"GRU", 1, importGru}),
        layer({"LSTM", 1, importLstm<false>}),
        layer({"RNN", 1, importRnn}),
        {"DynamicQuantizeLSTM", 1, importLstm<true>, kMicrosoftDomain},
    };
}

} // namespace circlet::frontend
