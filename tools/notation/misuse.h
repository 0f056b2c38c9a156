// Keys that do not apply to their layer, where only the text can show it.
#ifndef PADFUSE_TOOLS_NOTATION_MISUSE_H
#define PADFUSE_TOOLS_NOTATION_MISUSE_H

#include "padfuse.h"
#include "words.h"

// The library cannot tell a key that repeats its default from one that was left out. Returns why
// such a key does not apply, or NULL if it applies or the library will see it.
const char *hidden_misuse(key given, const padfuse_desc *desc);

#endif
