#include "operator.h"

#include <math.h>
#include <stdlib.h>

#include "base/status.h"
#include "choice_hooks.h"
#include "choose.h"
#include "dispatch.h"
#include "filters.h"
#include "quant.h"

enum { MAX_LANES = 16 };
enum { MAX_PHASES = 65536 };

void *pf_allocate(const padfuse_desc *desc, int64_t size) {
    const size_t padded = (size_t)size + PF_CACHE_LINE - 1;
    return desc->allocate != NULL ? desc->allocate(desc->allocator_context, padded)
                                  : malloc(padded);
}

static pf_epilogue make_epilogue(const padfuse_desc *desc) {
    pf_epilogue epilogue = {.activation = desc->activation,
                            .min = -INFINITY,
                            .max = INFINITY,
                            .slope = desc->leaky_slope};
    if (desc->activation == PADFUSE_ACT_RELU || desc->activation == PADFUSE_ACT_RELU6)
        epilogue.min = 0;
    if (desc->activation == PADFUSE_ACT_RELU6)
        epilogue.max = 6;
    if (desc->activation == PADFUSE_ACT_CLAMP) {
        epilogue.min = desc->clamp_min;
        epilogue.max = desc->clamp_max;
    }
    epilogue.has_min = epilogue.min > -INFINITY;
    epilogue.has_max = epilogue.max < INFINITY;
    return epilogue;
}

// Goes through a layer's filters, choosing each one's method.
typedef struct {
    const padfuse_desc *desc;
    const pf_weights *weights;     // NULL if they are not known
    const padfuse_operator *model; // whose choices to take, or NULL
    int64_t cap, budget;           // in all, and for each tap
    pf_filter last;                // most phases can take the choice of the one before
} chooser;

static pf_choice choose(chooser *c, const pf_filter *filter) {
    if (c->last.desc == NULL || filter->weight_sum > c->last.weight_sum ||
        memcmp(filter->kernel, c->last.kernel, sizeof filter->kernel) != 0) {
        c->last = *filter;
        c->last.choice = pf_choose(filter, pf_size_mul(filter->taps, c->budget));
    }
    return c->last.choice;
}

static padfuse_status next_filter(chooser *c, int64_t index, pf_filter *filter) {
    *filter = pf_filter_outline(c->desc, index);
    if (c->weights != NULL && c->weights->integer) {
        const pf_weights own = pf_filter_weights(filter, c->weights);
        PF_TRY(pf_check_sums(filter, &own));
    }
    if (c->model != NULL)
        filter->choice = c->model->filters[index].choice;
    if (filter->choice.method == NULL)
        filter->choice = choose(c, filter);
    if (filter->choice.narrow)
        filter->kernels = pf_narrower_kernels(filter->kernels);
    return pf_ok();
}

static int64_t packed_size_of(const pf_filter *filter) {
    const pf_method *method = filter->choice.method;
    return method->packed_size != NULL ? pf_round_up(method->packed_size(filter), PF_CACHE_LINE)
                                       : 0;
}

typedef struct {
    int64_t packed;
    int64_t fold; // the largest
} totals;

static padfuse_status add_up(chooser *c, int64_t budget, totals *sum) {
    c->budget = budget;
    c->last.desc = NULL;
    *sum = (totals){0, 1};
    for (int64_t i = 0; i < pf_filter_count(c->desc); i++) {
        pf_filter filter;
        PF_TRY(next_filter(c, i, &filter));
        sum->packed = pf_size_add(sum->packed, packed_size_of(&filter));
        sum->fold = pf_max(sum->fold, filter.choice.fold);
    }
    return pf_ok();
}

// Finds a budget under which the filters fit the descriptor's cap, and leaves it in the chooser.
static padfuse_status measure(chooser *c, totals *sum) {
    const padfuse_desc *desc = c->desc;
    if (pf_filters_with_taps(desc) > MAX_PHASES)
        return pf_too_large("stride: with this kernel, a transposed convolution would have more "
                            "than 65536 phases");
    const int64_t asked = pf_size_of(desc->max_packed_size);
    const int64_t cap = c->cap != 0 ? c->cap : asked;
    int64_t taps = 1;
    for (int axis = 0; axis < desc->rank && !pf_is_pool(desc); axis++)
        taps *= desc->kernel[axis];
    const int64_t budgets[] = {PF_HUGE, cap / taps, 0};
    for (size_t i = 0; i < PF_COUNT_OF(budgets); i++) {
        PF_TRY(add_up(c, budgets[i], sum));
        if (sum->packed <= cap)
            break;
    }
    if (!pf_size_fits(pf_size_mul(sum->packed, 2)))
        return pf_too_large("kernel: with these channels, the weights pass the address space");
    if (sum->packed > asked)
        return pf_too_large("max_packed_size: no packed form of the weights is this small");
    return pf_ok();
}

