// Finds an instruction set's kernels for networks.
#include "dispatch.h"
#include "base/arithmetic.h"
#include "network/kernels/contract.h"
#include "network/kernels/contract_8bit.h"

// The build writes this.
#include "built_tables.h"

const pf_network_kernels *pf_network_kernels_of(padfuse_isa isa) {
    static const pf_network_kernels *const tables[] = {PF_NETWORK_TABLES};
    size_t index = PF_COUNT_OF(tables) - 1;
    while (index > 0 && tables[index]->isa != isa)
        index--;
    return tables[index];
}

// The scalar set has them, so the search ends there at the latest.
const pf_network_kernels_8bit *pf_network_kernels_8bit_of(const pf_kernels *kernels) {
    static const pf_network_kernels_8bit *const tables[] = {PF_NETWORK_TABLES_8BIT};
    for (;; kernels = pf_older_kernels(kernels, PADFUSE_S8))
        for (size_t i = 0; i < PF_COUNT_OF(tables); i++)
            if (tables[i]->isa == kernels->isa)
                return tables[i];
}
