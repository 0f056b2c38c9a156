#include "slice.h"

#include <string.h>

slice slice_next_word(const char **cursor) {
    static const char spaces[] = " \t\n\v\f\r";
    const char *start = *cursor + strspn(*cursor, spaces);
    slice word = {start, strcspn(start, spaces)};
    *cursor = start + word.length;
    return word;
}

size_t slice_split(slice whole, char separator, slice *parts, size_t capacity) {
    size_t count = 0, start = 0;
    for (size_t i = 0; i <= whole.length; i++) {
        if (i < whole.length && whole.text[i] != separator)
            continue;
        if (count < capacity)
            parts[count] = (slice){whole.text + start, i - start};
        count++;
        start = i + 1;
    }
    return count;
}

static int lowered(char c) {
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

bool slice_spells(slice word, const char *lower_case) {
    size_t i = 0;
    while (i < word.length && lowered(word.text[i]) == lower_case[i])
        i++;
    return i == word.length && !lower_case[i];
}

quotation slice_quote(slice source) {
    quotation result = {{0}};
    for (size_t i = 0; i < source.length && i < LONGEST_QUOTE; i++) {
        result.text[i] = source.text[i];
        if (result.text[i] < ' ' || result.text[i] > '~')
            result.text[i] = '?';
    }
    if (source.length > LONGEST_QUOTE)
        memcpy(result.text + LONGEST_QUOTE, "...", sizeof "...");
    return result;
}
