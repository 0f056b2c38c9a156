#include "isa_option.h"

#include <stdio.h>

#include "notation/slice.h"

static bool is_usable(padfuse_isa isa) {
    return isa == PADFUSE_ISA_AUTO || padfuse_isa_available(isa);
}

bool isa_option_parse(const char *name, padfuse_isa *isa, char *error, size_t error_size) {
    const slice word = {name, strlen(name)};
    const char *problem = "no instruction set is called";
    char usable[128] = "";
    for (padfuse_isa each = PADFUSE_ISA_AUTO; padfuse_isa_name(each); each++) {
        if (slice_spells(word, padfuse_isa_name(each))) {
            if (is_usable(each)) {
                *isa = each;
                return true;
            }
            problem = padfuse_isa_built(each) ? "this CPU lacks" : "this build lacks";
        } else if (is_usable(each)) {
            size_t used = strlen(usable);
            snprintf(usable + used, sizeof usable - used, "%s%s", used ? ", " : "",
                     padfuse_isa_name(each));
        }
    }
    snprintf(error, error_size, "--isa: %s '%s'; expected one of %s", problem,
             slice_quote(word).text, usable);
    return false;
}
