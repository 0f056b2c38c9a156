// Picks one form of a sublayer: the method, kernels and variant that suit one size of input.
#ifndef PF_FORM_H
#define PF_FORM_H

#include <math.h>

#include "methods/method.h"

// Any form is better than this one.
static inline pf_choice pf_no_choice(void) {
    return (pf_choice){.estimate.cycles = INFINITY};
}

// The descriptor or the weights may forbid the fast methods.
bool pf_is_allowed(const pf_method *method, const pf_sublayer *layer);

// Counts the methods that are allowed and that apply.
int pf_method_count(const pf_sublayer *layer, const pf_forecast *forecast);

// The result may pass the budget, if no form is within it.
pf_choice pf_choose_form(const pf_sublayer *given, const pf_forecast *forecast, pf_budget most);

// The sublayer with this form's method, kernels and variant.
pf_sublayer pf_in_form(pf_sublayer layer, const pf_choice *form);

#endif
