#include "testing/fuzz/table_fuzzing.h"

#include "common/memory.h"
#include "io/buffer.h"

#include <math.h>
#include <stdlib.h>
#include <zlib.h>

bool gk_fuzz_has_letter(const gk_fuzz_job *job, char letter) {
    return memchr(job->letters.bytes, letter, job->letters.length) != NULL;
}

// 0 if the job has none of the letters, and otherwise the position from 1 of the first that it has.
static size_t choice(const gk_fuzz_job *job, const char *letters) {
    for (size_t at = 0; letters[at]; at++) {
        if (gk_fuzz_has_letter(job, letters[at])) {
            return at + 1;
        }
    }
    return 0;
}

static gk_read_options options_of(const gk_fuzz_job *job) {
    static const gk_format formats[] = {
        GK_FORMAT_DETECT, GK_FORMAT_CSV,  GK_FORMAT_NPY,    GK_FORMAT_FVECS, GK_FORMAT_BVECS,
        GK_FORMAT_IVECS,  GK_FORMAT_IDX,  GK_FORMAT_LIBSVM, GK_FORMAT_F32,   GK_FORMAT_F64,
        GK_FORMAT_FBIN,   GK_FORMAT_IBIN, GK_FORMAT_U8BIN,  GK_FORMAT_NPZ,   GK_FORMAT_SAFETENSORS,
        GK_FORMAT_VEC,    GK_FORMAT_I8BIN};
    return (gk_read_options){
        .columns = (const char *[]){NULL, "last,1", "x*"}[choice(job, "cC")],
        .ignore = (const char *[]){NULL, "1", "name"}[choice(job, "xX")],
        .id = (const char *[]){NULL, "1", "id"}[choice(job, "iI")],
        .label = (const char *[]){NULL, "last", "kind"}[choice(job, "lk")],
        .weight = choice(job, "w") ? "2" : NULL,
        .categorical = choice(job, "o") ? "1" : NULL,
        .missing = (gk_missing)choice(job, "sm"),
        .format = formats[choice(job, "TNFBVDS48GJUZEWK")],
        .width = choice(job, "48") ? 3 : 0,
        .delimiter = "\0;| \t"[choice(job, ";|_t")],
        .decimal = "\0,."[choice(job, ",.")],
        .quote = (char[]){0, GK_QUOTE_NONE, '\''}[choice(job, "q'")],
        .escape = choice(job, "^") ? '\\' : 0,
        .encoding = (const char *[]){NULL, "CP1252", "UTF-16BE"}[choice(job, "pP")],
        .na_values = choice(job, "n") ? "-,0" : NULL,
        .first_index = (gk_first_index)choice(job, "09"),
        .categorical_auto = choice(job, "O"),
        .header = (gk_header)choice(job, "hH"),
        .skip = choice(job, "12"),
        .precision = (int)(32 * choice(job, "36")),
        .keep_text = !choice(job, "b"),
        .mapping = choice(job, "M") ? GK_MAP_ALWAYS : GK_MAP_NEVER,
    };
}

gk_fuzz_job gk_fuzz_job_of(const uint8_t *data, size_t size) {
    gk_fuzz_bytes rest = {(const char *)data, size};
    gk_fuzz_job job = {.letters = gk_fuzz_split(&rest, "\n")};
    job.files[0] = gk_fuzz_split(&rest, "\n@@\n");
    job.files[1] = rest;
    job.file_count = rest.bytes ? 2 : 1;
    job.second = (gk_fuzz_second_file)(rest.bytes ? choice(&job, "LQ") : 0);
    job.read = options_of(&job);
    if (choice(&job, "j")) {
        job.write.path = "rows.jsonl";
        job.read.output_format = GK_FORMAT_JSONL;
    } else if (choice(&job, "a")) {
        job.write.path = "rows.parquet";
        job.read.output_format = GK_FORMAT_PARQUET;
    }
    job.write.escape_formulas = choice(&job, "e");
    job.piece = 1 + size / 32 + size % 5;
    return job;
}

typedef enum { WHOLE, IN_BATCHES, AS_STREAM } manner;

typedef struct {
    const gk_fuzz_job *job;
    manner how;
    const char *paths[2];
    gk_fuzz_reading *reading;
} run;

static gk_fuzz_file inputs[2];
static gk_fuzz_file written;

static void add_to_sum(uint64_t *sum, const void *bytes, size_t length) {
    *sum = crc32_z(*sum, bytes, length);
}

static void add_text_to_sum(uint64_t *sum, const gk_texts *texts, size_t row) {
    if (texts) {
        add_to_sum(sum, gk_texts_at(texts, row), gk_texts_length(texts, row) + 1);
    }
}

// In an order that does not depend on where batches end.
static void add_table_to_sum(uint64_t *sum, const gk_table *table) {
    for (size_t input_row = 0, row = 0; input_row < table->input_count; input_row++) {
        add_text_to_sum(sum, table->ids, input_row);
        add_text_to_sum(sum, table->labels, input_row);
        gk_place place = gk_table_place(table, input_row);
        add_to_sum(sum, place.text, strlen(place.text));
        if (row == table->rows.count || gk_table_input_row(table, row) != input_row) {
            continue;
        }
        for (size_t column = 0; column < table->rows.width; column++) {
            double value = gk_rows_value(&table->rows, row, column);
            GK_FUZZ_REQUIRE(isfinite(value), "%s: a feature is %g", place.text, value);
            add_to_sum(sum, &value, sizeof value);
        }
        if (table->weights) {
            double weight = table->weights[row];
            GK_FUZZ_REQUIRE(isfinite(weight) && weight >= 0, "a weight is %g", weight);
            add_to_sum(sum, &weight, sizeof weight);
        }
        row++;
    }
}

