// Finds the layers that point at the same weights, by hashing, so that those are packed once.
#include "network/draft.h"

// Of keys that are bytes, to the first item that had each.
typedef struct {
    struct entry {
        const void *key;
        int32_t item;
    } * entries;
    size_t mask, key_size;
} table;

static padfuse_status make_table(pf_draft *draft, int64_t items, size_t key_size, table *made) {
    int64_t size = 2;
    while (size < 2 * items)
        size *= 2;
    *made = (table){.mask = (size_t)size - 1, .key_size = key_size};
    PF_TRY_TAKE(made->entries, &draft->scratch, size);
    return pf_ok();
}

// The table keeps the key's address.
static int32_t first_with_key(const table *t, const void *key, int32_t item) {
    uint64_t hash = UINT64_C(14695981039346656037); // FNV-1a
    for (size_t i = 0; i < t->key_size; i++)
        hash = (hash ^ ((const uint8_t *)key)[i]) * UINT64_C(1099511628211);
    for (size_t slot = (size_t)(hash >> 32);; slot++) {
        struct entry *entry = &t->entries[slot & t->mask];
        if (entry->key == NULL)
            *entry = (struct entry){key, item};
        if (memcmp(entry->key, key, t->key_size) == 0)
            return entry->item;
    }
}

static bool has_weights(const pf_draft_node *own) {
    return own->is_live && own->node.weights != NULL;
}

padfuse_status pf_find_shared_weights(pf_draft *draft) {
    const int32_t count = draft->network->node_count;
    table firsts;
    PF_TRY(make_table(draft, count, sizeof(const void *), &firsts));
    // The first of those that share learns of the others, and then tells them.
    for (int turn = 0; turn < 2; turn++)
        for (int32_t n = 0; n < count; n++) {
            pf_draft_node *own = &draft->nodes[n];
            if (!has_weights(own))
                continue;
            pf_draft_node *first =
                &draft->nodes[first_with_key(&firsts, &own->node.weights->data, n)];
            first->shares_weights |= first != own;
            first->drops_bias |= first->node.weights->bias != own->node.weights->bias;
            own->shares_weights = first->shares_weights;
            own->drops_bias = first->drops_bias;
        }
    return pf_ok();
}

// All that goes into an operator. Its plans bring their own pads, and in float32 their activation.
typedef struct {
    padfuse_desc desc;
    pf_weights weights; // with the addresses of their scales and zero points
    bool takes_zero_point;
} operator_key;

static void make_key(const pf_layer_parameters *layer, operator_key *key) {
    memcpy(&key->desc, &layer->desc, sizeof key->desc);
    pf_weights_read(&layer->desc, layer->weights, &key->weights);
    memset(key->desc.pad_rule, 0, sizeof key->desc.pad_rule);
    memset(key->desc.pad_before, 0, sizeof key->desc.pad_before);
    memset(key->desc.pad_after, 0, sizeof key->desc.pad_after);
    key->takes_zero_point = layer->takes_zero_point;
    if (layer->drops_bias)
        key->weights.bias = NULL;
    if (!pf_is_quantised(&layer->desc)) {
        key->desc.activation = PADFUSE_ACT_NONE;
        key->desc.clamp_min = key->desc.clamp_max = key->desc.leaky_slope = 0;
    }
}

padfuse_status pf_find_shared_operators(pf_draft *draft, int32_t *owners) {
    const padfuse_network *network = draft->network;
    table firsts;
    PF_TRY(make_table(draft, network->op_count, sizeof(operator_key), &firsts));
    for (int32_t i = 0; i < network->op_count; i++) {
        const pf_op *op = &network->ops[i];
        owners[i] = op->kind == &pf_layer_kind ? i : PF_NONE;
        if (owners[i] == PF_NONE || !op->layer->shares_weights)
            continue;
        operator_key *key = NULL;
        PF_TRY_TAKE(key, &draft->scratch, 1);
        make_key(op->layer, key);
        owners[i] = first_with_key(&firsts, key, i);
    }
    return pf_ok();
}
