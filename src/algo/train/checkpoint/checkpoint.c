#include "algo/train/checkpoint/checkpoint.h"

#include "common/clock.h"
#include "common/error.h"
#include "common/memory.h"
#include "rows/exact_sum.h"
#include "rows/row_access.h"
#include "runtime/parallel.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const kinds[] = {"checkpoint", "kmeans", "logistic"};

// Changing how these hashes are made would make every checkpoint that users have look like another
// job's.
static uint64_t mix(uint64_t hash, uint64_t word) {
    return gk_scramble(hash + 0x9e3779b97f4a7c15U) ^ word;
}

static uint64_t mix_numbers(uint64_t hash, const double *numbers, size_t count) {
    for (size_t at = 0; numbers && at < count; at++) {
        hash = mix(hash, (uint64_t)gk_bits_of(numbers[at]));
    }
    return mix(hash, numbers ? count : 0);
}

static uint64_t mix_names(uint64_t hash, char *const *names, size_t count) {
    for (size_t at = 0; at < count; at++) {
        for (size_t place = 0; place <= strlen(names[at]); place++) {
            hash = mix(hash, (unsigned char)names[at][place]);
        }
    }
    return mix(hash, count);
}

static uint64_t mix_entries(uint64_t hash, const gk_sparse_rows *rows, size_t row) {
    for (size_t at = rows->starts[row]; at < rows->starts[row + 1]; at++) {
        hash = mix(mix(hash, rows->columns[at]), (uint64_t)gk_bits_of(rows->values[at]));
    }
    return hash;
}

typedef struct {
    const gk_train_input *input;
    _Atomic uint64_t sum;
} row_hashes;

static void hash_rows(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    row_hashes *job = context;
    const gk_train_input *input = job->input;
    double *scratch = gk_alloc(input->rows.width, sizeof *scratch);
    uint64_t sum = 0;
    for (size_t row = begin; row < end; row++) {
        uint64_t hash = mix(mix(0, gk_first_row(&input->rows) + row), input->labels[row]);
        hash = mix_numbers(hash, input->weights ? input->weights + row : NULL, 1);
        sum += gk_scramble(input->sparse
                               ? mix_entries(hash, input->sparse, row)
                               : mix_numbers(hash, gk_rows_view(&input->rows, row, 1, scratch),
                                             input->rows.width));
    }
    job->sum += sum;
    free(scratch);
}

static uint64_t hash_of_data(const gk_train_input *input) {
    row_hashes job = {input, 0};
    gk_parallel_ranges(input->rows.count, gk_rows_per_task(input->rows.width), hash_rows, &job);
    uint64_t hash =
        mix_names(gk_count_across(input->rows.spread, job.sum), input->names, input->rows.width);
    return mix_names(hash, input->model->logistic.classes, input->model->logistic.class_count);
}

// Hashes the flags as they were given, since a computed default could round another way on another
// machine. SGD's number of epochs is included when it sets the decay.
static uint64_t hash_of_flags(const gk_training *training) {
    const gk_train_options *given = &training->given;
    const gk_model *model = training->input->model;
    const gk_model *start = training->input->start;
    bool is_sgd = given->solver == GK_SOLVER_SGD;
    const uint64_t words[] = {given->solver,
                              given->intercept,
                              given->balanced,
                              given->batch,
                              given->replicas,
                              given->stop_errors,
                              model->scaling,
                              model->schema.missing,
                              is_sgd ? given->seed : 0,
                              is_sgd && given->decay == 0 ? training->options.max_iterations : 0};
    const double numbers[] = {given->l2, given->tol, given->step, given->decay};
    uint64_t hash = mix_numbers(0, numbers, sizeof numbers / sizeof *numbers);
    for (size_t at = 0; at < sizeof words / sizeof *words; at++) {
        hash = mix(hash, words[at]);
    }
    if (given->l1_ratio > 0) {
        hash = mix_numbers(hash, &given->l1_ratio, 1);
    }
    if (start) {
        size_t per_class = gk_schema_width(&start->schema) + 1;
        hash = mix_numbers(hash, start->logistic.weights,
                           gk_score_count(start->logistic.class_count) * per_class);
    }
    return hash;
}

