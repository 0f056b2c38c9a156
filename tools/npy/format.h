// What precedes the elements of a .npy file: a magic string, a version, a length and a dictionary.
#ifndef PADFUSE_TOOLS_NPY_FORMAT_H
#define PADFUSE_TOOLS_NPY_FORMAT_H

#include <stdbool.h>
#include <stdint.h>

#define MAGIC "\x93NUMPY"
enum { MAGIC_SIZE = 6, LENGTH_OFFSET = 8, VERSION_1_PREFIX = 10, DATA_ALIGNMENT = 64 };

static inline bool machine_is_big_endian(void) {
    const uint16_t one = 1;
    return *(const unsigned char *)&one == 0;
}

#endif
