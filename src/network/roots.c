#include "network/roots.h"

int32_t pf_find_root(pf_op *ops, int32_t index) {
    int32_t root = index;
    int64_t offset = 0;
    for (; ops[root].root != root; root = ops[root].root)
        offset += ops[root].first_channel;
    // Everything on the way then points at the root, so that long nests are walked once.
    while (index != root) {
        pf_op *op = &ops[index];
        const int64_t in_parent = op->first_channel;
        index = op->root;
        op->root = root;
        op->first_channel = offset;
        offset -= in_parent;
    }
    return root;
}

int32_t pf_count_whole_root(pf_op *ops, const int32_t *tensors, int32_t count) {
    const int32_t root = pf_find_root(ops, tensors[0]);
    int64_t covered = 0;
    for (int32_t i = 0; i < count; i++) {
        if (pf_find_root(ops, tensors[i]) != root || ops[tensors[i]].first_channel != covered)
            return 0;
        covered += ops[tensors[i]].tensor.channels;
        if (covered == ops[root].tensor.channels)
            return i + 1;
    }
    return 0;
}
