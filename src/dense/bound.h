// The test that rules a row out, in the subset common to C++, CUDA and OpenCL C. docs/exactness.md derives it.
//
// A row can reach a query's floor only if   step * product + weight * offset + slope * error >= cut,
// where `product` is the integer product of their codes. The row brings step, offset and error; the query brings
// weight, slope and cut. These are macros so that they take scalars and vectors alike, and each back end passes its
// own multiply-add: the bound has room for one that rounds twice.
#pragma once

/// Ranks rows almost as their scores do.
#define NEARWISE_ESTIMATE(mul_add, product, step, offset, weight) mul_add(product, step, (weight) * (offset))

/// What is compared with the cut.
#define NEARWISE_REACH(mul_add, estimate, error, slope) mul_add(slope, error, estimate)

/// The same test in two steps, for kernels that can share `headroom`, which is slope * error - cut, among several
/// pairs. A pair passes unless this is negative.
#define NEARWISE_MARGIN(mul_add, product, step, offset, weight, headroom) \
  mul_add(product, step, mul_add(weight, offset, headroom))
