// Rows with their groups appended, once every link is known.
#include "cmd/knn/writer.h"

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

static void end_table(gk_answer_writer *base, const gk_table *table) {
    group_writer *writer = (group_writer *)base;
    size_t count = table->rows.count;
    uint32_t *numbers = gk_alloc_big(count, sizeof *numbers);
    const char **ids = gk_alloc_big(table->ids ? count : 0, sizeof *ids);
    for (uint32_t row = 0; row < count; row++) {
        numbers[row] = (uint32_t)gk_table_look_up_row(table, gk_group_of(writer->groups, row));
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
