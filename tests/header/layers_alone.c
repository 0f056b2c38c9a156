// A program that uses only padfuse.h. tests/test_layering.py looks at what it links.
#include "pool_a_row.h"

int main(void) {
    return pools_a_row() ? 0 : 1;
}
