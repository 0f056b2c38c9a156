#include "notation.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

typedef enum {
    KEY_IN, // first, because it gives the rank that the lists need
    KEY_OUT,
    KEY_GROUPS,
    KEY_KERNEL,
    KEY_STRIDE,
    KEY_DILATION,
    KEY_PAD,
    KEY_BORDER,
    KEY_VALUE,
    KEY_ROUND,
    KEY_DIVISOR,
    KEY_P,
    KEY_SIZE,
    KEY_EXTRA,
    KEY_ACT,
    KEY_TYPE,
    KEY_IN_QUANT,
    KEY_OUT_QUANT,
    KEY_REQUANT,
    KEY_COUNT
} key;

// Each list follows its enum and ends with NULL.
static const char *const key_words[] = {"in",       "out",      "groups",    "kernel",  "stride",
                                        "dilation", "pad",      "border",    "value",   "round",
                                        "divisor",  "p",        "size",      "extra",   "act",
                                        "type",     "in_quant", "out_quant", "requant", NULL};
static const char *const kind_words[] = {"conv", "deconv", "maxpool", "avgpool", "lppool", NULL};
static const char *const named_pad_words[] = {"valid", "same", "same_lower", "causal",
                                              "full",  "half", NULL};
static const char *const border_words[] = {"zero",      "constant",  "ignore",   "reflect",
                                           "symmetric", "replicate", "circular", NULL};
static const char *const round_words[] = {"floor", "ceil", "ceil_keep", NULL};
static const char *const act_words[] = {"none", "relu",    "relu6", "clamp", "leaky", "hardswish",
                                        "silu", "sigmoid", "tanh",  "gelu",  NULL};
static const char *const type_words[] = {"f32", "s8", "u8", NULL};
static const char *const requant_words[] = {"float", "double", NULL};

enum { LONGEST_NUMBER = 127, LONGEST_QUOTE = 40 };

typedef struct {
    const char *text; // not terminated; NULL for a key that is not given
    size_t length;
} slice;

typedef struct {
    slice values[KEY_COUNT];
    key current;
    char *error;
    size_t error_size;
} parser;

typedef struct {
    char text[LONGEST_QUOTE + sizeof "..."];
} quotation;

// The user's text, made short and printable for a one-line message.
static quotation quote(slice source) {
    quotation result = {{0}};
    for (size_t i = 0; i < source.length && i < LONGEST_QUOTE; i++)
        result.text[i] = isprint((unsigned char)source.text[i]) ? source.text[i] : '?';
    if (source.length > LONGEST_QUOTE)
        memcpy(result.text + LONGEST_QUOTE, "...", sizeof "...");
    return result;
}

__attribute__((format(printf, 2, 3))) static void report(parser *p, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(p->error, p->error_size, format, arguments);
    va_end(arguments);
}

static bool expected(parser *p, const char *what, slice found) {
    report(p, "%s: expected %s, not '%s'", key_words[p->current], what, quote(found).text);
    return false;
}

static slice next_word(const char **cursor) {
    while (isspace((unsigned char)**cursor))
        ++*cursor;
    slice word = {*cursor, 0};
    while (word.text[word.length] && !isspace((unsigned char)word.text[word.length]))
        word.length++;
    *cursor += word.length;
    return word;
}

