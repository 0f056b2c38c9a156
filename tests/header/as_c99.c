#include "add_two_rows.h"
#include "pool_a_row.h"

#if __STDC_VERSION__ != 199901L
#error "this file is to be compiled as C99"
#endif

int main(void) {
    return pools_a_row() && adds_two_rows() ? 0 : 1;
}