// The file's whole numbers have at most 18 digits.
static uint64_t shortened(uint64_t hash) {
    return gk_scramble(hash) >> 5;
}

// Whether this is the name of a temporary file whose writer has gone. In a container the writer may
// have had our own process id, or be a zombie that nothing reaps, which has no working directory.
static bool is_orphan(const char *name) {
    const char prefix[] = ".gk-";
    if (strncmp(name, prefix, strlen(prefix)) != 0) {
        return false;
    }
    long writer = strtol(name + strlen(prefix), NULL, 10);
    char *sign_of_life = gk_format_text("/proc/%ld/cwd", writer);
    bool has_gone = writer == getpid() || (access(sign_of_life, F_OK) != 0 && errno == ENOENT);
    free(sign_of_life);
    return writer > 0 && has_gone;
}

static bool holds_this_job(const gk_checkpoint *checkpoint, int directory, const char *name) {
    int file = openat(directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0) {
        return false;
    }
    char head[160] = {0};
    char *hashes = gk_format_text("\ndata %" PRIu64 "\nflags %" PRIu64, checkpoint->data_hash,
                                  checkpoint->flags_hash);
    bool holds = read(file, head, sizeof head - 1) > 0 && strstr(head, hashes);
    free(hashes);
    close(file);
    return holds;
}

// A kill during a save leaves the unfinished snapshot. A process id says nothing of the writers on
// other hosts that share the directory, so only this job's own snapshots are removed.
static void remove_unfinished_saves(const gk_checkpoint *checkpoint) {
    char *destination = gk_output_destination(checkpoint->path);
    if (!destination) {
        return;
    }
    strrchr(destination, '/')[1] = '\0';
    DIR *directory = opendir(destination);
    free(destination);
    if (!directory) {
        return;
    }
    for (const struct dirent *entry; (entry = readdir(directory));) {
        if (is_orphan(entry->d_name) &&
            holds_this_job(checkpoint, dirfd(directory), entry->d_name)) {
            unlinkat(dirfd(directory), entry->d_name, 0);
        }
    }
    closedir(directory);
}

gk_checkpoint gk_checkpoint_open(gk_training *training, const char *path) {
    gk_checkpoint checkpoint = {training, path, shortened(hash_of_data(training->input)),
                                shortened(hash_of_flags(training)), 0};
    remove_unfinished_saves(&checkpoint);
    return checkpoint;
}

GK_NORETURN static void refuse(const gk_checkpoint *checkpoint, const char *how_made) {
    gk_fail(GK_EXIT_DATA, "%s: the checkpoint was made %s; remove it to start again",
            checkpoint->path, how_made);
}

static void transfer_hashes(const gk_checkpoint *checkpoint, const gk_snapshot *snapshot) {
    if (gk_snapshot_count(snapshot, "data", checkpoint->data_hash, SIZE_MAX) !=
        checkpoint->data_hash) {
        refuse(checkpoint, "from other data");
    }
    if (gk_snapshot_count(snapshot, "flags", checkpoint->flags_hash, SIZE_MAX) !=
        checkpoint->flags_hash) {
        refuse(checkpoint, "with other flags");
    }
}

static void transfer_state(const gk_checkpoint *checkpoint, const gk_snapshot *snapshot) {
    gk_training *training = checkpoint->training;
    gk_iterate *iterate = &training->iterate;
    iterate->iterations = gk_snapshot_count(snapshot, "iterations", iterate->iterations, SIZE_MAX);
    if (iterate->iterations > training->options.max_iterations) {
        refuse(checkpoint, "with other flags, which allowed more iterations");
    }
    iterate->precision = gk_snapshot_count(snapshot, "precision", iterate->precision, GK_EXACT);
    gk_value *value = &iterate->value;
    value->objective = gk_snapshot_number(snapshot, "objective", value->objective);
    value->fit.loss = gk_snapshot_number(snapshot, "loss", value->fit.loss);
    value->fit.errors = gk_snapshot_number(snapshot, "errors", value->fit.errors);
    gk_snapshot_vector(snapshot, "parameters", iterate->parameters);
    training->solver->transfer(training->solver_state, snapshot);
}

