#include "case_file.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_FILES = 32, MAX_CASES = 4096 };

static char *read_case_file(const char *name) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", CASES_DIRECTORY, name);
    FILE *file = fopen(path, "rb");
    REQUIRE(file && fseek(file, 0, SEEK_END) == 0, "cannot open %s", path);
    const long size = ftell(file);
    REQUIRE(size > 0 && fseek(file, 0, SEEK_SET) == 0, "%s is empty", path);
    char *text = allocate((size_t)size + 1, 1);
    REQUIRE(fread(text, 1, (size_t)size, file) == (size_t)size, "cannot read %s", path);
    fclose(file);
    return text;
}

static const char **field_for(recorded_case *recorded, const char *key) {
    const struct {
        const char *key;
        const char **field;
    } fields[] = {
        {"case", &recorded->name},
        {"layer", &recorded->layer},
        {"from", &recorded->from},
        {"error", &recorded->error},
        {"shape", &recorded->shape},
        {"input", &recorded->input},
        {"weights", &recorded->weights},
        {"bias", &recorded->bias},
        {"residual", &recorded->residual},
        {"scales", &recorded->scales},
        {"output", &recorded->output},
        {"indices", &recorded->indices},
        {"zero_points", &recorded->zero_points},
    };
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (strcmp(fields[i].key, key) == 0)
            return fields[i].field;
    FAIL("unknown key \"%s\" in a case file", key);
}

// The cases point into `text`. Returns how many there were.
static size_t split_cases(char *text, recorded_case *cases, size_t capacity) {
    size_t count = 0;
    for (char *line = strtok(text, "\r\n"); line; line = strtok(NULL, "\r\n")) {
        if (line[0] == '#')
            continue;
        char *value = line + strcspn(line, " ");
        if (*value)
            *value++ = '\0';
        count += strcmp(line, "case") == 0;
        REQUIRE(count > 0 && count <= capacity, "\"%s\" is outside a case, or too many cases",
                line);
        const char **field = field_for(&cases[count - 1], line);
        REQUIRE(!*field, "%s has \"%s\" twice", cases[count - 1].name, line);
        *field = value;
    }
    return count;
}

static array parse_array(const char *text, bool as_float) {
    if (!text)
        return (array){0};
    array values = array_new(strlen(text) / 2 + 1);
    for (values.count = 0; *text; text += strspn(text, " ,")) {
        char *end;
        values.at[values.count++] = as_float ? strtof(text, &end) : strtod(text, &end);
        REQUIRE(end != text, "not a number: %.20s", text);
        text = end;
    }
    return values;
}

test_layer case_layer(const recorded_case *recorded) {
    test_layer layer = layer_parse(recorded->layer);
    const bool is_float = layer.desc.type == PADFUSE_F32;
    layer.input = parse_array(recorded->input, is_float);
    layer.weights = parse_array(recorded->weights, is_float);
    layer.bias = parse_array(recorded->bias, is_float);
    layer.residual = parse_array(recorded->residual, result_type(&layer.desc) == PADFUSE_F32);
    layer.scales = parse_array(recorded->scales, true);
    layer.zero_points = parse_array(recorded->zero_points, false);
    layer.wants_indices = recorded->indices != NULL;
    return layer;
}

layer_result case_answer(const recorded_case *recorded, const padfuse_desc *desc) {
    layer_result answer = {.values =
                               parse_array(recorded->output, result_type(desc) == PADFUSE_F32),
                           .indices = parse_array(recorded->indices, false)};
    array shape = parse_array(recorded->shape, false);
    REQUIRE(shape.at && shape.count == (size_t)desc->rank + 2, "the shape has the wrong rank");
    answer.shape.batch = (int64_t)shape.at[0];
    for (int axis = 0; axis < desc->rank; axis++)
        answer.shape.size[axis] = (int64_t)shape.at[axis + 1];
    answer.shape.channels = (int64_t)shape.at[desc->rank + 1];
    array_free(&shape);
    return answer;
}

int run_case_files(const char *const *files, size_t file_count, CMUnitTestFunction test,
                   const struct CMUnitTest *last) {
    static char *texts[MAX_FILES];
    static recorded_case cases[MAX_CASES];
    static struct CMUnitTest tests[MAX_CASES + 1];
    REQUIRE(file_count <= MAX_FILES, "too many case files");

    size_t count = 0;
    for (size_t i = 0; i < file_count; i++) {
        texts[i] = read_case_file(files[i]);
        const size_t found = split_cases(texts[i], cases + count, MAX_CASES - count);
        REQUIRE(found > 0, "%s has no case", files[i]);
        count += found;
    }
    for (size_t i = 0; i < count; i++)
        tests[i] = (struct CMUnitTest){cases[i].name, test, NULL, print_context, &cases[i]};
    if (last)
        tests[count++] = *last;

    // cmocka's macro takes only an array whose length is known when compiling.
    const int failures = _cmocka_run_group_tests("cases", tests, count, NULL, NULL);
    for (size_t i = 0; i < file_count; i++)
        free(texts[i]);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
