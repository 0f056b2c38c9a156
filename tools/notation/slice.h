// Pieces of the user's text. Letters and spaces are ASCII's, whatever the locale.
#ifndef PADFUSE_TOOLS_NOTATION_SLICE_H
#define PADFUSE_TOOLS_NOTATION_SLICE_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *text; // not terminated
    size_t length;
} slice;

enum { LONGEST_QUOTE = 40 };

typedef struct {
    char text[LONGEST_QUOTE + sizeof "..."];
} quotation;

// Steps the cursor past the word. At the end of the text, the word is empty.
slice slice_next_word(const char **cursor);
// Stores up to `capacity` parts and returns how many there are.
size_t slice_split(slice whole, char separator, slice *parts, size_t capacity);
// Whether it is this word, in any letter case.
bool slice_spells(slice word, const char *lower_case);
// Made short and printable, for a one-line message.
quotation slice_quote(slice source);

#endif
