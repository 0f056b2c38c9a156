#include "budget.h"

#include "base/status.h"
#include "choose.h"
#include "dispatch.h"
#include "filters.h"
#include "methods/winograd.h"
#include "operator.h"

int64_t pf_packed_size_of(const pf_filter *filter) {
    const pf_method *method = filter->choice.method;
    return method->packed_size != NULL ? pf_round_up(method->packed_size(filter), PF_CACHE_LINE)
                                       : 0;
}

// The two lengths along an axis differ by one.
static pf_choice *shared_choice(pf_choices *choices, const pf_filter *filter) {
    int64_t shape = 0;
    for (int a = PF_Z; a < PF_AXES; a++)
        shape = 2 * shape + filter->kernel[a] % 2;
    return &choices->by_shape[shape];
}

static pf_filter with_choice(const pf_filter *outline, pf_choice choice) {
    pf_filter filter = *outline;
    filter.choice = choice;
    if (choice.narrow)
        filter.kernels = pf_narrower_kernels(filter.kernels);
    return filter;
}

// `budget` is in bytes for each tap, and matters only to the first filter of its shape.
static pf_filter choose(pf_choices *choices, int64_t index, const pf_filter *outline,
                        int64_t budget) {
    if (choices->model != NULL)
        return with_choice(outline, choices->model->filters[index].choice);
    if (outline->choice.method != NULL)
        return *outline;
    pf_choice *shared = shared_choice(choices, outline);
    if (shared->method == NULL)
        *shared = pf_choose(outline, pf_size_mul(outline->taps, budget));
    return with_choice(outline, *shared);
}

void pf_apply_choice(pf_choices *choices, int64_t index, pf_filter *filter) {
    pf_filter chosen = choose(choices, index, filter, 0);
    if (choices->model == NULL && chosen.choice.method == &pf_winograd_method &&
        pf_is_integer(filter) && !pf_winograd_is_exact(&chosen)) {
        // The direct sum always fits in what a fast algorithm was given.
        pf_choice *shared = shared_choice(choices, filter);
        *shared = pf_choose(filter, pf_packed_size_of(&chosen));
        chosen = with_choice(filter, *shared);
    }
    *filter = chosen;
}

static pf_choices choose_all(const padfuse_desc *desc, const padfuse_operator *model,
                             int64_t budget) {
    pf_choices choices = {.model = model, .fold = 1};
    const int64_t count = pf_filter_count(desc);
    for (int64_t i = 0; i < count; i++) {
        const pf_filter outline = pf_filter_outline(desc, i);
        const pf_filter filter = choose(&choices, i, &outline, budget);
        choices.packed = pf_size_add(choices.packed, pf_packed_size_of(&filter));
        choices.fold = pf_max(choices.fold, filter.choice.fold);
    }
    return choices;
}

padfuse_status pf_choose_within_cap(const padfuse_desc *desc, const padfuse_operator *model,
                                    pf_choices *choices) {
    const int64_t cap = pf_size_of(desc->max_packed_size);
    int64_t taps = 1;
    for (int axis = 0; axis < desc->rank && !pf_is_pool(desc); axis++)
        taps *= desc->kernel[axis];
    const int64_t budgets[] = {PF_HUGE, cap / taps, 0};
    for (size_t i = 0; i < PF_COUNT_OF(budgets); i++) {
        *choices = choose_all(desc, model, budgets[i]);
        if (choices->packed <= cap)
            break;
    }
    if (!pf_size_fits(pf_size_mul(choices->packed, 2)))
        return pf_too_large("kernel: with these channels, the weights pass the address space");
    if (choices->packed > cap)
        return pf_too_large("max_packed_size: no packed form of the weights is this small");
    return pf_ok();
}

padfuse_status padfuse_packed_size(const padfuse_desc *desc, size_t *size) {
    padfuse_desc checked;
    pf_choices choices;
    PF_TRY(pf_desc_read(desc, &checked));
    PF_TRY(pf_choose_within_cap(&checked, NULL, &choices));
    if (size == NULL)
        return pf_invalid("size: must not be NULL");
    *size = (size_t)choices.packed;
    return pf_ok();
}

padfuse_status padfuse_check(const padfuse_desc *desc) {
    size_t size = 0;
    return padfuse_packed_size(desc, &size);
}