// Stores up to `capacity` parts and returns how many there are.
static size_t split(slice whole, char separator, slice *parts, size_t capacity) {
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

static int find_word(const char *const *words, slice word) {
    for (int index = 0; words[index]; index++) {
        size_t i = 0;
        while (i < word.length && tolower((unsigned char)word.text[i]) == words[index][i])
            i++;
        if (i == word.length && !words[index][i])
            return index;
    }
    return -1;
}

typedef struct {
    char text[200];
} word_list;

static word_list list_words(const char *const *words) {
    word_list list = {{0}};
    for (size_t i = 0; words[i]; i++) {
        const char *separator = words[i + 1] ? ", " : " or ";
        size_t used = strlen(list.text);
        snprintf(list.text + used, sizeof list.text - used, "%s%s", i ? separator : "", words[i]);
    }
    return list;
}

static bool read_word(parser *p, slice word, const char *const *words, int *index) {
    *index = find_word(words, word);
    return *index >= 0 || expected(p, list_words(words).text, word);
}

static bool copy_number(slice number, char *digits) {
    if (number.length == 0 || number.length > LONGEST_NUMBER)
        return false;
    memcpy(digits, number.text, number.length);
    digits[number.length] = '\0';
    return true;
}

static bool read_integer(parser *p, slice number, int64_t *value) {
    char digits[LONGEST_NUMBER + 1], *end = NULL;
    if (!copy_number(number, digits))
        return expected(p, "an integer", number);
    errno = 0;
    *value = strtoll(digits, &end, 10);
    if (*end)
        return expected(p, "an integer", number);
    if (errno == ERANGE || *value == PADFUSE_UNSET)
        return expected(p, "an integer of magnitude below 2^63", number);
    return true;
}

static bool read_float(parser *p, slice number, float *value) {
    char digits[LONGEST_NUMBER + 1], *end = NULL;
    if (!copy_number(number, digits))
        return expected(p, "a number", number);
    errno = 0;
    *value = strtof(digits, &end);
    if (*end)
        return expected(p, "a number", number);
    if (errno == ERANGE && isinf(*value))
        return expected(p, "a number that float32 can hold", number);
    return true;
}

static bool split_axes(parser *p, slice list, int rank, slice *axes) {
    size_t count = split(list, ',', axes, PADFUSE_MAX_RANK);
    if (count != 1 && count != (size_t)rank) {
        report(p, "%s: expected one value, or one for each spatial axis (%d), not %zu%s",
               key_words[p->current], rank, count,
               p->current == KEY_PAD ? "; an axis's two sides are written BEFORE:AFTER" : "");
        return false;
    }
    for (size_t axis = count; axis < PADFUSE_MAX_RANK; axis++)
        axes[axis] = axes[0];
    return true;
}

static bool read_axes(parser *p, slice list, int rank, int64_t *values) {
    slice axes[PADFUSE_MAX_RANK];
    bool ok = split_axes(p, list, rank, axes);
    for (int axis = 0; ok && axis < rank; axis++)
        ok = read_integer(p, axes[axis], &values[axis]);
    return ok;
}

static bool read_pad(parser *p, slice pad, padfuse_desc *desc, int axis) {
    int named = find_word(named_pad_words, pad);
    if (named >= 0) {
        desc->pad_rule[axis] = (padfuse_pad_rule)(PADFUSE_PAD_VALID + named);
        return true;
    }
    slice sides[2];
    size_t count = split(pad, ':', sides, 2);
    if (count > 2 || pad.length == 0 || isalpha((unsigned char)pad.text[0]))
        return expected(p, "P, BEFORE:AFTER, valid, same, same_lower, causal, full or half", pad);
    return read_integer(p, sides[0], &desc->pad_before[axis]) &&
           read_integer(p, sides[count - 1], &desc->pad_after[axis]);
}

static bool read_pads(parser *p, slice list, padfuse_desc *desc) {
    slice axes[PADFUSE_MAX_RANK];
    bool ok = split_axes(p, list, desc->rank, axes);
    for (int axis = 0; ok && axis < desc->rank; axis++)
        ok = read_pad(p, axes[axis], desc, axis);
    return ok;
}

static bool read_borders(parser *p, slice list, padfuse_desc *desc) {
    slice axes[PADFUSE_MAX_RANK];
    bool ok = split_axes(p, list, desc->rank, axes);
    for (int axis = 0, index = 0; ok && axis < desc->rank; axis++) {
        ok = read_word(p, axes[axis], border_words, &index);
        desc->border[axis] = (padfuse_border)index;
    }
    return ok;
}

static bool read_activation(parser *p, slice text, padfuse_desc *desc) {
    slice parts[3];
    size_t count = split(text, ':', parts, 3);
    int index = 0;
    if (!read_word(p, parts[0], act_words, &index))
        return false;
    desc->activation = (padfuse_activation)index;
    if (desc->activation == PADFUSE_ACT_CLAMP)
        return count == 3 ? read_float(p, parts[1], &desc->clamp_min) &&
                                read_float(p, parts[2], &desc->clamp_max)
                          : expected(p, "clamp:LO:HI", text);
    if (desc->activation == PADFUSE_ACT_LEAKY)
        return count == 2 ? read_float(p, parts[1], &desc->leaky_slope)
                          : expected(p, "leaky:SLOPE", text);
    return count == 1 || expected(p, act_words[index], text);
}

static bool read_quant(parser *p, slice text, padfuse_quant *quant) {
    slice parts[2];
    int64_t zero_point = 0;
    if (split(text, ':', parts, 2) != 2)
        return expected(p, "SCALE:ZERO_POINT", text);
    if (!read_float(p, parts[0], &quant->scale) || !read_integer(p, parts[1], &zero_point))
        return false;
    if (zero_point < INT32_MIN || zero_point > INT32_MAX)
        return expected(p, "a zero point that the type can hold", parts[1]);
    quant->zero_point = (int32_t)zero_point;
    return true;
}

static bool read_input(parser *p, slice list, notation_layer *layer) {
    slice parts[PADFUSE_MAX_RANK + 2];
    size_t count = split(list, ',', parts, PADFUSE_MAX_RANK + 2);
    if (count < 3 || count > PADFUSE_MAX_RANK + 2)
        return expected(p, "batch, one to three spatial sizes and channels", list);
    bool ok = read_integer(p, parts[0], &layer->input.batch) &&
              read_integer(p, parts[count - 1], &layer->input.channels);
    for (size_t axis = 0; ok && axis < count - 2; axis++)
        ok = read_integer(p, parts[axis + 1], &layer->input.size[axis]);
    layer->desc = padfuse_desc_init(layer->desc.kind, (int)count - 2);
    layer->desc.in_channels = layer->input.channels;
    layer->desc.input_hint = layer->input;
    return ok;
}

static bool read_value(parser *p, slice text, notation_layer *layer) {
    padfuse_desc *desc = &layer->desc;
    int index = 0;
    bool ok = false;
    switch (p->current) {
    case KEY_IN: return read_input(p, text, layer);
    case KEY_OUT: return read_integer(p, text, &desc->out_channels);
    case KEY_GROUPS: return read_integer(p, text, &desc->groups);
    case KEY_KERNEL: return read_axes(p, text, desc->rank, desc->kernel);
    case KEY_STRIDE: return read_axes(p, text, desc->rank, desc->stride);
    case KEY_DILATION: return read_axes(p, text, desc->rank, desc->dilation);
    case KEY_PAD: return read_pads(p, text, desc);
    case KEY_BORDER: return read_borders(p, text, desc);
    case KEY_VALUE: return read_float(p, text, &desc->border_value);
    case KEY_DIVISOR: return read_integer(p, text, &desc->divisor);
    case KEY_P: return read_integer(p, text, &desc->p);
    case KEY_SIZE: return read_axes(p, text, desc->rank, desc->adaptive_size);
    case KEY_EXTRA: return read_axes(p, text, desc->rank, desc->extra);
    case KEY_ACT: return read_activation(p, text, desc);
    case KEY_IN_QUANT: return read_quant(p, text, &desc->in_quant);
    case KEY_OUT_QUANT: return read_quant(p, text, &desc->out_quant);
    case KEY_ROUND:
        ok = read_word(p, text, round_words, &index);
        desc->round = (padfuse_round)index;
        break;
    case KEY_TYPE:
        ok = read_word(p, text, type_words, &index);
        desc->type = (padfuse_type)index;
        break;
    case KEY_REQUANT:
        ok = read_word(p, text, requant_words, &index);
        desc->requant = (padfuse_requant)index;
        break;
    case KEY_COUNT: break;
    }
    return ok;
}

static bool collect_values(parser *p, const char *cursor) {
    for (slice word = next_word(&cursor); word.length; word = next_word(&cursor)) {
        slice name;
        bool has_value = split(word, '=', &name, 1) > 1;
        if (!has_value || name.length == 0) {
            report(p, "%s: expected KEY=VALUE, with no spaces inside", quote(word).text);
            return false;
        }
        int index = find_word(key_words, name);
        if (index < 0) {
            report(p, "%s: unknown key; expected %s", quote(name).text, list_words(key_words).text);
            return false;
        }
        if (p->values[index].text) {
            report(p, "%s: given twice", key_words[index]);
            return false;
        }
        p->values[index] = (slice){word.text + name.length + 1, word.length - name.length - 1};
    }
    return true;
}

static bool is_pool(const padfuse_desc *desc) {
    return desc->kind != PADFUSE_CONV && desc->kind != PADFUSE_DECONV;
}

// The library cannot tell a key that repeats its default from one that was left out. Returns why
// such a key does not apply, or NULL if it applies or the library will see it.
static const char *hidden_misuse(key given, const padfuse_desc *desc) {
    bool undilated = true, unpadded = true, no_extra = true, all_zero = true, has_constant = false;
    for (int axis = 0; axis < desc->rank; axis++) {
        undilated &= desc->dilation[axis] == 1;
        unpadded &= desc->pad_rule[axis] == PADFUSE_PAD_EXPLICIT && desc->pad_before[axis] == 0 &&
                    desc->pad_after[axis] == 0;
        no_extra &= desc->extra[axis] == 0;
        all_zero &= desc->border[axis] == PADFUSE_BORDER_ZERO;
        has_constant |= desc->border[axis] == PADFUSE_BORDER_CONSTANT;
    }
    bool pool = is_pool(desc), adaptive = pool && desc->adaptive_size[0] != PADFUSE_UNSET;
    bool deconv = desc->kind == PADFUSE_DECONV, lp = desc->kind == PADFUSE_LPPOOL;
    bool f32 = desc->type == PADFUSE_F32, floors = desc->round == PADFUSE_ROUND_FLOOR;
    const struct {
        key misused;
        bool hidden;
        const char *reason;
    } rules[] = {
        {KEY_GROUPS, pool && desc->groups == 1, "applies only to conv and deconv"},
        {KEY_DILATION, adaptive && undilated, "does not apply when size is given"},
        {KEY_PAD, adaptive && unpadded, "does not apply when size is given"},
        {KEY_BORDER, deconv && all_zero, "does not apply to deconv"},
        {KEY_VALUE, !has_constant && desc->border_value == 0, "applies only to border=constant"},
        {KEY_ROUND, !pool && floors, "applies only to pools"},
        {KEY_ROUND, adaptive && floors, "does not apply when size is given"},
        {KEY_P, !lp && desc->p == 2, "applies only to lppool"},
        {KEY_EXTRA, !deconv && no_extra, "applies only to deconv"},
        {KEY_TYPE, lp && f32, "does not apply to lppool"},
        {KEY_IN_QUANT, f32 && desc->in_quant.scale == 0, "applies only to s8 and u8"},
        {KEY_OUT_QUANT, f32 && desc->out_quant.scale == 0, "applies only to s8 and u8"},
        {KEY_REQUANT, (f32 || pool) && desc->requant == PADFUSE_REQUANT_FLOAT,
         "applies only to 8-bit conv and deconv"},
    };
    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++)
        if (rules[i].misused == given && rules[i].hidden)
            return rules[i].reason;
    return NULL;
}

