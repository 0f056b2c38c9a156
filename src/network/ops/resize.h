// What a stream asks of a resize beyond its kind.
#ifndef PF_NETWORK_OPS_RESIZE_H
#define PF_NETWORK_OPS_RESIZE_H

#include "network/stage.h"

// Its scale along the rows is a whole number, so each input row has that many of its own. This is
// how many of those read the next input row.
int64_t pf_rows_that_read_ahead(const pf_stage *stage);

#endif
