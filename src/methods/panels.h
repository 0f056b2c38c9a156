// Output channels cut into panels of one kernel's width, group by group.
#ifndef PF_METHODS_PANELS_H
#define PF_METHODS_PANELS_H

#include "method.h"

static inline int64_t pf_panel_count(const pf_filter *filter) {
    return filter->desc->groups * pf_ceil_div(filter->group_outputs, filter->choice.dense->width);
}

// Packed weights start with the table of their panels.
static inline int64_t pf_panel_table_size(const pf_filter *filter) {
    return pf_round_up(pf_panel_count(filter) * (int64_t)sizeof(pf_panel), PF_CACHE_LINE);
}

static inline const pf_panel *pf_panels(const pf_filter *filter) {
    return (const pf_panel *)filter->packed;
}

static inline void pf_list_panels(const pf_filter *filter) {
    const int64_t width = filter->choice.dense->width;
    pf_panel *panel = (pf_panel *)filter->packed;
    for (int64_t group = 0; group < filter->desc->groups; group++)
        for (int64_t first = 0; first < filter->group_outputs; first += width)
            *panel++ = (pf_panel){(size_t)(group * filter->group_inputs),
                                  (size_t)(group * filter->group_outputs + first),
                                  (size_t)pf_min(width, filter->group_outputs - first)};
}

#endif
