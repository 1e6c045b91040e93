#include "table/write/row_writer.h"

#include "common/memory.h"
#include "common/sizes.h"
#include "runtime/parallel.h"
#include "table/arrow/arrow_file.h"
#include "table/arrow/parquet_writer.h"
#include "table/format.h"
#include "table/write/array_writer.h"
#include "table/write/delimited_rows.h"
#include "table/write/rank_results.h"
#include "table/write/typed_rows.h"

#include <pthread.h>
#include <stdlib.h>

enum { CELLS_PER_TASK = 1 << 14 };

struct gk_row_writer {
    const gk_reader *reader;
    bool brief;
    bool escape_formulas;
    bool adds_label; // as a cell of its own, before the results
    bool has_started;
    bool filters;
    gk_texts names; // of the label, if it is added, and the results
    size_t result_count;

    const gk_write_back *write_back; // NULL unless rows are written from their kept text
    bool converts;                   // that text, to another format
    bool has_records;                // as Parquet and JSON Lines do
    gk_record_lead lead;
    gk_record_layout layout;
    gk_parquet_writer *parquet; // only on rank 0
    gk_format array_format;     // if only the first result is written, as an array
    gk_array_writer *array;     // only on rank 0
};

typedef struct {
    gk_buffer lines;
    gk_buffer scratch;
} worker_buffers;

