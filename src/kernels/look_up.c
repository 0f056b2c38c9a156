// Looks bytes up in a table of 256.
#include "kernels/body.h"

#ifdef U8VEC_HAS_LOOK_UP

// Returns how many it has done. `size` is a constant.
PF_INLINE size_t look_up_vectors(const uint8_t *table, const uint8_t *from, uint8_t *to,
                                 size_t count, size_t size) {
    size_t i = 0;
    PF_ROLLED
    for (; i + size <= count; i += size)
        u8vec_store(to + i, u8vec_look_up(table, u8vec_load(from + i, size)), size);
    return i;
}

#endif

// No byte may be done twice, so the last vectors shrink instead of overlapping.
void PF_NAME(look_up)(const uint8_t *table, const uint8_t *from, uint8_t *to, size_t count) {
    size_t done = 0;
#ifdef U8VEC_HAS_LOOK_UP
    done = look_up_vectors(table, from, to, count, U8VEC_LANES);
    done += look_up_vectors(table, from + done, to + done, count - done, U8VEC_LANES / 2);
    if (U8VEC_LANES / 4 >= 16)
        done += look_up_vectors(table, from + done, to + done, count - done, U8VEC_LANES / 4);
#endif
    for (; done < count; done++)
        to[done] = table[from[done]];
}