static void take_table(const run *self, gk_table *table, gk_row_writer *writer, gk_output *output) {
    add_table_to_sum(&self->reading->rows, table);
    uint32_t *results = gk_alloc_zeroed(table->rows.count, sizeof *results);
    gk_row_writer_write(writer, output, table, &(gk_result){GK_RESULT_UINT32, results, 1});
    free(results);
    gk_table_free(table);
}

static void read_and_write(const run *self, const gk_read_options *options,
                           const char *const *paths, size_t count) {
    gk_reader *reader =
        (self->how == AS_STREAM ? gk_reader_open_stream : gk_reader_open)(options, paths, count);
    gk_row_writer *writer =
        gk_row_writer_open(reader, &self->job->write, (const char *[]){"result"}, 1);
    gk_output *output = gk_output_open(written.path);
    if (self->how == WHOLE) {
        take_table(self, gk_reader_read_all(reader), writer, output);
    }
    for (gk_table *batch;
         self->how != WHOLE && (batch = gk_reader_next(reader, self->job->piece));) {
        take_table(self, batch, writer, output);
    }
    gk_row_writer_close(writer);
    gk_output_close(output);
    gk_reader_close(reader);
}

static void run_job(void *context) {
    const run *self = context;
    const gk_fuzz_job *job = self->job;
    gk_read_options options = job->read;
    if (job->second == GK_FUZZ_QUERIES) {
        gk_reader *reference = gk_reader_open(&options, self->paths, 1);
        gk_table *table = gk_reader_read_all(reference);
        options.schema = table->schema;
        read_and_write(self, &options, self->paths + 1, 1);
        gk_table_free(table);
        gk_reader_close(reference);
        return;
    }
    options.labels = job->second == GK_FUZZ_LABELS ? self->paths[1] : NULL;
    read_and_write(self, &options, self->paths, options.labels ? 1 : job->file_count);
}

static gk_fuzz_reading read_job(const gk_fuzz_job *job, manner how, size_t piece) {
    gk_fuzz_reading reading = {0};
    run self = {job, how, .reading = &reading};
    for (size_t file = 0; file < job->file_count; file++) {
        self.paths[file] = gk_fuzz_fill(&inputs[file], job->files[file]);
    }
    gk_fuzz_fill(&written, (gk_fuzz_bytes){0});
    gk_fuzz_deliver(piece);
    reading.outcome = gk_fuzz_attempt(run_job, &self);
    GK_FUZZ_REQUIRE(reading.outcome.leaks == 0, "%zu allocations leaked", reading.outcome.leaks);
    size_t length = 0;
    char *bytes = gk_fuzz_contents(&written, &length);
    add_to_sum(&reading.written, bytes, length);
    free(bytes);
    return reading;
}

gk_fuzz_reading gk_fuzz_read_piped(const gk_fuzz_job *job) {
    return read_job(job, WHOLE, job->piece);
}

void gk_fuzz_require_same_rows(const char *what, const gk_fuzz_reading *a,
                               const gk_fuzz_reading *b) {
    if (a->outcome.too_large || b->outcome.too_large) {
        return;
    }
    GK_FUZZ_REQUIRE(!a->outcome.status == !b->outcome.status, "%s: only one is refused: %s%s", what,
                    a->outcome.message, b->outcome.message);
    GK_FUZZ_REQUIRE(a->outcome.status || a->rows == b->rows, "%s: the rows differ", what);
}

static void require_same(const char *what, const gk_fuzz_reading *a, const gk_fuzz_reading *b) {
    gk_fuzz_require_same_rows(what, a, b);
    if (a->outcome.too_large || b->outcome.too_large) {
        return;
    }
    // More of a file is in view at once, so its damage may show before a fault in its rows. And on
    // meeting damage ISA-L drops what it has just decoded, in which a pipe may hide such a fault.
    bool is_damaged = strstr(a->outcome.message, "is cut off") ||
                      strstr(a->outcome.message, "data is damaged") ||
                      strstr(b->outcome.message, "gzip data is damaged");
    GK_FUZZ_REQUIRE(is_damaged || strcmp(a->outcome.message, b->outcome.message) == 0,
                    "%s: the messages differ:\n%s\n%s", what, a->outcome.message,
                    b->outcome.message);
    GK_FUZZ_REQUIRE(a->outcome.status || a->written == b->written, "%s: the output differs", what);
}

gk_fuzz_reading gk_fuzz_read_every_way(const gk_fuzz_job *job) {
    gk_fuzz_reading whole = read_job(job, WHOLE, 0);
    if (whole.outcome.too_large) {
        return whole;
    }
    // A stream finds its layout from fewer rows, so it need agree only with itself.
    if (gk_fuzz_has_letter(job, '~')) {
        gk_fuzz_reading stream = read_job(job, AS_STREAM, 0);
        gk_fuzz_reading slow_stream = read_job(job, AS_STREAM, job->piece);
        gk_fuzz_require_same_rows("a fast and a slow stream", &stream, &slow_stream);
        return whole;
    }
    gk_fuzz_reading piped = gk_fuzz_read_piped(job);
    require_same("a file and a pipe", &whole, &piped);
    bool fits =
        job->second != GK_FUZZ_QUERIES && (job->read.categorical || job->read.categorical_auto ||
                                           job->read.missing == GK_MISSING_MEAN);
    if (!fits && !strstr(whole.outcome.message, "so none is left")) {
        gk_fuzz_reading batches = read_job(job, IN_BATCHES, job->piece);
        gk_fuzz_require_same_rows("whole and in batches", &whole, &batches);
    }
    return whole;
}
