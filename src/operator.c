#include "operator.h"

#include <math.h>
#include <stdlib.h>

#include "choice_hooks.h"
#include "choose.h"
#include "dispatch.h"
#include "status.h"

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

static pf_filter make_filter(const padfuse_desc *desc, const padfuse_operator *model) {
    pf_filter filter = {.desc = desc, .kernels = pf_kernels_for(desc->max_isa), .taps = 1};
    for (int a = 0; a < PF_AXES; a++)
        filter.kernel[a] = filter.stride[a] = filter.dilation[a] = 1;
    if (!pf_is_pool(desc)) {
        filter.group_inputs = desc->in_channels / desc->groups;
        filter.group_outputs = desc->out_channels / desc->groups;
        for (int given = 0; given < desc->rank; given++) {
            const int a = pf_axis_of(desc->rank, given);
            filter.kernel[a] = desc->kernel[given];
            filter.stride[a] = desc->stride[given];
            filter.dilation[a] = desc->dilation[given];
            filter.taps *= filter.kernel[a];
        }
    }
    const int64_t budget =
        (uint64_t)desc->max_packed_size > PF_HUGE ? PF_HUGE : (int64_t)desc->max_packed_size;
    filter.choice = model != NULL ? model->filters[0].choice : pf_choose(&filter, budget);
    return filter;
}

static padfuse_status measure(const padfuse_desc *desc, const padfuse_operator *model,
                              int64_t *packed) {
    if (desc->kind == PADFUSE_DECONV)
        return pf_invalid("kind: transposed convolution is not supported yet");
    if (desc->type != PADFUSE_F32)
        return pf_invalid("type: 8 bits are not supported yet");
    const pf_filter filter = make_filter(desc, model);
    *packed = pf_is_pool(desc) ? 0 : filter.choice.method->packed_size(&filter);
    if (!pf_size_fits(pf_size_mul(*packed, 2)))
        return pf_too_large("kernel: with these channels, the weights pass the address space");
    if ((size_t)*packed > desc->max_packed_size)
        return pf_too_large("max_packed_size: no packed form of the weights is this small");
    return pf_ok();
}

padfuse_status padfuse_packed_size(const padfuse_desc *desc, size_t *size) {
    padfuse_desc checked;
    int64_t packed = 0;
    PF_TRY(pf_desc_read(desc, &checked));
    PF_TRY(measure(&checked, NULL, &packed));
    if (size == NULL)
        return pf_invalid("size: must not be NULL");
    *size = (size_t)packed;
    return pf_ok();
}

padfuse_status padfuse_check(const padfuse_desc *desc) {
    size_t size = 0;
    return padfuse_packed_size(desc, &size);
}

padfuse_status pf_operator_create_like(const padfuse_operator *model, const padfuse_desc *desc,
                                       const padfuse_weights *weights, padfuse_operator **op) {
    padfuse_desc checked;
    pf_weights reader;
    int64_t packed = 0;
    PF_TRY(pf_desc_read(desc, &checked));
    PF_TRY(measure(&checked, model, &packed));
    PF_TRY(pf_weights_read(&checked, weights, &reader));
    if (op == NULL)
        return pf_invalid("op: must not be NULL");

    pf_filter filter = make_filter(&checked, model);
    const int64_t fill_count =
        pf_is_pool(&checked) ? 0 : checked.in_channels * pf_max(filter.choice.fold, 1);
    int64_t size = sizeof(padfuse_operator);
    const size_t filters_at = pf_reserve(&size, sizeof(pf_filter));
    const size_t fill_at = pf_reserve(&size, fill_count * pf_element_size(checked.type));
    const size_t packed_at = pf_reserve(&size, packed);
    void *allocation = pf_size_fits(size) ? pf_allocate(&checked, size) : NULL;
    if (allocation == NULL)
        return (padfuse_status){PADFUSE_NO_MEMORY, "allocate: no memory for the operator"};

    char *block = pf_align(allocation);
    padfuse_operator *made = (padfuse_operator *)block;
    *made = (padfuse_operator){.desc = checked,
                               .kernels = filter.kernels,
                               .epilogue = make_epilogue(&checked),
                               .filters = (pf_filter *)(block + filters_at),
                               .filter_count = 1,
                               .allocation = allocation};
    pf_fill_elements(&checked, checked.border_value, block + fill_at, (size_t)fill_count);
    memset(block + packed_at, 0, (size_t)packed);
    filter.desc = &made->desc;
    filter.fill = block + fill_at;
    filter.packed = block + packed_at;
    if (!pf_is_pool(&checked))
        filter.choice.method->pack(&filter, &reader);
    made->filters[0] = filter;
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
