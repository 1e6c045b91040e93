#include "table/write/row_writer.h"

#include "common/memory.h"
#include "common/number.h"
#include "common/sizes.h"
#include "runtime/parallel.h"
#include "table/reader.h"
#include "table/write/cell_writer.h"
#include "table/write/rank_results.h"

#include <pthread.h>
#include <stdlib.h>

enum { BRIEF_CELLS_PER_TASK = 1 << 14 };

struct gk_row_writer {
    const gk_reader *reader;
    bool brief;
    bool escape_formulas;
    bool adds_label; // as a cell of its own, before the results
    bool wrote_header;
    gk_texts names; // of the label, if it is added, and the results
    size_t result_count;
};

typedef struct {
    gk_buffer lines;
    gk_buffer scratch;
} worker_buffers;

// Tasks format at once and take turns to write.
typedef struct {
    const gk_row_writer *writer;
    gk_style style;
    gk_output *output;
    gk_buffer for_first_rank; // what any other rank has formatted
    const gk_table *table;
    const gk_result *results;
    worker_buffers *buffers;
    pthread_mutex_t lock;
    pthread_cond_t turn_passed;
    size_t turn;
} write_job;

static const char *id_name(const gk_reader *reader) {
    return gk_reader_id_name(reader) ? gk_reader_id_name(reader) : "row";
}

static bool is_taken(const gk_row_writer *writer, const char *name) {
    if (writer->adds_label && writer->names.count > 0 &&
        strcmp(gk_texts_at(&writer->names, 0), name) == 0) {
        return true;
    }
    return writer->brief ? strcmp(id_name(writer->reader), name) == 0
                         : gk_names_find_exactly(writer->reader->plan.names, name) != GK_NONE;
}

static void add_result_name(gk_row_writer *writer, const char *prefix, const char *name) {
    char *full = gk_format_text("%s%s", prefix ? prefix : "", name);
    if (is_taken(writer, full)) {
        gk_fail(GK_EXIT_USAGE, "%s already has a column %s; rename the results with %s--prefix",
                writer->reader->inputs[0].name, gk_quote(full).text, prefix ? "another " : "");
    }
    gk_texts_add(&writer->names, full, strlen(full));
    free(full);
}

gk_row_writer *gk_row_writer_open(const gk_reader *reader, const gk_write_options *options,
                                  const char *const *result_names, size_t result_count) {
    gk_row_writer *writer = gk_alloc_zeroed(1, sizeof *writer);
    writer->reader = reader;
    writer->brief = options->brief || !reader->options.keep_text;
    writer->escape_formulas = options->escape_formulas;
    writer->result_count = result_count;
    writer->adds_label = reader->options.labels ||
                         (writer->brief && reader->plan.slots[GK_LABEL_SLOT].column != GK_NONE);
    const char *label = gk_reader_label_name(reader);
    if (writer->adds_label && label) {
        gk_texts_add(&writer->names, label, strlen(label));
    } else if (writer->adds_label) {
        add_result_name(writer, is_taken(writer, "label") ? options->prefix : NULL, "label");
    }
    for (size_t i = 0; i < result_count; i++) {
        add_result_name(writer, options->prefix, result_names[i]);
    }
    return writer;
}

// A stream cannot wait for its first fraction, so it follows the table that the schema came from.
static char decimal_of(const gk_reader *reader) {
    char seen = reader->inputs[0].text.decimal;
    const gk_schema *schema = reader->options.schema;
    bool is_comma = seen ? seen == ',' : schema && schema->decimal_comma;
    return is_comma ? ',' : '.';
}

static gk_style style_of(const gk_row_writer *writer) {
    const gk_text_layout *layout = &writer->reader->inputs[0].text;
    gk_style style = GK_PLAIN_STYLE;
    if (!writer->brief) {
        style = (gk_style){layout->dialect.delimiter, decimal_of(writer->reader), layout->ending,
                           layout->encoding, false};
    }
    style.escape_formulas = writer->escape_formulas;
    return style;
}

static void add_record(const write_job *job, gk_buffer *line, const gk_input *input,
                       const char *record, const char *end) {
    if (job->style.escape_formulas) {
        gk_add_escaped_record(line, input, record, end);
    } else {
        gk_buffer_add(line, record,
                      (size_t)(gk_ending_start(input->text.dialect, record, end) - record));
    }
}

static const gk_buffer *encoded(const write_job *job, worker_buffers *buffers) {
    if (!gk_is_utf16(job->style.encoding)) {
        return &buffers->lines;
    }
    buffers->scratch.length = 0;
    gk_add_as_utf16(&buffers->scratch, buffers->lines.bytes, buffers->lines.length,
                    job->style.encoding);
    return &buffers->scratch;
}

static void add_name(const write_job *job, gk_buffer *line, const char *name, bool first) {
    if (!first) {
        gk_buffer_add_byte(line, job->style.delimiter);
    }
    gk_cell trimmed = gk_cell_trimmed((gk_cell){.text = name, .length = strlen(name)});
    gk_add_text_cell(line, &job->style, trimmed.text, trimmed.length);
}

