#include "table/storage.h"

#include "common/memory.h"
#include "common/sizes.h"
#include "rows/row_access.h"
#include "runtime/parallel.h"
#include "runtime/region.h"

#include <stdio.h>
#include <stdlib.h>

gk_table_storage *gk_storage_new(const gk_read_options *options, const gk_plan *plan,
                                 gk_value_type type, bool whole) {
    gk_table_storage *storage = gk_alloc(1, sizeof *storage);
    *storage = (gk_table_storage){
        .options = options,
        .plan = plan,
        .whole = whole,
        .type = type,
        .width = plan->feature_count,
        .slots = gk_alloc_zeroed(plan->slot_count, sizeof(gk_texts)),
    };
    return storage;
}

void gk_storage_free(gk_table_storage *storage) {
    gk_region_release(&storage->values);
    gk_unmap_files(&storage->files);
    gk_row_parts_release(&storage->parts);
    gk_sparse_release(&storage->sparse);
    gk_region_release(&storage->imputed);
    gk_region_release(&storage->weights);
    gk_region_release(&storage->surplus);
    gk_region_release(&storage->kept_text);
    for (size_t slot = 0; slot < storage->plan->slot_count; slot++) {
        gk_texts_release(&storage->slots[slot]);
    }
    free(storage->slots);
    gk_spread_free(storage->spread);
    gk_line_marks_release(&storage->lines);
    free(storage->kept);
    free(storage->totals);
    gk_free_big(storage->input_rows);
    free(storage->requested_texts);
    free(storage);
}

void gk_storage_reserve(gk_table_storage *storage, size_t more_rows) {
    size_t rows = gk_size_sum(storage->count, more_rows);
    size_t bytes = gk_size_product(rows, gk_storage_row_bytes(storage));
    if (!storage->mapped) {
        gk_region_reserve(&storage->values, bytes > 0 ? bytes : 1);
    }
    if (storage->plan->weight_column != GK_NONE) {
        gk_region_reserve(&storage->weights, gk_size_product(rows, sizeof(double)));
    }
}

gk_rows gk_storage_rows(const gk_table_storage *storage) {
    const gk_read_observer *observer = &storage->options->observer;
    return (gk_rows){storage->values.start,
                     storage->type,
                     storage->count,
                     storage->width,
                     .parts = storage->mapped ? &storage->parts : NULL,
                     .spread = storage->spread,
                     .mirror = observer->mirror ? observer->mirror(observer->context) : NULL};
}

void gk_storage_index_mapped(gk_table_storage *storage) {
    if (storage->parts.count > 0) {
        gk_row_parts_index(&storage->parts);
    }
}

typedef struct {
    gk_rows from;
    char *into;
} copying;

static void copy_range(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const copying *job = context;
    gk_rows_copy_bytes(&job->from, begin, end - begin, job->into + begin);
}

void gk_storage_stop_mapping(gk_table_storage *storage) {
    enum { COPY_GRAIN = 2 << 20 }; // a huge page
    if (!storage->mapped) {
        return;
    }
    gk_storage_index_mapped(storage);
    gk_rows from = gk_storage_rows(storage);
    storage->mapped = false;
    if (storage->count > 0) {
        gk_storage_reserve(storage, 0);
        gk_parallel_ranges(gk_rows_bytes(&from), COPY_GRAIN, copy_range,
                           &(copying){from, storage->values.start});
        gk_check_mapped_files(storage->files);
    }
    gk_unmap_files(&storage->files);
    gk_row_parts_release(&storage->parts);
}

void gk_storage_convert(gk_table_storage *storage, gk_value_type type) {
    enum { RUN = 1024 };
    if (type == storage->type) {
        return;
    }
    gk_storage_stop_mapping(storage);
    gk_value_type old_type = storage->type;
    storage->type = type;
    gk_storage_reserve(storage, 0);
    char *bytes = storage->values.start;
    size_t count = storage->count * storage->width;
    size_t runs = gk_ceil_div(count, RUN);
    // It goes in the direction in which it overwrites only what it has read.
    bool grows = gk_value_size(type) > gk_value_size(old_type);
    for (size_t done = 0; done < runs; done++) {
        size_t first = (grows ? runs - 1 - done : done) * RUN;
        size_t length = gk_least(RUN, count - first);
        double values[RUN];
        gk_widen_values(old_type, bytes + first * gk_value_size(old_type), length, values);
        gk_store_values(type, values, length, bytes + first * gk_value_size(type));
    }
}

void gk_storage_expect(gk_table_storage *storage, size_t more_rows) {
    const gk_read_observer *observer = &storage->options->observer;
    size_t rows = storage->count + more_rows;
    if (storage->whole && observer->size_estimated && storage->width > 0 &&
        rows > storage->estimated_rows) {
        storage->estimated_rows = rows;
        observer->size_estimated(observer->context, rows, storage->width);
    }
}

void gk_storage_announce(gk_table_storage *storage, size_t ready_rows, size_t total_rows) {
    const gk_read_observer *observer = &storage->options->observer;
    size_t row_bytes = gk_storage_row_bytes(storage);
    if (observer->rows_ready && !storage->mapped && !storage->values.paged &&
        ready_rows > storage->announced_rows && row_bytes > 0) {
        storage->announced_rows = ready_rows;
        observer->rows_ready(observer->context, storage->values.start, total_rows * row_bytes,
                             ready_rows * row_bytes);
    }
}

void gk_line_marks_add(gk_line_marks *lines, gk_line_mark mark) {
    if (lines->count > 0) {
        const gk_line_mark *last = &lines->marks[lines->count - 1];
        if (last->input == mark.input && mark.line - last->line == mark.row - last->row) {
            return;
        }
    }
    lines->marks = gk_region_grow(&lines->large, lines->marks, &lines->capacity, lines->count + 1,
                                  sizeof mark);
    lines->marks[lines->count++] = mark;
}

void gk_line_marks_release(gk_line_marks *lines) {
    gk_region_free(&lines->large, lines->marks);
}

gk_place gk_input_place(const gk_input *input, size_t line) {
    gk_place place;
    size_t longest = sizeof place.text - 40;
    size_t length = strlen(input->name);
    snprintf(place.text, sizeof place.text, "%s%s%s%zu", length > longest ? "..." : "",
             input->name + (length > longest ? length - longest : 0),
             input->has_lines ? ":" : ": row ", line);
    return place;
}

gk_place gk_storage_place(const gk_table_storage *storage, size_t row) {
    const gk_line_mark *mark = &storage->lines.marks[storage->lines.count - 1];
    while (mark->row > row) {
        mark--;
    }
    return gk_input_place(mark->input, mark->line + (row - mark->row));
}

void gk_table_check_files(const gk_table *table) {
    gk_check_mapped_files(table->storage->files);
}

gk_place gk_table_place(const gk_table *table, size_t input_row) {
    return gk_storage_place(table->storage, input_row);
}
