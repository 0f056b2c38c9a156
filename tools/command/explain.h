// padfuse explain: what a layer resolves to, without weights or an input.
#ifndef PADFUSE_COMMAND_EXPLAIN_H
#define PADFUSE_COMMAND_EXPLAIN_H

#include "notation.h"
#include "outcome.h"

outcome explain_layer(const notation_layer *layer);

#endif