static void add_title(const write_job *job, gk_buffer *line, const gk_input *input) {
    gk_dialect dialect = input->text.dialect;
    const char *record = input->text.header.bytes;
    const char *title_end = record + input->text.title_length;
    size_t lines = 0;
    for (const char *end; (end = gk_record_end(dialect, record, title_end, &lines)); record = end) {
        add_record(job, line, input, record, end);
        const char *ending = gk_ending_start(dialect, record, end);
        gk_buffer_add(line, ending, (size_t)(end - ending));
    }
}

static void write_header(const write_job *job) {
    const gk_row_writer *writer = job->writer;
    const gk_input *first = &writer->reader->inputs[0];
    const gk_buffer *header = &first->text.header;
    gk_buffer *line = &job->buffers->lines;
    gk_buffer_add_text(line, !writer->brief && first->text.has_mark ? "\xef\xbb\xbf" : "");
    if (!writer->brief && first->text.title_length > 0) {
        add_title(job, line, first);
    }
    if (writer->brief) {
        add_name(job, line, id_name(writer->reader), true);
    } else if (first->names.from_header) {
        add_record(job, line, first, header->bytes + first->text.title_length,
                   header->bytes + header->length);
    } else {
        for (size_t column = 0; column < first->names.count; column++) {
            add_name(job, line, gk_name_at(&first->names, column), column == 0);
        }
    }
    for (size_t i = 0; i < writer->names.count; i++) {
        add_name(job, line, gk_texts_at(&writer->names, i), false);
    }
    gk_buffer_add_text(line, job->style.ending);
    const gk_buffer *bytes = encoded(job, job->buffers);
    gk_output_write(job->output, bytes->bytes, bytes->length);
}

static void add_unsigned(gk_buffer *line, uint64_t value) {
    char *into = gk_buffer_room(line, GK_NUMBER_SIZE);
    line->length += gk_format_unsigned(into, value);
}

static void add_result(gk_buffer *line, const gk_style *style, const gk_result *result,
                       size_t row) {
    size_t at = result->stride > 0 ? row * result->stride : row;
    if (result->type == GK_RESULT_UINT32) {
        add_unsigned(line, ((const uint32_t *)result->values)[at]);
    } else if (result->type == GK_RESULT_NUMBER) {
        gk_add_number_cell(line, style, ((const double *)result->values)[at]);
    } else {
        const char *text = ((const char *const *)result->values)[at];
        gk_will_touch(text);
        gk_add_text_cell(line, style, text, strlen(text));
    }
}

static void add_text_of(const write_job *job, gk_buffer *line, const gk_texts *texts, size_t row) {
    gk_add_text_cell(line, &job->style, gk_texts_at(texts, row), gk_texts_length(texts, row));
}

// `*row` is the first of the table's `rows` that has not been written.
static void add_new_cells(const write_job *job, gk_buffer *line, size_t input_row, size_t *row) {
    const gk_table *table = job->table;
    if (job->writer->adds_label) {
        gk_buffer_add_byte(line, job->style.delimiter);
        add_text_of(job, line, table->labels, input_row);
    }
    bool used = *row < table->rows.count && gk_table_input_row(table, *row) == input_row;
    for (size_t i = 0; i < job->writer->result_count; i++) {
        gk_buffer_add_byte(line, job->style.delimiter);
        if (used) {
            add_result(line, &job->style, &job->results[i], *row);
        } else if (job->style.delimiter == ' ') {
            gk_buffer_add_text(line, "NA");
        }
    }
    *row += used;
}