// Tasks format their rows in parallel, and then take turns, in order, to write them.
typedef struct {
    gk_writing writing;
    const gk_row_writer *writer;
    gk_output *output;
    gk_buffer for_first_rank; // the bytes that a rank other than 0 will send to be written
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
    if (writer->brief) {
        return strcmp(id_name(writer->reader), name) == 0;
    }
    const gk_names *names = writer->reader->plan.names;
    bool is_list = false;
    for (size_t list = 0; list < names->list_names.count; list++) {
        is_list |= strcmp(gk_texts_at(&names->list_names, list), name) == 0;
    }
    return is_list || gk_names_find_exactly(names, name) != GK_NONE;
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

gk_format gk_row_output_format(const char *path) {
    gk_format format = path ? gk_format_of_extension(path) : GK_FORMAT_DETECT;
    if (format == GK_FORMAT_PARQUET) {
        gk_load_arrow(path);
    } else if (format != GK_FORMAT_DETECT && format != GK_FORMAT_CSV && format != GK_FORMAT_JSONL) {
        gk_fail(GK_EXIT_USAGE,
                "-o %s: these results are a table, which can be written as .csv, .jsonl or "
                ".parquet, but not as %s",
                path, gk_format_entry_of(format)->name);
    }
    return format;
}

static void choose_form(gk_row_writer *writer, const gk_write_options *options) {
    const gk_reader *reader = writer->reader;
    const gk_format_ops *ops = reader->inputs[0].ops;
    if (options->may_be_array &&
        gk_can_write_array(reader->options.output_format, GK_ARRAY_OF_INTEGERS)) {
        writer->array_format = reader->options.output_format;
        writer->brief = true;
        return;
    }
    gk_format format = gk_row_output_format(options->path);
    bool is_parquet = format == GK_FORMAT_PARQUET;
    writer->write_back = writer->brief ? NULL : ops->write_back;
    writer->converts = writer->write_back && !gk_reader_can_write_back(reader);
    writer->has_records = is_parquet || format == GK_FORMAT_JSONL ||
                          (writer->write_back && writer->write_back->adds_json);
    writer->layout.is_json = !is_parquet;
    if (writer->brief) {
        bool lists_features = is_parquet && !options->brief && (ops->is_matrix || ops->has_vectors);
        writer->lead = lists_features ? GK_LEAD_FEATURES : GK_LEAD_ID;
    } else {
        writer->lead = writer->converts ? GK_LEAD_FIELDS : GK_LEAD_NOTHING;
    }
    if (is_parquet && gk_rank() == 0) {
        writer->parquet = gk_parquet_writer_open(
            options->path, !writer->brief && ops->has_arrow_columns ? reader : NULL);
    }
}

gk_row_writer *gk_row_writer_open(const gk_reader *reader, const gk_write_options *options,
                                  const char *const *result_names, size_t result_count) {
    gk_row_writer *writer = gk_alloc_zeroed(1, sizeof *writer);
    writer->reader = reader;
    writer->brief = options->brief || !reader->options.keep_text;
    writer->escape_formulas = options->escape_formulas;
    writer->result_count = result_count;
    choose_form(writer, options);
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

gk_row_writer *gk_row_filter_open(const gk_reader *reader, const gk_write_options *options) {
    gk_row_writer *writer = gk_row_writer_open(reader, options, NULL, 0);
    writer->filters = true;
    if (writer->lead == GK_LEAD_ID && !options->brief && !reader->inputs[0].ops->is_matrix &&
        gk_row_output_format(options->path) != GK_FORMAT_DETECT) {
        gk_fail(GK_EXIT_USAGE,
                "-o %s would hold only the ids of the rows of %s; add --brief if that is wanted, "
                "or see gk-formats(5) for the formats that keep whole rows",
                options->path, reader->inputs[0].name);
    }
    return writer;
}

static gk_style style_of(const gk_row_writer *writer) {
    const gk_reader *reader = writer->reader;
    gk_style style = writer->write_back && !writer->converts
                         ? writer->write_back->style(reader, reader->inputs)
                         : GK_PLAIN_STYLE;
    style.escape_formulas = writer->escape_formulas;
    return style;
}

static const gk_buffer *encoded(const write_job *job, worker_buffers *buffers) {
    if (!job->writing.style.encoding) {
        return &buffers->lines;
    }
    buffers->scratch.length = 0;
    gk_add_encoded(&buffers->scratch, buffers->lines.bytes, buffers->lines.length,
                   job->writing.style.encoding);
    return &buffers->scratch;
}

static void emit(void *context, const char *bytes, size_t length) {
    const write_job *job = context;
    if (job->writer->parquet) {
        gk_parquet_writer_add(job->writer->parquet, bytes, length);
    } else if (job->writer->array) {
        gk_array_writer_add(job->writer->array, bytes, length / sizeof(int64_t));
    } else {
        gk_output_write(job->output, bytes, length);
    }
}

// The results' types, and so the records' layout, are known only now.
static void start(gk_row_writer *writer, write_job *job) {
    gk_buffer *line = &job->buffers->lines;
    if (writer->array_format) {
        writer->array = gk_rank() > 0 ? NULL
                                      : gk_array_writer_open(job->output, writer->array_format,
                                                             GK_ARRAY_OF_INTEGERS, 0);
    } else if (writer->has_records) {
        gk_lay_out_records(&job->writing, writer->lead, id_name(writer->reader), &writer->layout);
    } else if (writer->write_back) {
        writer->write_back->add_header(&job->writing, line);
    } else {
        gk_add_brief_header(&job->writing, id_name(writer->reader), line);
    }
    if (writer->parquet) {
        gk_parquet_writer_start(writer->parquet, job->output, &writer->layout, writer->filters);
    } else if (line->length > 0) {
        const gk_buffer *bytes = encoded(job, job->buffers);
        emit(job, bytes->bytes, bytes->length);
    }
    writer->has_started = true;
}

// For output that is not made from kept text.
static size_t rows_per_task(const write_job *job) {
    size_t features =
        job->writer->lead == GK_LEAD_FEATURES ? job->writing.table->rows.width / 8 : 0;
    return CELLS_PER_TASK / (job->writing.result_count + features + 1) + 1;
}

// The first result of those input rows, as int64_t, with -1 for a row that was skipped.
static void add_array_rows(const gk_writing *writing, size_t first, size_t end, gk_buffer *bytes) {
    const gk_table *table = writing->table;
    const gk_result *result = writing->results;
    size_t row = gk_first_row_from(table, first);
    for (size_t input_row = first; input_row < end; input_row++) {
        int64_t value = -1;
        if (row < table->rows.count && gk_table_input_row(table, row) == input_row) {
            value = ((const uint32_t *)result->values)[row++ * gk_most(result->stride, 1)];
        }
        gk_buffer_add(bytes, &value, sizeof value);
    }
}

static void format_task(const write_job *job, size_t task, worker_buffers *buffers) {
    const gk_row_writer *writer = job->writer;
    const gk_writing *writing = &job->writing;
    size_t first = task * rows_per_task(job);
    size_t end = gk_least(first + rows_per_task(job), writing->table->input_count);
    if (writer->write_back) {
        (writer->converts ? writer->write_back->add_records : writer->write_back->add_block)(
            writing, &writing->table->storage->kept[task], &buffers->lines, &buffers->scratch);
    } else if (writer->array_format) {
        add_array_rows(writing, first, end, &buffers->lines);
    } else if (writer->has_records) {
        gk_add_typed_rows(writing, writer->lead, first, end, &buffers->lines);
    } else {
        gk_add_brief_rows(writing, first, end, &buffers->lines);
    }
}

static void write_task(void *context, size_t task, size_t worker) {
    write_job *job = context;
    worker_buffers buffers = job->buffers[worker]; // on the stack, off other workers' cache lines
    buffers.lines.length = 0;
    format_task(job, task, &buffers);
    const gk_buffer *bytes = encoded(job, &buffers);

    pthread_mutex_lock(&job->lock);
    while (job->turn != task) {
        pthread_cond_wait(&job->turn_passed, &job->lock);
    }
    pthread_mutex_unlock(&job->lock);
    if (bytes->length > 0 && gk_rank() > 0) {
        gk_buffer_add(&job->for_first_rank, bytes->bytes, bytes->length);
    } else if (bytes->length > 0) {
        emit(job, bytes->bytes, bytes->length);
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
        .writing = {writer->reader, table, style_of(writer), writer->adds_label, &writer->names,
                    results, writer->result_count, writer->has_records ? &writer->layout : NULL,
                    NULL},
        .writer = writer,
        .output = output,
        .buffers = gk_alloc_zeroed(threads, sizeof(worker_buffers)),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .turn_passed = PTHREAD_COND_INITIALIZER,
    };
    job.writing.dropped = writer->filters ? results->values : NULL;
    if (!writer->has_started) {
        start(writer, &job);
    }
    size_t tasks = writer->write_back ? table->storage->kept_count
                                      : gk_ceil_div(table->input_count, rows_per_task(&job));
    gk_parallel_for(tasks, write_task, &job);
    for (size_t worker = 0; worker < threads; worker++) {
        gk_buffer_release(&job.buffers[worker].lines);
        gk_buffer_release(&job.buffers[worker].scratch);
    }
    free(job.buffers);
    if (table->rows.spread) {
        gk_write_in_rank_order(job.for_first_rank.bytes, job.for_first_rank.length, emit, &job);
    }
    gk_buffer_release(&job.for_first_rank);
}

static void write_dealt_rows(gk_row_writer *writer, gk_output *output, const gk_table *share,
                             const gk_result *results) {
    gk_dealt_results dealt =
        gk_deal_results(&share->rows, results, writer->result_count + writer->filters);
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
        gk_parquet_writer_close(writer->parquet);
        gk_array_writer_close(writer->array);
        gk_record_layout_release(&writer->layout);
        gk_texts_release(&writer->names);
        free(writer);
    }
}
