#include "algo/metrics/contingency.h"

#include "common/memory.h"

#include <stdlib.h>

gk_contingency gk_contingency_of(const gk_pair_counts *counts, size_t class_count,
                                 size_t answer_count) {
    gk_contingency table = {
        .class_count = class_count,
        .answer_count = answer_count,
        .class_rows = gk_alloc_zeroed(class_count, sizeof *table.class_rows),
        .answer_rows = gk_alloc_zeroed(answer_count, sizeof *table.answer_rows),
        .cells = gk_pair_counts_sorted(counts),
        .cell_count = counts->pairs,
    };
    for (size_t i = 0; i < table.cell_count; i++) {
        gk_pair_count cell = table.cells[i];
        table.rows += cell.count;
        table.class_rows[cell.first] += cell.count;
        table.answer_rows[cell.second] += cell.count;
    }
    return table;
}

void gk_contingency_release(gk_contingency *table) {
    free(table->class_rows);
    free(table->answer_rows);
    free(table->cells);
    *table = (gk_contingency){0};
}

size_t gk_margin_used(const uint64_t *margin, size_t count) {
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        used += margin[i] > 0;
    }
    return used;
}

gk_wide_count gk_margin_squares(const uint64_t *margin, size_t count) {
    gk_wide_count sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += (gk_wide_count)margin[i] * margin[i];
    }
    return sum;
}