static size_t first_row_from(const gk_table *table, size_t input_row) {
    size_t low = 0;
    for (size_t high = table->rows.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (gk_table_input_row(table, middle) < input_row) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static size_t brief_rows_per_task(const gk_row_writer *writer) {
    return BRIEF_CELLS_PER_TASK / (writer->result_count + 1) + 1;
}

static void format_brief(const write_job *job, size_t task, gk_buffer *line) {
    const gk_table *table = job->table;
    size_t count = brief_rows_per_task(job->writer);
    size_t first = task * count;
    size_t row = first_row_from(table, first);
    for (size_t i = first; i < first + count && i < table->input_count; i++) {
        if (table->ids) {
            add_text_of(job, line, table->ids, i);
        } else {
            add_unsigned(line, table->first_input_row + i);
        }
        add_new_cells(job, line, i, &row);
        gk_buffer_add_byte(line, '\n');
    }
}

static bool is_laid_out_like_first(const write_job *job, const gk_input *input) {
    const gk_input *first = &job->writer->reader->inputs[0];
    const gk_text_layout *layout = &input->text;
    bool alike = layout->dialect.delimiter == job->style.delimiter &&
                 (!layout->decimal || layout->decimal == job->style.decimal) &&
                 (layout->encoding == GK_LEGACY_8_BIT) == (job->style.encoding == GK_LEGACY_8_BIT);
    for (size_t column = 0; alike && column < input->names.count; column++) {
        alike = input->columns[column] == column;
    }
    return alike || input == first;
}

static void format_block(const write_job *job, size_t task, worker_buffers *buffers) {
    const gk_table_storage *storage = job->table->storage;
    const gk_kept_block *block = &storage->kept[task];
    const gk_input *input = block->input;
    gk_dialect dialect = input->text.dialect;
    bool same_ending = strcmp(input->text.ending, job->style.ending) == 0;
    gk_cell *cells =
        is_laid_out_like_first(job, input) ? NULL : gk_alloc(input->names.count, sizeof(gk_cell));
    gk_buffer *line = &buffers->lines;
    const char *record = (const char *)storage->kept_text.start + block->offset;
    const char *block_end = record + block->length;
    size_t input_row = block->first_row;
    size_t row = first_row_from(job->table, input_row);
    size_t lines = 0;
    for (const char *end; (end = gk_record_end(dialect, record, block_end, &lines)); record = end) {
        if (gk_blank_line_end(dialect, record)) {
            continue;
        }
        if (cells) {
            gk_add_restyled_record(line, &job->style, storage->plan, input, record, end, cells,
                                   &buffers->scratch);
        } else {
            add_record(job, line, input, record, end);
        }
        add_new_cells(job, line, input_row++, &row);
        const char *ending =
            same_ending ? gk_ending_start(dialect, record, end) : job->style.ending;
        gk_buffer_add(line, ending, same_ending ? (size_t)(end - ending) : strlen(ending));
    }
    free(cells);
}

static void write_task(void *context, size_t task, size_t worker) {
    write_job *job = context;
    worker_buffers buffers = job->buffers[worker]; // on the stack, off other workers' cache lines
    buffers.lines.length = 0;
    if (job->writer->brief) {
        format_brief(job, task, &buffers.lines);
    } else {
        format_block(job, task, &buffers);
    }
    const gk_buffer *bytes = encoded(job, &buffers);

    pthread_mutex_lock(&job->lock);
    while (job->turn != task) {
        pthread_cond_wait(&job->turn_passed, &job->lock);
    }
    pthread_mutex_unlock(&job->lock);
    if (bytes->length > 0 && gk_rank() > 0) {
        gk_buffer_add(&job->for_first_rank, bytes->bytes, bytes->length);
    } else if (bytes->length > 0) {
        gk_output_write(job->output, bytes->bytes, bytes->length);
    }
    pthread_mutex_lock(&job->lock);
    job->turn++;
    pthread_mutex_unlock(&job->lock);
    pthread_cond_broadcast(&job->turn_passed);
    job->buffers[worker] = buffers;
}

static void write_rows(gk_row_writer *writer, gk_output *output, const gk_table *table,
                       const gk_result *results) {
    size_t threads = gk_thread_count();
    write_job job = {
        .writer = writer,
        .style = style_of(writer),
        .output = output,
        .table = table,
        .results = results,
        .buffers = gk_alloc_zeroed(threads, sizeof(worker_buffers)),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .turn_passed = PTHREAD_COND_INITIALIZER,
    };
    if (!writer->wrote_header) {
        write_header(&job);
        writer->wrote_header = true;
    }
    size_t brief_tasks = gk_ceil_div(table->input_count, brief_rows_per_task(writer));
    gk_parallel_for(writer->brief ? brief_tasks : table->storage->kept_count, write_task, &job);
    for (size_t worker = 0; worker < threads; worker++) {
        gk_buffer_release(&job.buffers[worker].lines);
        gk_buffer_release(&job.buffers[worker].scratch);
    }
    free(job.buffers);
    if (table->rows.spread) {
        gk_write_in_rank_order(output, job.for_first_rank.bytes, job.for_first_rank.length);
    }
    gk_buffer_release(&job.for_first_rank);
}

static void write_dealt_rows(gk_row_writer *writer, gk_output *output, const gk_table *share,
                             const gk_result *results) {
    gk_dealt_results dealt = gk_deal_results(&share->rows, results, writer->result_count);
    write_rows(writer, output, share, dealt.columns);
    gk_dealt_results_free(&dealt);
}

void gk_row_writer_write(gk_row_writer *writer, gk_output *output, const gk_table *table,
                         const gk_result *results) {
    if (table->own_share) {
        write_dealt_rows(writer, output, table->own_share, results);
    } else {
        write_rows(writer, output, table, results);
    }
}

void gk_row_writer_follow(gk_row_writer *writer, gk_output *output, const gk_table *share) {
    write_dealt_rows(writer, output, share, NULL);
}

void gk_row_writer_close(gk_row_writer *writer) {
    if (writer) {
        gk_texts_release(&writer->names);
        free(writer);
    }
}
