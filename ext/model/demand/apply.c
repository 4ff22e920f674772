// Finds an operator's rule, and follows it.
#include <math.h>

#include "formats/slice.h"
#include "model/demand/rules.h"

#define FOR_LISTS "_foreach_"

static bool is_named(const char *names, ks_slice name) {
  for (ks_slice item; ks_list_next(&names, &item);) {
    bool begins = ks_slice_take_end(&item, "*") && name.size >= item.size;
    if (ks_slice_equal(item, begins ? (ks_slice){name.bytes, item.size} : name)) return true;
  }
  return false;
}

const ks_shape_rule *ks_shape_rule_for(const char *name) {
  ks_slice own = ks_slice_of(name);
  if (ks_slice_take(&own, "aten::")) {
    ks_slice_take(&own, FOR_LISTS);
    ks_slice_take_end(&own, "_");
  } else if (!ks_slice_find(own, "::") && !ks_slice_starts(own, "triton_")) {
    return NULL;
  }
  const ks_shape_rule *rule = ks_shape_rules;
  while (rule->names && !is_named(rule->names, own)) rule++;
  return rule->names ? rule : NULL;
}

static bool is_floating(ks_element element) {
  return element.precision != KS_PRECISIONS && element.precision != KS_INT8;
}

// Of two types, that of a result: any real one before a whole one, and then the wider.
static bool promotes(ks_element from, ks_element to) {
  return is_floating(from) != is_floating(to) ? is_floating(to) : to.bytes > from.bytes;
}

// A tensor without dimensions does not widen the others.
static bool broadcast(const ks_inputs *in, const char *roles, ks_tensor *result) {
  *result = in->tensors[strcspn(roles, "r") % strlen(roles)];
  ks_sizes *shape = &result->shape;
  for (int i = 0; roles[i]; i++) {
    const ks_tensor *own = &in->tensors[i];
    if (roles[i] == '-' || !own->shape.count) continue;
    if (roles[i] == 'r' && (!shape->count || promotes(result->element, own->element)))
      result->element = own->element;
    ks_sizes shorter = own->shape.count > shape->count ? *shape : own->shape;
    if (own->shape.count > shape->count) *shape = own->shape;
    for (int k = 0; k < shorter.count; k++) {
      double *size = &shape->at[shape->count - shorter.count + k];
      KS_TRY(*size == shorter.at[k] || *size == 1 || shorter.at[k] == 1);
      if (*size == 1) *size = shorter.at[k];
    }
  }
  result->elements = ks_sizes_product(shape, 0);
  return true;
}

static bool add_results(const ks_sum *sum, const ks_shape_rule *rule, bool in_place,
                        double *largest) {
  for (const char *code = rule->results; *code; code++) {
    ks_tensor result;
    if (ks_is_digit(*code)) {
      result = sum->in->tensors[*code - '0'];
    } else {
      KS_TRY(broadcast(sum->in, rule->roles, &result));
      if (*code != '=')
        result.element = (ks_element){*code == '?' ? 1 : *code == 'f' ? 4 : 8, KS_PRECISIONS};
      if (in_place) result.element = sum->in->tensors[0].element;
    }
    ks_sum_move(sum, result.elements, result.element);
    *largest = fmax(*largest, result.elements);
  }
  return true;
}

// Returns the elements of the largest.
static double add_inputs(const ks_sum *sum, const char *roles) {
  double largest = 0;
  for (const ks_tensor *own = sum->in->tensors; *roles; roles++, own++) {
    if (*roles == '-') continue;
    ks_element element = own->element;
    if (!own->typed && (*roles == 'i' || *roles == 'm'))
      element = (ks_element){*roles == 'i' ? 8 : 1, KS_PRECISIONS};
    ks_sum_move(sum, (*roles == 'u' ? 2 : 1) * own->stored, element);
    largest = fmax(largest, own->elements);
  }
  return largest;
}

// PyTorch records no shapes for a list of over 30 tensors. But a block of its kernels for lists
// takes one chunk, which is whole unless it ends a tensor, and a launch takes only so many tensors.
// That gives the least that the lists can hold, which is used where it is at least half the most.
static bool size_lists(ks_inputs *in, const ks_call_kernels *kernels, bool in_place) {
  enum { CHUNK = 65536 };
  static const int most_tensors[] = {110, 64, 48, 36, 30, 24};  // by the number of lists
  int lists = kernels->traits.lists;
  KS_TRY(lists);
  double whole = (double)kernels->blocks - (double)kernels->launches * most_tensors[lists - 1];
  KS_TRY(whole > 0 && 2 * whole >= (double)kernels->blocks);
  for (int i = 0; i < KS_MAX(lists - !in_place, 1); i++) {
    in->tensors[i] = (ks_tensor){.shape = {1, {whole * CHUNK}},
                                 .elements = whole * CHUNK,
                                 .stored = whole * CHUNK,
                                 .element = kernels->traits.element};
  }
  return true;
}

// A list whose shapes were not recorded looks like a number.
static bool lacks_first(const ks_inputs *in, const ks_shape_rule *rule) {
  const ks_tensor *first = in->tensors;
  bool second_has_shape = rule->results[0] == '=' && in->tensors[1].shape.count;
  return *rule->roles && *rule->roles != '-' && !first->typed && !first->shape.count &&
         !second_has_shape;
}

bool ks_shape_rule_apply(const ks_shape_rule *rule, const ks_operators *operators,
                         const ks_operator *op, const ks_operator *related,
                         const ks_call_kernels *kernels, ks_demand *demand) {
  ks_inputs in, others;
  const char *name = ks_operator_text(operators, op->name);
  bool in_place = name[strlen(name) - 1] == '_';
  KS_TRY(ks_inputs_read(&in, operators, op, kernels->traits.element) &&
         (!lacks_first(&in, rule) || size_lists(&in, kernels, in_place)));
  if (!related || !ks_inputs_read(&others, operators, related, kernels->traits.element))
    others.count = 0;
  // Outside the matrix units, narrow numbers are widened to be added.
  bool doubles = in.tensors[0].shape.count && in.tensors[0].element.bytes &&
                 in.tensors[0].element.precision == KS_FP64_MATRIX;
  *demand = (ks_demand){.precision = doubles ? KS_FP64 : KS_FP32, .kind = rule->kind};
  ks_sum sum = {name, &in, &others, rule->at, kernels->traits.signs, demand};
  double largest = add_inputs(&sum, rule->roles);
  KS_TRY(add_results(&sum, rule, in_place, &largest) && (!rule->formula || rule->formula(&sum)));
  demand->flops += rule->flops * largest;
  return isfinite(demand->flops) && !isinf(demand->bytes) &&
         (ks_is_matrix_work(demand) || !isnan(demand->bytes));
}
