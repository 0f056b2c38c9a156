#include "operator.h"

#include <math.h>
#include <stdlib.h>

#include "base/status.h"
#include "budget.h"
#include "choice_hooks.h"
#include "filters.h"
#include "quant.h"

enum { MAX_LANES = 16 };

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

static padfuse_status pack_filters(padfuse_operator *op, pf_choices *choices,
                                   const pf_weights *weights, const void *fill, char *packed) {
    for (int64_t i = 0; i < op->filter_count; i++) {
        pf_filter *filter = &op->filters[i];
        *filter = pf_filter_outline(&op->desc, i);
        const pf_weights own = pf_filter_weights(filter, weights);
        if (own.integer)
            PF_TRY(pf_check_sums(filter, &own));
        pf_apply_choice(choices, i, filter);
        filter->fill = fill;
        filter->packed = packed;
        const size_t size = (size_t)pf_packed_size_of(filter);
        memset(packed, 0, size);
        packed += size;
        if (filter->choice.method->pack != NULL)
            filter->choice.method->pack(filter, &own);
    }
    return pf_ok();
}

// The weights are read only once their memory is granted, so an allocator's cap bounds the time
// too.
padfuse_status pf_operator_create_like(const padfuse_operator *model, const padfuse_desc *desc,
                                       const padfuse_weights *weights, padfuse_operator **op) {
    padfuse_desc checked;
    pf_weights reader;
    pf_choices choices;
    PF_TRY(pf_desc_read(desc, &checked));
    PF_TRY(pf_choose_within_cap(&checked, model, &choices));
    PF_TRY(pf_weights_read(&checked, weights, &reader));
    PF_TRY(pf_check_scales(&checked, &reader));
    if (op == NULL)
        return pf_invalid("op: must not be NULL");

    const int64_t filters = pf_filter_count(&checked);
    const int64_t fill_count = pf_is_pool(&checked) ? 0 : checked.in_channels * choices.fold;
    const int64_t entries =
        pf_is_pool(&checked) ? 0 : checked.out_channels * choices.fold + MAX_LANES;
    int64_t size = sizeof(padfuse_operator);
    const size_t filters_at = pf_reserve(&size, filters * (int64_t)sizeof(pf_filter));
    const size_t fill_at = pf_reserve(&size, fill_count * pf_element_size(checked.type));
    const size_t tables_at = pf_reserve(&size, pf_quant_tables_size(&checked, entries));
    const size_t packed_at = pf_reserve(&size, choices.packed);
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
    const padfuse_status packing =
        pack_filters(made, &choices, &reader, block + fill_at, block + packed_at);
    if (packing.code != PADFUSE_OK) {
        padfuse_operator_destroy(made);
        return packing;
    }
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
