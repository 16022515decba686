// Runtime: onert 0.1.0, which a plain `pip install onert` gives.
// Symptom: FULLY_CONNECTED ignores keep_num_dims, so its result has rank 2.
// Graph:   y = MatMul(x, w), where x has rank 3 and w is a constant.
// Cure:    If that would change an output, the file gets an unused tensor that only this release
//          refuses to load.
//
// The cure changes the file and not the graph, so its code is in backend/subgraph_writer.cpp.
// checkers/flattened_results.h says which graphs need it.
#pragma once
