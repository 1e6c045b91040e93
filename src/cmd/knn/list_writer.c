// Neighbour lists as CSV, formatted on all cores.
#include "cmd/knn/writer.h"

#include "common/memory.h"
#include "common/number.h"
#include "runtime/parallel.h"
#include "table/write/cell_writer.h"

#include <stdlib.h>

enum { LINES_PER_PIECE = 4096, PIECES_PER_THREAD = 4 };

typedef struct {
    size_t begin; // among the answers
    size_t end;
    gk_buffer text;
} piece;

typedef struct {
    gk_answer_writer base;
    gk_writer_setting setting;
    gk_style style;
    piece *pieces;
    size_t piece_count;
    const gk_table *queries;
    const gk_answers *answers;
} list_writer;

static void add_unsigned(gk_buffer *text, uint64_t value) {
    char *into = gk_buffer_room(text, GK_NUMBER_SIZE);
    text->length += gk_format_unsigned(into, value);
}

static void add_id(const list_writer *writer, gk_buffer *text, const gk_table *table,
                   size_t input_row) {
    if (table->ids) {
        const char *id = gk_texts_look_up(table->ids, input_row);
        gk_add_text_cell(text, &writer->style, id, gk_texts_length(table->ids, input_row));
    } else {
        add_unsigned(text, table->first_input_row + input_row);
    }
}

static void add_skipped(const list_writer *writer, gk_buffer *text, const gk_table *queries,
                        size_t row, size_t input_end) {
    for (size_t at = gk_input_row_after_previous(queries, row); at < input_end; at++) {
        add_id(writer, text, queries, at);
        gk_buffer_add_text(text, ",,,\n");
    }
}

static void add_list(const list_writer *writer, gk_buffer *text, size_t row,
                     gk_neighbour_list list) {
    const gk_table *reference = writer->setting.reference;
    size_t input_row = gk_table_input_row(writer->queries, row);
    add_skipped(writer, text, writer->queries, row, input_row);
    for (size_t rank = 0; rank < list.count; rank++) {
        add_id(writer, text, writer->queries, input_row);
        gk_buffer_add_byte(text, ',');
        add_unsigned(text, rank + 1);
        gk_buffer_add_byte(text, ',');
        add_id(writer, text, reference, gk_table_look_up_row(reference, list.items[rank].row));
        gk_buffer_add_byte(text, ',');
        gk_add_number_cell(text, &writer->style, list.items[rank].distance);
        gk_buffer_add_byte(text, '\n');
    }
}

static void format_piece(void *context, size_t task, size_t worker) {
    (void)worker;
    const list_writer *writer = context;
    piece own = writer->pieces[task]; // on the stack, off other workers' cache lines
    for (size_t at = own.begin; at < own.end; at++) {
        add_list(writer, &own.text, writer->answers->first + at, writer->answers->lists[at]);
    }
    writer->pieces[task] = own;
}

static void add_header(list_writer *writer) {
    static const char *const results[] = {"rank", "neighbor", "distance"};
    const char *prefix = writer->setting.options->prefix;
    gk_buffer *text = &writer->pieces->text;
    gk_buffer_add_text(text, "query");
    for (size_t at = 0; at < sizeof results / sizeof *results; at++) {
        char *name = gk_format_text("%s%s", prefix ? prefix : "", results[at]);
        gk_buffer_add_byte(text, ',');
        gk_add_text_cell(text, &writer->style, name, strlen(name));
        free(name);
    }
    gk_buffer_add_byte(text, '\n');
}

static void write_piece(list_writer *writer, piece *written) {
    gk_output_write(writer->setting.output, written->text.bytes, written->text.length);
    written->text.length = 0;
}

static void take(gk_answer_writer *base, const gk_table *queries, const gk_answers *answers) {
    list_writer *writer = (list_writer *)base;
    writer->queries = queries;
    writer->answers = answers;
    for (size_t next = 0; next < answers->count;) {
        size_t count = 0;
        for (; count < writer->piece_count && next < answers->count; count++) {
            writer->pieces[count].begin = next;
            for (size_t lines = 0; lines < LINES_PER_PIECE && next < answers->count; next++) {
                lines += answers->lists[next].count;
            }
            writer->pieces[count].end = next;
        }
        gk_parallel_for(count, format_piece, writer);
        for (size_t at = 0; at < count; at++) {
            write_piece(writer, &writer->pieces[at]);
        }
    }
}

static void end_table(gk_answer_writer *base, const gk_table *queries) {
    list_writer *writer = (list_writer *)base;
    add_skipped(writer, &writer->pieces->text, queries, queries->rows.count, queries->input_count);
    write_piece(writer, writer->pieces);
}

static void close_writer(gk_answer_writer *base) {
    list_writer *writer = (list_writer *)base;
    for (size_t at = 0; at < writer->piece_count; at++) {
        gk_buffer_release(&writer->pieces[at].text);
    }
    free(writer->pieces);
    free(writer);
}

gk_answer_writer *gk_list_writer_open(const gk_writer_setting *setting) {
    list_writer *writer = gk_alloc(1, sizeof *writer);
    *writer = (list_writer){.base = {take, end_table, close_writer},
                            .setting = *setting,
                            .style = GK_PLAIN_STYLE,
                            .piece_count = gk_thread_count() * PIECES_PER_THREAD};
    writer->style.escape_formulas = setting->options->escape_formulas;
    writer->pieces = gk_alloc_zeroed(writer->piece_count, sizeof(piece));
    add_header(writer); // it goes out with the first answers
    return &writer->base;
}
