// Takes a line apart into its kind and its keys, and builds the layer from them.
#include "layer_kind.h"
#include "misuse.h"
#include "notation.h"
#include "values.h"

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

// A no-break space or a typographic minus looks right on the screen, so the message says so.
static bool check_ascii(const char *cursor, error_line error) {
    if (starts_with(cursor, "\xFF\xFE") || starts_with(cursor, "\xFE\xFF"))
        return REJECT(error, "layer: is UTF-16; expected UTF-8 or ASCII");
    for (slice word = slice_next_word(&cursor); word.length; word = slice_next_word(&cursor))
        for (size_t i = 0; i < word.length; i++)
            if ((unsigned char)word.text[i] > 0x7F)
                return REJECT(error,
                              "layer: '%s' has a character that is not ASCII, such as a no-break "
                              "space or a dash; retype it",
                              slice_quote(word).text);
    return true;
}

static bool read_kind(slice word, padfuse_kind *kind, error_line error) {
    int index = find_word(kind_words, word);
    if (index < 0)
        return REJECT(error, "layer: expected %s as the first word, not '%s'",
                      list_words(kind_words).text, slice_quote(word).text);
    *kind = (padfuse_kind)index;
    return true;
}

// The text of a key that is not given stays NULL.
static bool collect_values(const char *cursor, slice values[KEY_COUNT], error_line error) {
    for (slice word = slice_next_word(&cursor); word.length; word = slice_next_word(&cursor)) {
        slice name;
        bool has_value = slice_split(word, '=', &name, 1) > 1;
        if (!has_value || name.length == 0)
            return REJECT(error, "%s: expected KEY=VALUE, with no spaces inside",
                          slice_quote(word).text);
        int index = find_word(key_words, name);
        if (index < 0)
            return REJECT(error, "%s: unknown key; expected %s", slice_quote(name).text,
                          list_words(key_words).text);
        if (values[index].text)
            return REJECT(error, "%s: given twice", key_words[index]);
        values[index] = (slice){word.text + name.length + 1, word.length - name.length - 1};
    }
    return values[KEY_IN].text || REJECT(error, "in: is required, as in in=1,224,224,3");
}

static bool read_values(const slice values[KEY_COUNT], notation_layer *layer, error_line error) {
    for (key given = KEY_IN; given < KEY_COUNT; given++)
        if (values[given].text && !read_key_value(given, values[given], layer, error))
            return false;
    for (key given = KEY_IN; given < KEY_COUNT; given++) {
        const char *reason = values[given].text ? hidden_misuse(given, &layer->desc) : NULL;
        if (reason)
            return REJECT(error, "%s: %s", key_words[given], reason);
    }
    if (is_pool(&layer->desc) && !values[KEY_OUT_QUANT].text)
        layer->desc.out_quant = layer->desc.in_quant;
    return true;
}

bool notation_parse(const char *text, notation_layer *layer, char *error, size_t error_size) {
    error_line line = {.size = error_size};
    line.text = error;
    if (starts_with(text, NOTATION_BYTE_ORDER_MARK))
        text += strlen(NOTATION_BYTE_ORDER_MARK);
    slice values[KEY_COUNT] = {{0}};
    notation_layer parsed = {0};
    if (!check_ascii(text, line) || !read_kind(slice_next_word(&text), &parsed.desc.kind, line) ||
        !collect_values(text, values, line) || !read_values(values, &parsed, line))
        return false;
    *layer = parsed;
    return true;
}
