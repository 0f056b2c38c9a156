#include "pool_a_row.h"

int main() {
    return pools_a_row() ? 0 : 1;
}