padfuse_status padfuse_packed_size(const padfuse_desc *desc, size_t *size) {
    padfuse_desc checked;
    chooser c = {.desc = &checked};
    totals sum;
    PF_TRY(pf_desc_read(desc, &checked));
    PF_TRY(measure(&c, &sum));
    if (size == NULL)
        return pf_invalid("size: must not be NULL");
    *size = (size_t)sum.packed;
    return pf_ok();
}

padfuse_status padfuse_check(const padfuse_desc *desc) {
    size_t size = 0;
    return padfuse_packed_size(desc, &size);
}

// The weights have been checked, so nothing here fails.
static void pack_filters(padfuse_operator *op, chooser *c, const pf_weights *weights,
                         const void *fill, char *packed) {
    c->desc = &op->desc;
    // A lone filter's choice is still at hand.
    if (op->filter_count > 1)
        c->last.desc = NULL;
    for (int64_t i = 0; i < op->filter_count; i++) {
        pf_filter *filter = &op->filters[i];
        (void)next_filter(c, i, filter);
        filter->fill = fill;
        filter->packed = packed;
        packed += packed_size_of(filter);
        const pf_weights own = pf_filter_weights(filter, weights);
        if (filter->choice.method->pack != NULL)
            filter->choice.method->pack(filter, &own);
    }
}

padfuse_status pf_operator_create_like(const padfuse_operator *model, const padfuse_desc *desc,
                                       const padfuse_weights *weights, padfuse_operator **op) {
    padfuse_desc checked;
    pf_weights reader;
    chooser c = {.desc = &checked, .model = model};
    totals sum;
    PF_TRY(pf_desc_read(desc, &checked));
    // First without the weights, so that an impossible layer never has them read.
    PF_TRY(measure(&c, &sum));
    PF_TRY(pf_weights_read(&checked, weights, &reader));
    if (reader.integer) {
        c.weights = &reader;
        c.cap = sum.packed; // what padfuse_packed_size has promised
        PF_TRY(pf_check_scales(&checked, &reader));
        PF_TRY(measure(&c, &sum));
    }
    if (op == NULL)
        return pf_invalid("op: must not be NULL");

    const int64_t filters = pf_filter_count(&checked);
    const int64_t fill_count = pf_is_pool(&checked) ? 0 : checked.in_channels * sum.fold;
    const int64_t entries = pf_is_pool(&checked) ? 0 : checked.out_channels * sum.fold + MAX_LANES;
    int64_t size = sizeof(padfuse_operator);
    const size_t filters_at = pf_reserve(&size, filters * (int64_t)sizeof(pf_filter));
    const size_t fill_at = pf_reserve(&size, fill_count * pf_element_size(checked.type));
    const size_t tables_at = pf_reserve(&size, pf_quant_tables_size(&checked, entries));
    const size_t packed_at = pf_reserve(&size, sum.packed);
    void *allocation = pf_size_fits(size) ? pf_allocate(&checked, size) : NULL;
    if (allocation == NULL)
        return (padfuse_status){PADFUSE_NO_MEMORY, "allocate: no memory for the operator"};

    char *block = pf_align(allocation);
    padfuse_operator *made = (padfuse_operator *)block;
    *made = (padfuse_operator){.desc = checked,
                               .epilogue = make_epilogue(&checked),
                               .filters = (pf_filter *)(block + filters_at),
                               .filter_count = filters,
                               .allocation = allocation};
    if (checked.type != PADFUSE_F32)
        pf_quantise_epilogue(&checked, &reader, block + tables_at, entries, &made->epilogue);
    pf_fill_elements(&checked, checked.border_value, block + fill_at, (size_t)fill_count);
    memset(block + packed_at, 0, (size_t)sum.packed);
    pack_filters(made, &c, &reader, block + fill_at, block + packed_at);
    *op = made;
    return pf_ok();
}

padfuse_status padfuse_operator_create(const padfuse_desc *desc, const padfuse_weights *weights,
                                       padfuse_operator **op) {
    return pf_operator_create_like(NULL, desc, weights, op);
}

void padfuse_operator_destroy(padfuse_operator *op) {
    if (op == NULL)
        return;
    if (op->desc.release != NULL)
        op->desc.release(op->desc.allocator_context, op->allocation);
    else
        free(op->allocation);
}
