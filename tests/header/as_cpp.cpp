#include "add_two_rows.h"
#include "pool_a_row.h"

int main() {
    return pools_a_row() && adds_two_rows() ? 0 : 1;
}
