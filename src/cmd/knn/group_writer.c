// Rows with their groups appended, once every link is known.
#include "cmd/knn/writer.h"

#include "common/error.h"
#include "common/memory.h"
#include "runtime/region.h"

#include <stdlib.h>

typedef struct {
    gk_answer_writer base;
    gk_output *output;
    gk_row_writer *rows;
    gk_groups *groups;
} group_writer;

static void take(gk_answer_writer *base, const gk_table *queries, const gk_answers *answers) {
    (void)queries;
    gk_groups_link(((group_writer *)base)->groups, answers);
}

// Whoever reads the output would take two groups with one name for one group.
static void check_names(gk_groups *groups, const gk_table *table) {
    gk_symbols names = {0};
    for (uint32_t row = 0; row < table->rows.count; row++) {
        if (gk_forest_root(&groups->forest, row) != row) {
            continue;
        }
        size_t input_row = gk_table_input_row(table, row);
        const char *id = gk_texts_at(table->ids, input_row);
        size_t named = names.texts.count;
        if (gk_symbols_add(&names, id, gk_texts_length(table->ids, input_row)) < named) {
            char *place = table->own_share ? gk_format_text("row %zu", input_row)
                                           : gk_copy_text(gk_table_place(table, input_row).text);
            gk_fail(GK_EXIT_DATA,
                    "%s: this row begins a new group, but its id %s already names another; give "
                    "--id a column whose values do not repeat",
                    place, gk_quote(id).text);
        }
    }
    gk_symbols_release(&names);
}

static void end_table(gk_answer_writer *base, const gk_table *table) {
    group_writer *writer = (group_writer *)base;
    if (table->ids) {
        check_names(writer->groups, table);
    }
    size_t count = table->rows.count;
    uint32_t *numbers = gk_alloc_big(count, sizeof *numbers);
    const char **ids = gk_alloc_big(table->ids ? count : 0, sizeof *ids);
    for (uint32_t row = 0; row < count; row++) {
        numbers[row] =
            (uint32_t)gk_table_look_up_row(table, gk_forest_root(&writer->groups->forest, row));
        if (table->ids) {
            ids[row] = gk_texts_look_up(table->ids, numbers[row]);
        }
    }
    gk_result column = table->ids ? (gk_result){GK_RESULT_TEXT, ids, 1}
                                  : (gk_result){GK_RESULT_UINT32, numbers, 1};
    gk_row_writer_write(writer->rows, writer->output, table, &column);
    gk_free_big(ids);
    gk_free_big(numbers);
}

static void close_writer(gk_answer_writer *base) {
    gk_row_writer_close(((group_writer *)base)->rows);
    free(base);
}

gk_answer_writer *gk_group_writer_open(const gk_writer_setting *setting, gk_row_writer *rows,
                                       gk_groups *groups) {
    group_writer *writer = gk_alloc(1, sizeof *writer);
    *writer = (group_writer){{take, end_table, close_writer}, setting->output, rows, groups};
    return &writer->base;
}