// The CPU's instruction sets all give the same bits.
static const char *arithmetic_of(const gk_training *training) {
    static char with_ranks[64];
    const char *name = training->back_end->needs == GK_NEEDS_ISA ? "cpu" : training->back_end->name;
    snprintf(with_ranks, sizeof with_ranks, "%s on %zu ranks", name, gk_rank_count());
    return gk_rank_count() > 1 ? with_ranks : name;
}

static bool is_absent(const char *path) {
    struct stat file;
    // An empty file is what mktemp leaves.
    return stat(path, &file) != 0 ? errno == ENOENT : file.st_size == 0;
}

// Leaves the reader after the line that says whether the rows are sparse, if there is one.
static gk_model_reader open_reader(const char *path, bool *is_sparse) {
    gk_model_reader reader = gk_model_reader_open(path);
    gk_model_expect_key(&reader, "kind");
    if (gk_model_get_choice(&reader, kinds, sizeof kinds / sizeof *kinds) != 0) {
        gk_fail(GK_EXIT_DATA, "%s: this is a model, not a checkpoint; see --init", path);
    }
    *is_sparse = gk_model_accept_key_since(&reader, 2, "sparse");
    return reader;
}

bool gk_checkpoint_is_of_dense_rows(const char *path) {
    if (is_absent(path)) {
        return false;
    }
    bool is_sparse = false;
    gk_model_reader reader = open_reader(path, &is_sparse);
    free(reader.bytes);
    return !is_sparse;
}

bool gk_checkpoint_resume(const gk_checkpoint *checkpoint) {
    gk_training *training = checkpoint->training;
    const gk_spread *spread = training->problem.data.rows.spread;
    if (!gk_any_across(spread, gk_rank() == 0 && !is_absent(checkpoint->path))) {
        return false;
    }
    bool is_sparse = false; // the hash of the data depends on it
    gk_model_reader reader = open_reader(checkpoint->path, &is_sparse);
    gk_model_expect_key(&reader, "kernel");
    char *arithmetic = gk_model_get_string(&reader);
    gk_snapshot snapshot = {NULL, &reader, &training->objective};
    transfer_hashes(checkpoint, &snapshot);
    transfer_state(checkpoint, &snapshot);
    gk_model_reader_close(&reader);
    training->value = training->iterate.value;
    if (gk_any_across(spread, strcmp(arithmetic, arithmetic_of(training)) != 0)) {
        gk_warn("%s was made by the kernel %s, so the model's last digits may differ from those of "
                "an unbroken run",
                checkpoint->path, gk_quote(arithmetic).text);
        gk_training_begin(training);
    }
    free(arithmetic);
    return true;
}

void gk_checkpoint_save(gk_checkpoint *checkpoint) {
    const double patience = 9;
    if (gk_rank() > 0) {
        return;
    }
    double start = gk_seconds();
    gk_output *output = gk_output_open(checkpoint->path);
    const gk_training *training = checkpoint->training;
    bool is_new_kind = gk_needs_design(&training->options, training->input->sparse);
    gk_model_writer writer = gk_model_writer_begin(output, is_new_kind ? 2 : 1);
    gk_model_put_key(&writer, "kind");
    gk_model_put_word(&writer, kinds[0]);
    if (training->input->sparse) {
        gk_model_put_key(&writer, "sparse");
    }
    gk_model_put_key(&writer, "kernel");
    gk_model_put_string(&writer, arithmetic_of(checkpoint->training));
    gk_snapshot snapshot = {&writer, NULL, &checkpoint->training->objective};
    transfer_hashes(checkpoint, &snapshot);
    gk_output_flush(output); // so that remove_unfinished_saves can tell whose file it is
    transfer_state(checkpoint, &snapshot);
    gk_model_writer_end(&writer);
    gk_output_close(output);
    double end = gk_seconds();
    checkpoint->next_save = end + patience * (end - start);
}

void gk_checkpoint_save_if_due(gk_checkpoint *checkpoint) {
    if (gk_seconds() >= checkpoint->next_save) {
        gk_checkpoint_save(checkpoint);
    }
}
