// Runtime: LiteRT 2.4.1, with XNNPACK.
// Symptom: A maximum, a minimum or a difference does not broadcast. The delegate works out which
//          tensors hold only 0 or only 1, and then takes such an operand for one number.
// Graph:   y = ReduceSum(Max(row, Mul(x, 0))), where x has more rows than one.
// Cure:    The other operand is broadcast first.
//
// The remedies for the obstacle `broadcast` do that, so this defect needs none of its own.
#pragma once
