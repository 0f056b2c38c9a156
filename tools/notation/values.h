// Reads the text after a key's equals sign.
#ifndef PADFUSE_TOOLS_NOTATION_VALUES_H
#define PADFUSE_TOOLS_NOTATION_VALUES_H

#include "error_line.h"
#include "notation.h"
#include "words.h"

// KEY_IN comes first: it needs the layer's kind, and gives every other field its default.
bool read_key_value(key given, slice text, notation_layer *layer, error_line error);

#endif
