// Models, checkpoints and the files of --init, for a job on testdata/customers.csv. Input that
// begins as a model and has no checksum is given the right one, so that mutations get past it.
#include "algo/train/checkpoint/checkpoint.h"
#include "cmd/kmeans/centroid_file.h"
#include "cmd/predict/scorer.h"
#include "cmd/train/examples.h"
#include "common/memory.h"
#include "testing/fuzz/fuzzing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

static const char *const customers_path = "testdata/customers.csv";
static gk_fuzz_file input, saved, rows;
static gk_model trained;
static gk_train_input customers;

static void read_customers(void) {
    static const gk_read_options options = {.label = "segment", .ignore = "name"};
    gk_table *table = gk_reader_read_all(gk_reader_open(&options, &customers_path, 1));
    customers = gk_examples_of(table, GK_SCALE_NONE, &trained);
    const char text[] = "name,age,visits,basket,discount_share,segment\nA,1,2,3.5,4,retired\n";
    gk_fuzz_fill(&rows, (gk_fuzz_bytes){text, strlen(text)});
    gk_fuzz_fill(&saved, (gk_fuzz_bytes){0});
}

static bool is_same_field(const char *a, const char *b) {
    char *a_end = NULL;
    char *b_end = NULL;
    return strcmp(a, b) == 0 || (strtod(a, &a_end) == strtod(b, &b_end) && !*a_end && !*b_end);
}

// Only the spelling of numbers and of escapes may differ, and with them the
// checksum.
static void require_saved_as_read(void) {
    size_t length = 0;
    char *read = gk_fuzz_contents(&input, &length);
    char *written = gk_fuzz_contents(&saved, &length);
    *strrchr(read, ' ') = *strrchr(written, ' ') = '\0';
    bool has_escapes = strchr(read, '\\') != NULL;
    for (char *a = read, *b = written; !has_escapes && (a || b);) {
        GK_FUZZ_REQUIRE(a && b, "what was saved has another number of fields");
        const char *field = strsep(&a, " \n");
        GK_FUZZ_REQUIRE(is_same_field(field, strsep(&b, " \n")), "%s was not saved", field);
    }
    free(read);
    free(written);
}

static void save_model(void *context) {
    gk_model model = gk_model_read(input.path);
    gk_output *output = gk_output_open(gk_fuzz_fill(&saved, (gk_fuzz_bytes){0}));
    gk_model_write(output, &model);
    gk_output_close(output);
    if (!model.schema.is_format_1) { // which gains lines when it is written in the present format
        require_saved_as_read();
    }
    gk_model_release(&model);
    *(bool *)context = true;
    model = gk_model_read(saved.path);
    gk_model_release(&model);
}

static void score_a_row(void *context) {
    (void)context;
    const char *path = rows.path;
    gk_options options = {.files = &path, .file_count = 1, .device = {.kind = GK_DEVICE_CPU}};
    gk_scorer scorer;
    gk_scorer_open(&scorer, &options, input.path);
    gk_scorer_start(&scorer, 2, true);
    gk_score_table(&scorer, gk_reader_next(gk_scorer_open_reader(&scorer, options.read, false), 1));
}

static void start_kmeans(void *context) {
    (void)context;
    gk_kmeans_input job = {.space = {.rows = customers.rows}, .names = customers.names};
    gk_centroid_file file = gk_centroid_file_open(input.path);
    gk_centroid_file_load(&file, &job, true);
}

// The fingerprint of the flags tells which solver made the checkpoint.
static void resume(void *context) {
    gk_train_options options = {.solver = *(gk_solver_kind *)context,
                                .l2 = 1,
                                .intercept = true,
                                .max_iterations = 9,
                                .tol = -1};
    options.decay = options.solver == GK_SOLVER_SGD ? 0.5 : 0;
    gk_device device = {.kind = GK_DEVICE_CPU};
    gk_training *training = gk_training_open(&customers, &options, &device);
    gk_checkpoint checkpoint = gk_checkpoint_open(training, input.path);
    if (!gk_checkpoint_resume(&checkpoint)) {
        return;
    }
    for (int step = 0; step < 2 && gk_training_step(training); step++) {
    }
    checkpoint.path = gk_fuzz_fill(&saved, (gk_fuzz_bytes){0});
    gk_checkpoint_save(&checkpoint);
}

static void fuzz_checkpoint(const char *text) {
    gk_solver_kind solver = strstr(text, "\nfirst-objective") ? GK_SOLVER_SGD : GK_SOLVER_AUTO;
    gk_fuzz_outcome outcome = gk_fuzz_attempt(resume, &solver);
    if (solver == GK_SOLVER_AUTO && strstr(outcome.message, "with other flags;")) {
        gk_fuzz_attempt(resume, &(gk_solver_kind){GK_SOLVER_LBFGS});
    }
}

static void fuzz_model(void) {
    bool was_read = false;
    gk_fuzz_outcome outcome = gk_fuzz_attempt(save_model, &was_read);
    GK_FUZZ_REQUIRE(!outcome.too_large, "memory was spent on what a count promised");
    GK_FUZZ_REQUIRE(!was_read || !outcome.status, "a saved model is refused: %s", outcome.message);
    GK_FUZZ_REQUIRE(outcome.leaks == 0, "%zu allocations leaked", outcome.leaks);
    if (was_read) {
        gk_fuzz_attempt(score_a_row, NULL);
        gk_fuzz_attempt(start_kmeans, NULL);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    enum { CHECKSUM_ROOM = sizeof "crc32 12345678\n" };
    if (!customers.model) {
        read_customers();
    }
    char *text = memcpy(gk_alloc_zeroed(size + CHECKSUM_ROOM, 1), data, size);
    bool is_model = strncmp(text, "gk-model ", strlen("gk-model ")) == 0;
    if (is_model && !strstr(text, "\ncrc32 ")) {
        size +=
            (size_t)snprintf(text + size, CHECKSUM_ROOM, "crc32 %08lx\n", crc32_z(0, data, size));
    }
    gk_fuzz_fill(&input, (gk_fuzz_bytes){text, size});
    if (!is_model) {
        gk_fuzz_attempt(start_kmeans, NULL);
    } else if (strstr(text, "\nkind checkpoint\nkernel")) {
        fuzz_checkpoint(text);
    } else {
        fuzz_model();
    }
    free(text);
    return 0;
}
