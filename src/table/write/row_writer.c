#include "table/write/row_writer.h"

#include "common/memory.h"
#include "common/sizes.h"
#include "runtime/parallel.h"
#include "table/format_ops.h"
#include "table/write/delimited_rows.h"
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

// Tasks format their rows in parallel, and then take turns, in order, to write them.
typedef struct {
    gk_writing writing;
    const gk_write_back *write_back; // NULL for brief output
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

static gk_style style_of(const gk_row_writer *writer) {
    const gk_reader *reader = writer->reader;
    gk_style style = writer->brief ? GK_PLAIN_STYLE
                                   : reader->inputs->ops->write_back->style(reader, reader->inputs);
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

static void write_header(const write_job *job) {
    gk_buffer *line = &job->buffers->lines;
    if (job->write_back) {
        job->write_back->add_header(&job->writing, line);
    } else {
        gk_add_brief_header(&job->writing, id_name(job->writing.reader), line);
    }
    const gk_buffer *bytes = encoded(job, job->buffers);
    gk_output_write(job->output, bytes->bytes, bytes->length);
}

static size_t brief_rows_per_task(const gk_writing *writing) {
    return BRIEF_CELLS_PER_TASK / (writing->result_count + 1) + 1;
}

static void write_task(void *context, size_t task, size_t worker) {
    write_job *job = context;
    worker_buffers buffers = job->buffers[worker]; // on the stack, off other workers' cache lines
    buffers.lines.length = 0;
    const gk_writing *writing = &job->writing;
    if (job->write_back) {
        job->write_back->add_block(writing, &writing->table->storage->kept[task], &buffers.lines,
                                   &buffers.scratch);
    } else {
        size_t rows = brief_rows_per_task(writing);
        gk_add_brief_rows(writing, task * rows,
                          gk_least((task + 1) * rows, writing->table->input_count), &buffers.lines);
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
        .writing = {writer->reader, table, style_of(writer), writer->adds_label, &writer->names,
                    results, writer->result_count},
        .write_back = writer->brief ? NULL : writer->reader->inputs->ops->write_back,
        .output = output,
        .buffers = gk_alloc_zeroed(threads, sizeof(worker_buffers)),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .turn_passed = PTHREAD_COND_INITIALIZER,
    };
    if (!writer->wrote_header) {
        write_header(&job);
        writer->wrote_header = true;
    }
    size_t brief_tasks = gk_ceil_div(table->input_count, brief_rows_per_task(&job.writing));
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
