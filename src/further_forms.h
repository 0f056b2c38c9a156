// Searches for the forms that serve the sizes of input for which a sublayer's first form is slow.
#ifndef PF_FURTHER_FORMS_H
#define PF_FURTHER_FORMS_H

#include "methods/method.h"

// The packed size of each form but the first includes its sublayer.
enum { PF_FORM_HEADER = (sizeof(pf_sublayer) + PF_CACHE_LINE - 1) / PF_CACHE_LINE * PF_CACHE_LINE };

bool pf_may_need_forms(const pf_sublayer *layer, const pf_choice *first);

// The list must hold only its first form. All the forms together take at most `bytes`.
void pf_add_forms(const pf_sublayer *layer, pf_choice forms[PF_FORMS], int64_t bytes);

#endif
