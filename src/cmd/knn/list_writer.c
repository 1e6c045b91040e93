// Neighbour lists as CSV, JSON Lines or Parquet, formatted on all cores.
#include "cmd/knn/writer.h"

#include "common/memory.h"
#include "common/number.h"
#include "runtime/parallel.h"
#include "table/arrow/parquet_writer.h"
#include "table/write/typed_rows.h"

#include <stdlib.h>

enum { LIST_COLUMNS = 4, LINES_PER_PIECE = 4096, PIECES_PER_THREAD = 4 };

typedef struct {
    size_t begin; // among the answers
    size_t end;
    gk_buffer text;
} piece;

typedef struct {
    gk_answer_writer base;
    gk_writer_setting setting;
    gk_style style;
    bool has_started;
    bool has_records; // and not CSV
    gk_record_layout layout;
    gk_parquet_writer *parquet;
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

// Adds a row's shown cells to the record, or else to the line.
static void add_shown(const list_writer *writer, gk_buffer *text, gk_record *record,
                      const gk_table *table, size_t input_row) {
    for (size_t at = 0; at < table->shown_count; at++) {
        const char *cell = gk_texts_look_up(table->shown[at].texts, input_row);
        size_t length = gk_texts_length(table->shown[at].texts, input_row);
        if (record) {
            gk_record_id(record, cell, length);
        } else {
            gk_buffer_add_byte(text, ',');
            gk_add_text_cell(text, &writer->style, cell, length);
        }
    }
}

// `neighbour` is NULL for a query that was skipped.
static void add_record(const list_writer *writer, gk_buffer *text, const gk_table *queries,
                       size_t input_row, size_t rank, const gk_neighbour *neighbour) {
    const gk_table *reference = writer->setting.reference;
    gk_record record = gk_record_begin(&writer->layout, text);
    gk_add_typed_id(&record, queries, input_row);
    if (neighbour) {
        gk_record_integer(&record, (int64_t)rank + 1);
        gk_add_typed_id(&record, reference, gk_table_look_up_row(reference, neighbour->row));
        gk_record_result(&record, neighbour->distance);
    }
    while (record.cells < LIST_COLUMNS) {
        gk_record_null(&record);
    }
    add_shown(writer, text, &record, queries, input_row);
    if (neighbour) {
        add_shown(writer, text, &record, reference,
                  gk_table_look_up_row(reference, neighbour->row));
    }
    while (record.cells < writer->layout.count) {
        gk_record_null(&record);
    }
    gk_record_finish(&record);
}

static void add_skipped(const list_writer *writer, gk_buffer *text, const gk_table *queries,
                        size_t row, size_t input_end) {
    for (size_t at = gk_input_row_after_previous(queries, row); at < input_end; at++) {
        if (writer->has_records) {
            add_record(writer, text, queries, at, 0, NULL);
        } else {
            add_id(writer, text, queries, at);
            gk_buffer_add_text(text, ",,,");
            add_shown(writer, text, NULL, queries, at);
            for (size_t cell = 0; cell < writer->setting.reference->shown_count; cell++) {
                gk_buffer_add_byte(text, ',');
            }
            gk_buffer_add_byte(text, '\n');
        }
    }
}

static void add_list(const list_writer *writer, gk_buffer *text, size_t row,
                     gk_neighbour_list list) {
    const gk_table *reference = writer->setting.reference;
    size_t input_row = gk_table_input_row(writer->queries, row);
    add_skipped(writer, text, writer->queries, row, input_row);
    for (size_t rank = 0; rank < list.count; rank++) {
        if (writer->has_records) {
            add_record(writer, text, writer->queries, input_row, rank, &list.items[rank]);
            continue;
        }
        add_id(writer, text, writer->queries, input_row);
        gk_buffer_add_byte(text, ',');
        add_unsigned(text, rank + 1);
        gk_buffer_add_byte(text, ',');
        size_t neighbour = gk_table_look_up_row(reference, list.items[rank].row);
        add_id(writer, text, reference, neighbour);
        gk_buffer_add_byte(text, ',');
        gk_add_number_cell(text, &writer->style, list.items[rank].distance);
        add_shown(writer, text, NULL, writer->queries, input_row);
        add_shown(writer, text, NULL, reference, neighbour);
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

static void add_column(list_writer *writer, const char *start, const char *end,
                       gk_arrow_element element) {
    char *name = gk_format_text("%s%s", start ? start : "", end);
    gk_buffer *text = &writer->pieces->text;
    if (writer->has_records) {
        gk_record_layout_add(&writer->layout, name, element, 0);
    } else {
        gk_buffer_add(text, ",", text->length > 0);
        gk_add_text_cell(text, &writer->style, name, strlen(name));
    }
    free(name);
}

// The header goes out with the first answers.
static void start(list_writer *writer, const gk_table *queries) {
    const gk_table *reference = writer->setting.reference;
    const char *prefix = writer->setting.options->prefix;
    add_column(writer, NULL, "query", gk_id_element(queries));
    add_column(writer, prefix, "rank", GK_INTEGER_CELLS);
    add_column(writer, prefix, "neighbor", gk_id_element(reference));
    add_column(writer, prefix, "distance", GK_NUMBER_CELLS);
    for (size_t at = 0; at < queries->shown_count; at++) {
        add_column(writer, "query_", queries->shown[at].name, GK_TEXT_CELLS);
    }
    for (size_t at = 0; at < reference->shown_count; at++) {
        add_column(writer, "neighbor_", reference->shown[at].name, GK_TEXT_CELLS);
    }
    gk_buffer_add(&writer->pieces->text, "\n", !writer->has_records);
    if (writer->parquet) {
        gk_parquet_writer_start(writer->parquet, writer->setting.output, &writer->layout, false);
    }
    writer->has_started = true;
}

static void write_piece(list_writer *writer, piece *written) {
    if (written->text.length > 0 && writer->parquet) {
        gk_parquet_writer_add(writer->parquet, written->text.bytes, written->text.length);
    } else if (written->text.length > 0) {
        gk_output_write(writer->setting.output, written->text.bytes, written->text.length);
    }
    written->text.length = 0;
}

static void take(gk_answer_writer *base, const gk_table *queries, const gk_answers *answers) {
    list_writer *writer = (list_writer *)base;
    if (!writer->has_started) {
        start(writer, queries);
    }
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
    if (!writer->has_started) {
        start(writer, queries);
    }
    add_skipped(writer, &writer->pieces->text, queries, queries->rows.count, queries->input_count);
    write_piece(writer, writer->pieces);
}

static void close_writer(gk_answer_writer *base) {
    list_writer *writer = (list_writer *)base;
    for (size_t at = 0; at < writer->piece_count; at++) {
        gk_buffer_release(&writer->pieces[at].text);
    }
    gk_parquet_writer_close(writer->parquet);
    gk_record_layout_release(&writer->layout);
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
    gk_format format = gk_row_output_format(setting->options->path);
    writer->layout.is_json = format == GK_FORMAT_JSONL;
    writer->has_records = format == GK_FORMAT_JSONL || format == GK_FORMAT_PARQUET;
    if (format == GK_FORMAT_PARQUET) {
        writer->parquet = gk_parquet_writer_open(setting->options->path, NULL);
    }
    return &writer->base;
}
