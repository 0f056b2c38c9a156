#include "region_map.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>

enum { SHOWN_AT_EACH_END = 3, MAX_BANDS = 2 * SHOWN_AT_EACH_END + 3, LABEL_SIZE = 48 };
enum { BATCH = 65536 };

// One row or column of the drawing: a span, or a run of spans drawn as one.
typedef struct {
    char label[LABEL_SIZE];
    bool interior, merged;
} band;

typedef struct {
    size_t span_count, band_count;
    band bands[MAX_BANDS];
} axis_map;

// An axis may have too many spans to hold at once.
typedef struct {
    const padfuse_plan *plan;
    int axis;
} span_source;

static padfuse_span span_at(span_source from, size_t index) {
    padfuse_span span = {0};
    (void)padfuse_plan_get_spans(from.plan, from.axis, index, &span, 1);
    return span;
}

// The spans from `begin` up to `end`, if there are any.
static void add_band(axis_map *map, span_source from, size_t begin, size_t end) {
    if (begin >= end)
        return;
    const padfuse_span first = span_at(from, begin);
    const int64_t last = span_at(from, end - 1).end - 1;
    band *added = &map->bands[map->band_count++];
    if (last == first.begin)
        snprintf(added->label, LABEL_SIZE, "%" PRId64, first.begin);
    else
        snprintf(added->label, LABEL_SIZE, "%" PRId64 "-%" PRId64, first.begin, last);
    added->interior = first.interior;
    added->merged = end - begin > 1;
}

// Returns `count` if there is none.
static size_t find_interior(span_source from, size_t count) {
    static padfuse_span batch[BATCH];
    for (size_t first = 0; first < count; first += BATCH) {
        (void)padfuse_plan_get_spans(from.plan, from.axis, first, batch, BATCH);
        for (size_t i = 0; i < BATCH && first + i < count; i++)
            if (batch[i].interior)
                return first + i;
    }
    return count;
}

// Keeps the ends and the interior, and merges what lies between them.
static void map_axis(span_source from, axis_map *map) {
    const size_t count = padfuse_plan_get_spans(from.plan, from.axis, 0, NULL, 0);
    const size_t head = count > MAX_BANDS ? SHOWN_AT_EACH_END : count;
    const size_t tail = count > MAX_BANDS ? count - SHOWN_AT_EACH_END : count;
    const size_t interior = find_interior(from, count);
    map->span_count = count;
    for (size_t i = 0; i < head; i++)
        add_band(map, from, i, i + 1);
    if (interior >= head && interior < tail) {
        add_band(map, from, head, interior);
        add_band(map, from, interior, interior + 1);
        add_band(map, from, interior + 1, tail);
    } else {
        add_band(map, from, head, tail);
    }
    for (size_t i = tail; i < count; i++)
        add_band(map, from, i, i + 1);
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

void region_map_print(const padfuse_plan *plan, int rank) {
    static const axis_map one_row = {.band_count = 1, .bands = {{.interior = true}}};
    axis_map maps[PADFUSE_MAX_RANK] = {0};
    bool any_merged = false;
    for (int axis = 0; axis < rank; axis++) {
        map_axis((span_source){plan, axis}, &maps[axis]);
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
}
