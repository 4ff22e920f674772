// Operators that mostly move bytes, and whose result has a shape of its own.
#include <math.h>
#include <string.h>

#include "formats/slice.h"
#include "model/demand/formulas.h"

static const ks_element index_element = {8, KS_PRECISIONS};

// A dimension may count from the end. False where the shape lacks it.
static bool size_along(const ks_tensor *tensor, double dimension, double *size) {
  if (dimension < 0) dimension += tensor->shape.count;
  KS_TRY(dimension >= 0 && dimension < tensor->shape.count);
  *size = fmax(tensor->shape.at[(int)dimension], 1);
  return true;
}

// The dimensions that go, and 1 where the results are indices. Without those dimensions the result
// is taken to be one number, which errs by little.
bool ks_reduction(const ks_sum *sum) {
  const ks_tensor *input = sum->in->tensors;
  ks_sizes dimensions = ks_sizes_of(sum->in->values[sum->at[0]]);
  double results = dimensions.count ? input->elements : 1, size;
  for (int i = 0; i < dimensions.count; i++)
    results = size_along(input, dimensions.at[i], &size) ? results / size : 1;
  ks_sum_move(sum, results, sum->at[1] ? index_element : input->element);
  return true;
}

// How many axes, and 1 where it writes indices too. Windows, strides and padding follow the input;
// without them the result is left out.
bool ks_pooling(const ks_sum *sum) {
  const ks_tensor *input = sum->in->tensors;
  ks_sizes window = ks_sizes_of(sum->in->values[1]), stride = ks_sizes_of(sum->in->values[2]),
           padding = ks_sizes_of(sum->in->values[3]), result = input->shape;
  KS_TRY(result.count > sum->at[0]);
  if (!window.count) return true;
  if (!stride.count) stride = window;
  for (int i = 0; i < sum->at[0]; i++) {
    double *size = &result.at[result.count - sum->at[0] + i];
    double room = *size + 2 * padding.at[KS_MAX(KS_MIN(i, padding.count - 1), 0)] -
                  window.at[KS_MIN(i, window.count - 1)];
    *size = floor(fmax(room, 0) / fmax(stride.at[KS_MIN(i, stride.count - 1)], 1)) + 1;
  }
  ks_sum_move(sum, ks_sizes_product(&result, 0), input->element);
  ks_sum_move(sum, sum->at[1] * ks_sizes_product(&result, 0), index_element);
  return true;
}

// The sizes that replace the input's last ones; and 1 where the result is the smaller, so that it
// may be left out.
bool ks_resizing(const ks_sum *sum) {
  const ks_tensor *input = sum->in->tensors;
  ks_sizes sizes = ks_sizes_of(sum->in->values[sum->at[0]]), result = input->shape;
  if (!sizes.count || sizes.count > result.count) return sum->at[1];
  for (int i = 0; i < sizes.count; i++)
    result.at[result.count - sizes.count + i] = fmax(sizes.at[i], 0);
  ks_sum_move(sum, ks_sizes_product(&result, 0), input->element);
  return true;
}

// The indices; the dimension, or KS_NO_INPUT for the first; and how often a chosen row is moved.
// Where the dimension is not recorded it is taken to be the longest, which moves least.
bool ks_row_lookup(const ks_sum *sum) {
  const ks_tensor *table = sum->in->tensors;
  ks_sizes dimension =
      sum->at[1] == KS_NO_INPUT ? (ks_sizes){1, {0}} : ks_sizes_of(sum->in->values[sum->at[1]]);
  double rows = 1;
  for (int i = 0; i < table->shape.count; i++) rows = fmax(rows, table->shape.at[i]);
  KS_TRY(!dimension.count || size_along(table, dimension.at[0], &rows));
  double chosen = sum->in->tensors[sum->at[0]].elements * (table->elements / rows);
  // No row need be read twice.
  ks_sum_move(sum, fmin(chosen, table->stored) + (sum->at[2] - 1) * chosen, table->element);
  return true;
}

// The input that has an element for each that is moved, and 1 where it is written elsewhere.
bool ks_element_lookup(const ks_sum *sum) {
  const ks_tensor *table = sum->in->tensors;
  double chosen = sum->in->tensors[sum->at[0]].elements;
  ks_sum_move(sum, fmin(chosen, table->stored) + sum->at[1] * chosen, table->element);
  return chosen > 0;
}

// From a start, an end and a step.
bool ks_sequence(const ks_sum *sum) {
  ks_sizes start = ks_sizes_of(sum->in->values[0]), end = ks_sizes_of(sum->in->values[1]),
           step = ks_sizes_of(sum->in->values[2]);
  KS_TRY(start.count && end.count && step.count && step.at[0] != 0);
  ks_sum_move(sum, fmax(ceil((end.at[0] - start.at[0]) / step.at[0]), 0),
              sum->in->tensors[3].element);
  return true;
}

// Inductor passes the buffers that it reads and writes, those that it reads, those that it writes,
// and then the sizes of its loops. A pointwise kernel whose last buffer is no result therefore has
// its result in the first. That is so where the last is too small, or is a matrix that the kernel
// views in the shape of the first.
static bool updates_first(const ks_sum *sum, const ks_tensor *last, double visited) {
  const ks_tensor *first = sum->in->tensors;
  bool viewed = strstr(sum->name, "_unsafe_view") && last->shape.count == 2 &&
                first->shape.count > 2 && first->element.bytes == last->element.bytes;
  return first->elements == visited && (last->elements < visited || viewed);
}

// 1 for a pointwise kernel. No buffer counts for more elements than the loops visit.
bool ks_fused_by_triton(const ks_sum *sum) {
  const ks_inputs *in = sum->in;
  int tensors = in->count;
  while (tensors && !in->tensors[tensors - 1].shape.count && !in->tensors[tensors - 1].typed)
    tensors--;
  KS_TRY(tensors);
  // Sizes that vary come before those of the loops, of which a reduction has two. A pointwise
  // kernel may have more than one, so the product of all is the most that can be visited.
  double visited = 1, largest = 0;
  for (int i = tensors; i < in->count; i++) {
    ks_sizes size = ks_sizes_of(in->values[i]);
    visited *= size.count && size.at[0] > 0 ? size.at[0] : INFINITY;
  }
  if (tensors == in->count) visited = INFINITY;
  for (const ks_tensor *tensor = in->tensors; tensor < in->tensors + tensors; tensor++) {
    KS_TRY(tensor->typed || !tensor->shape.count);
    ks_sum_move(sum, fmin(tensor->stored, visited), tensor->element);
    largest = fmax(largest, fmin(tensor->elements, visited));
  }
  if (sum->at[0] && updates_first(sum, &in->tensors[tensors - 1], visited))
    ks_sum_move(sum, visited, in->tensors[0].element);
  sum->demand->flops += largest;
  return true;
}
