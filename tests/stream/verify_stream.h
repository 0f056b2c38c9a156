// All that is promised of a stream's results.
#ifndef PADFUSE_TESTS_VERIFY_STREAM_H
#define PADFUSE_TESTS_VERIFY_STREAM_H

#include "stream_rig.h"

// On each instruction set, in short chunks and in longer ones. They must match the reference, and
// with direct_only or in 8 bits have the bits of the whole signal.
void verify_stream(const graph *g, bool direct_only);

#endif
