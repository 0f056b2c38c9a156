// Picks a filter's method and packed form.
#ifndef PF_CHOOSE_H
#define PF_CHOOSE_H

#include "methods/method.h"

// The fastest that packs into `budget` bytes, or else the smallest.
pf_choice pf_choose(const pf_filter *filter, int64_t budget);

#endif
