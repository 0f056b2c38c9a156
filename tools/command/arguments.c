#include "arguments.h"

#include <stdlib.h>

#include "isa_option.h"

enum { MAX_THREADS = 1024 };

static const char *const option_names[OPTION_COUNT] = {
    "--input",  "--weights", "--bias",    "--scales", "--zero-points", "--residual",
    "--output", "--indices", "--threads", "--chunk",  "--isa",         "--direct"};

const char *option_name(option which) {
    return option_names[which];
}

static bool is(const char *word, const char *other) {
    return strcmp(word, other) == 0;
}

static bool is_option(const char *word) {
    return strncmp(word, "--", 2) == 0;
}

static bool asks_for_help(int argc, char **argv) {
    for (int i = 1; i < argc; i++)
        if (is(argv[i], "--help") || is(argv[i], "-h"))
            return true;
    return argc > 1 && is(argv[1], "help");
}

static outcome read_action(const char *word, action *requested) {
    if (is(word, "run"))
        *requested = ACTION_RUN;
    else if (is(word, "explain"))
        *requested = ACTION_EXPLAIN;
    else if (is(word, "info"))
        *requested = ACTION_INFO;
    else if (is(word, "--version"))
        *requested = ACTION_VERSION;
    else
        return REFUSE("%s: unknown command; expected run, explain or info", word);
    return SUCCEEDED;
}

static option find_option(const char *name, size_t length) {
    option which = OPTION_INPUT;
    while (which < OPTION_COUNT && (strlen(option_names[which]) != length ||
                                    strncmp(option_names[which], name, length) != 0))
        which++;
    return which;
}

// Reads the option at argv[*position], and steps onto its value if that is the next word.
static outcome read_option(char **argv, int *position, arguments *parsed) {
    const char *word = argv[*position];
    size_t length = strcspn(word, "=");
    option which = find_option(word, length);
    if (which == OPTION_COUNT)
        return REFUSE("%.*s: unknown option; see padfuse --help", (int)length, word);
    const char *name = option_names[which];
    if (parsed->requested != ACTION_RUN && which != OPTION_ISA && which != OPTION_DIRECT)
        return REFUSE("%s: applies only to run", name);
    if (parsed->values[which])
        return REFUSE("%s: given twice", name);
    const char *value = word[length] ? word + length + 1 : NULL;
    if (which == OPTION_DIRECT) {
        parsed->values[which] = word;
        return value ? REFUSE("%s: takes no value", name) : SUCCEEDED;
    }
    if (!value && argv[*position + 1] && !is_option(argv[*position + 1]))
        value = argv[++*position];
    if (!value || !*value)
        return REFUSE("%s: expected a value", name);
    parsed->values[which] = value;
    return SUCCEEDED;
}

// Leaves the count alone if the option was not given.
static outcome read_count(const arguments *parsed, option which, long long most, int64_t *count) {
    const char *text = parsed->values[which];
    if (!text)
        return SUCCEEDED;
    char *end = NULL;
    *count = strtoll(text, &end, 10);
    if (*end || *count < 1 || *count > most)
        return REFUSE("%s: expected an integer from 1 to %lld, not '%s'", option_names[which], most,
                      text);
    return SUCCEEDED;
}

static outcome read_chunk(arguments *parsed) {
    static const option without_streams[] = {OPTION_RESIDUAL, OPTION_INDICES, OPTION_THREADS};
    for (size_t i = 0; i < sizeof without_streams / sizeof *without_streams; i++)
        if (parsed->values[OPTION_CHUNK] && parsed->values[without_streams[i]])
            return REFUSE("%s: cannot be used with --chunk", option_names[without_streams[i]]);
    return read_count(parsed, OPTION_CHUNK, PADFUSE_MAX_SIZE, &parsed->chunk);
}

static outcome read_layer(const char *text, arguments *parsed) {
    char error[MESSAGE_SIZE];
    const char *isa = parsed->values[OPTION_ISA];
    if (!notation_parse(text, &parsed->layer, error, sizeof error) ||
        (isa && !isa_option_parse(isa, &parsed->layer.desc.max_isa, error, sizeof error)))
        return REFUSE("%s", error);
    parsed->layer.desc.direct_only = parsed->values[OPTION_DIRECT] != NULL;
    parsed->layer.desc.hint_is_exact = 1;
    const outcome result = read_count(parsed, OPTION_THREADS, MAX_THREADS, &parsed->threads);
    return result == SUCCEEDED ? read_chunk(parsed) : result;
}

outcome arguments_parse(int argc, char **argv, arguments *parsed) {
    *parsed = (arguments){.requested = ACTION_HELP, .threads = 1};
    if (asks_for_help(argc, argv))
        return SUCCEEDED;
    if (argc < 2)
        return REFUSE("expected a command: run, explain or info; see padfuse --help");
    outcome result = read_action(argv[1], &parsed->requested);
    if (result != SUCCEEDED)
        return result;
    if (parsed->requested != ACTION_RUN && parsed->requested != ACTION_EXPLAIN)
        return argc > 2 ? REFUSE("%s: expected nothing after %s", argv[2], argv[1]) : SUCCEEDED;

    const char *layer = NULL;
    for (int i = 2; i < argc && result == SUCCEEDED; i++) {
        if (argv[i][0] == '-')
            result = read_option(argv, &i, parsed);
        else if (layer)
            result = REFUSE("%s: unexpected argument; put the whole layer in quotes", argv[i]);
        else
            layer = argv[i];
    }
    if (result != SUCCEEDED)
        return result;
    if (!layer)
        return REFUSE("%s: expected a layer, such as 'conv in=1,8,8,3 out=4 kernel=3'", argv[1]);
    return read_layer(layer, parsed);
}
