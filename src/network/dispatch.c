// Finds an instruction set's kernels for networks.
#include "base/arithmetic.h"
#include "kernels/table.h"
#include "network/kernels/contract.h"

// The build writes this.
#include "built_tables.h"

const pf_network_kernels *pf_network_kernels_of(padfuse_isa isa) {
    static const pf_network_kernels *const tables[] = {PF_NETWORK_TABLES};
    size_t index = PF_COUNT_OF(tables) - 1;
    while (index > 0 && tables[index]->isa != isa)
        index--;
    return tables[index];
}
