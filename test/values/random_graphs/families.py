"""Sets of ONNX ops that the generator's rules speak of."""

MOVES = {
    *("CenterCropPad", "Compress", "Concat", "ConcatFromSequence", "DepthToSpace", "Dropout"),
    *("Expand", "Flatten", "Gather", "GatherElements", "GatherND", "Identity", "Pad", "Reshape"),
    *("ReverseSequence", "SequenceAt", "SequenceConstruct", "SequenceInsert", "Slice"),
    *("SpaceToDepth", "Split", "SplitToSequence", "Squeeze", "Tile", "Transpose", "Trilu"),
    *("Unsqueeze", "Where"),
}
MEASURES = {"Shape", "Size"}
TESTS = {"IsInf", "IsNaN"}
COMPARISONS = {"Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"}
ELEMENTWISE = {
    *COMPARISONS,
    *("Abs", "Acos", "Acosh", "Add", "And", "Asin", "Asinh", "Atan", "Atanh", "Cast", "CastLike"),
    *("Ceil", "Celu", "Clip", "Cos", "Cosh", "Div", "Elu", "Erf", "Exp", "Floor", "Gelu"),
    *("HardSigmoid", "HardSwish", "LeakyRelu", "Log", "Max", "Mean", "Min", "Mish", "Mod", "Mul"),
    *("Neg", "Not", "Or", "Pow", "PRelu", "Reciprocal", "Relu", "Round", "Selu", "Shrink"),
    *("Sigmoid", "Sign", "Sin", "Sinh", "Softplus", "Softsign", "Sqrt", "Sub", "Sum", "Tan"),
    *("Tanh", "ThresholdedRelu", "Xor"),
}
MAX_POOLS = {"GlobalMaxPool", "MaxPool"}
POOLS = {*MAX_POOLS, "AveragePool", "GlobalAveragePool", "LpPool"}
REDUCTIONS = {
    *("ReduceL1", "ReduceL2", "ReduceLogSumExp", "ReduceMax", "ReduceMean", "ReduceMin"),
    *("ReduceProd", "ReduceSum", "ReduceSumSquare"),
}
SOFTMAXES = {"LogSoftmax", "Softmax"}
CONTROL_FLOW = {"If", "Loop", "Scan"}
