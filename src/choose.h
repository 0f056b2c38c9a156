// Picks the method, kernels and variant of each sublayer. choice.h declares pf_choose.
#ifndef PF_CHOOSE_H
#define PF_CHOOSE_H

#include "methods/method.h"

// The packed size of each form but the first includes its sublayer.
enum { PF_FORM_HEADER = (sizeof(pf_sublayer) + PF_CACHE_LINE - 1) / PF_CACHE_LINE * PF_CACHE_LINE };

// The sublayer with this form's method, kernels and variant.
pf_sublayer pf_in_form(pf_sublayer layer, const pf_choice *form);

// Drops the forms that the sublayer's weights turn out not to suit. The first is replaced instead,
// by one that takes no more memory and at most these copies of the channels.
void pf_suit_forms_to_weights(const pf_sublayer *layer, int64_t channel_copies,
                              pf_choice forms[PF_FORMS]);

#endif
