#include "region_map.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { SHOWN_AT_EACH_END = 3, MAX_BANDS = 2 * SHOWN_AT_EACH_END + 3, LABEL_SIZE = 48 };

// One row or column of the drawing: a span, or a run of spans drawn as one.
typedef struct {
    char label[LABEL_SIZE];
    bool interior, merged;
} band;

typedef struct {
    size_t span_count, band_count;
    band bands[MAX_BANDS];
} axis_map;

static void add_band(axis_map *map, const padfuse_span *first, const padfuse_span *last) {
    band *added = &map->bands[map->band_count++];
    if (last->end - first->begin == 1)
        snprintf(added->label, LABEL_SIZE, "%" PRId64, first->begin);
    else
        snprintf(added->label, LABEL_SIZE, "%" PRId64 "-%" PRId64, first->begin, last->end - 1);
    added->interior = first->interior;
    added->merged = first != last;
}

static size_t first_interior(const padfuse_span *spans, size_t count) {
    size_t i = 0;
    while (i < count && !spans[i].interior)
        i++;
    return i;
}

// Keeps the ends and the interior, and merges what lies between them.
static void gather_bands(const padfuse_span *spans, size_t count, axis_map *map) {
    size_t interior = first_interior(spans, count), run_start = 0;
    for (size_t i = 0; i < count; i++) {
        if (count > MAX_BANDS && i != interior && i >= SHOWN_AT_EACH_END &&
            i < count - SHOWN_AT_EACH_END)
            continue;
        if (run_start < i)
            add_band(map, &spans[run_start], &spans[i - 1]);
        add_band(map, &spans[i], &spans[i]);
        run_start = i + 1;
    }
}

static bool map_axis(const padfuse_plan *plan, int axis, axis_map *map) {
    map->span_count = padfuse_plan_get_spans(plan, axis, NULL, 0);
    padfuse_span *spans = calloc(map->span_count + 1, sizeof *spans);
    if (!spans)
        return false;
    (void)padfuse_plan_get_spans(plan, axis, spans, map->span_count);
    gather_bands(spans, map->span_count, map);
    free(spans);
    return true;
}

static int widest_label(const axis_map *map) {
    size_t width = 0;
    for (size_t i = 0; i < map->band_count; i++)
        if (strlen(map->bands[i].label) > width)
            width = strlen(map->bands[i].label);
    return (int)width;
}

static char symbol(const band *row, const band *column) {
    if (row->merged || column->merged)
        return '~';
    return row->interior && column->interior ? '.' : '#';
}

static void draw(const axis_map *rows, const axis_map *columns) {
    int margin = 4 + widest_label(rows);
    printf("%*s", margin, "");
    for (size_t column = 0; column < columns->band_count; column++)
        printf(" %s", columns->bands[column].label);
    for (size_t row = 0; row < rows->band_count; row++) {
        printf("\n%*s", margin, rows->bands[row].label);
        for (size_t column = 0; column < columns->band_count; column++) {
            putchar(' ');
            for (const char *c = columns->bands[column].label; *c; c++)
                putchar(symbol(&rows->bands[row], &columns->bands[column]));
        }
    }
    printf("\n");
}

outcome region_map_print(const padfuse_plan *plan, int rank) {
    static const axis_map one_row = {.band_count = 1, .bands = {{.interior = true}}};
    axis_map maps[PADFUSE_MAX_RANK] = {0};
    bool any_merged = false;
    for (int axis = 0; axis < rank; axis++) {
        if (!map_axis(plan, axis, &maps[axis]))
            return out_of_memory("the map of regions");
        any_merged |= maps[axis].band_count < maps[axis].span_count;
    }
    printf("\nRegions of the output:");
    for (int axis = 0; axis < rank; axis++)
        printf("%s %zu", axis ? " x" : "", maps[axis].span_count);
    printf(" (. interior, # border%s)\n", any_merged ? ", ~ several regions" : "");
    if (rank == 3) {
        printf("  along the outermost axis\n");
        draw(&one_row, &maps[0]);
        printf("  across the other two\n");
    }
    draw(rank > 1 ? &maps[rank - 2] : &one_row, &maps[rank - 1]);
    return SUCCEEDED;
}
