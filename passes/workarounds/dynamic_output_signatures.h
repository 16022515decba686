// Runtime: onert 0.2.0.dev250922.
// Symptom: The run fails, if an output of the model or of a region has -1 in its shape signature
//          and data decides its shape.
// Graph:   y = Reshape(x, shape), where `shape` is a model input.
// Cure:    Outputs, and the inputs of regions, declare 1 for a dynamic dim and have no signature.
//
// The cure changes the file and not the graph, so its code is in backend/subgraph_writer.cpp.
#pragma once