static bool read_layer(parser *p, const char *text, notation_layer *layer) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    if (strncmp(text, byte_order_mark, strlen(byte_order_mark)) == 0)
        text += strlen(byte_order_mark);
    slice first = next_word(&text);
    int kind = find_word(kind_words, first);
    if (kind < 0) {
        report(p, "layer: expected %s as the first word, not '%s'", list_words(kind_words).text,
               quote(first).text);
        return false;
    }
    layer->desc.kind = (padfuse_kind)kind;
    if (!collect_values(p, text))
        return false;
    if (!p->values[KEY_IN].text) {
        report(p, "in: is required, as in in=1,224,224,3");
        return false;
    }
    for (p->current = KEY_IN; p->current < KEY_COUNT; p->current++)
        if (p->values[p->current].text && !read_value(p, p->values[p->current], layer))
            return false;
    for (key given = KEY_IN; given < KEY_COUNT; given++) {
        const char *reason = p->values[given].text ? hidden_misuse(given, &layer->desc) : NULL;
        if (reason) {
            report(p, "%s: %s", key_words[given], reason);
            return false;
        }
    }
    if (is_pool(&layer->desc) && !p->values[KEY_OUT_QUANT].text)
        layer->desc.out_quant = layer->desc.in_quant;
    return true;
}

bool notation_parse(const char *text, notation_layer *layer, char *error, size_t error_size) {
    parser p = {.error_size = error_size};
    p.error = error;
    notation_layer parsed = {0};
    if (!read_layer(&p, text, &parsed))
        return false;
    *layer = parsed;
    return true;
}
