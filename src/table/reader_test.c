// Schemas, coprocesses and the observer.
#include "common/error.h"
#include "runtime/parallel.h"
#include "testing/table_files.h"

enum { HANG_SECONDS = 60, OBSERVED_ROWS = 300000 };

typedef struct {
    gk_test_file file;
    gk_reader *reader;
    gk_table *table;
} loaded;

static void load(loaded *result, const char *text, gk_read_options options) {
    gk_test_open_file(&result->file, text, strlen(text));
    result->reader = gk_reader_open(&options, &result->file.path, 1);
    result->table = gk_reader_read_all(result->reader);
}

static void unload(loaded *result) {
    gk_table_free(result->table);
    gk_reader_close(result->reader);
    gk_test_close(&result->file);
}

// As "1 2/3 4".
static const char *values_of(const gk_table *table) {
    static char text[256];
    int length = 0;
    for (size_t at = 0; at < table->rows.count * table->rows.width; at++) {
        size_t column = at % table->rows.width;
        length += snprintf(text + length, sizeof text - (size_t)length, "%c%g", column ? ' ' : '/',
                           gk_rows_value(&table->rows, at / table->rows.width, column));
    }
    return text + 1;
}

static void check_values(const char *text, gk_read_options options, const char *values,
                         const char *label) {
    gk_test_context("%s", text);
    loaded second;
    load(&second, text, options);
    GK_CHECK_TEXT(values_of(second.table), values);
    GK_CHECK_TEXT(second.table->labels ? gk_texts_at(second.table->labels, 0) : "", label);
    unload(&second);
}

static void second_table_is_matched_by_name_or_position(void) {
    loaded first;
    gk_read_options flags = {.ignore = "note", .label = "last"};
    load(&first, "note,x,y,kind\nhi,1,2,a\n", flags);
    gk_read_options model = {.schema = first.table->schema};
    flags.schema = model.schema;
    check_values("Y ,extra,x\n4,e,3\n", model, "3 4", "");
    check_values("kind,y,x\nb,4,3\n", model, "3 4", "b");
    check_values("3,4\n", model, "3 4", "");
    check_values("ho,3,4,b\n", model, "3 4", "b");
    check_values("x,y\n3,4\n", flags, "3 4", "");
    check_values("3,4\n", flags, "3 4", "");
    check_values("3,4,b\n", flags, "3 4", "b");
    unload(&first);
}

typedef struct {
    const char *text;
    gk_read_options options;
} attempt;

static void try_loading(void *context) {
    const attempt *what = context;
    loaded result;
    load(&result, what->text, what->options);
}

static void check_refused(const char *text, gk_read_options options, const char *part) {
    gk_test_outcome outcome = gk_test_in_child(try_loading, &(attempt){text, options});
    GK_CHECK_EQUAL(outcome.status, GK_EXIT_DATA);
    GK_CHECK_THAT(strstr(outcome.errors, part), "%s", outcome.errors);
}

static void mismatch_names_the_columns(void) {
    loaded first;
    load(&first, "x,y,z\n1,2,3\n", (gk_read_options){0});
    gk_read_options options = {.schema = first.table->schema, .refuse_extra_columns = true};
    check_refused("y,w\n1,2\n", options, "lacks the feature columns \"x\", \"z\"");
    check_refused("x,y,z,w\n1,2,3,4\n", options, "not among the features: \"w\"");
    check_refused("1,2\n", options, "2 feature columns, not the 3 expected: \"x\", \"y\", \"z\"");
    unload(&first);
}

static void categories_and_means_come_from_the_schema(void) {
    loaded first;
    gk_read_options options = {.categorical = "c", .missing = GK_MISSING_MEAN};
    load(&first, "c,x\nred,1\nblue,NA\nred,5\nred,3\n?,3\n", options);
    GK_CHECK_TEXT(values_of(first.table), "0 1 1/1 0 3/0 1 5/0 1 3/0.25 0.75 3");
    char **names = gk_schema_feature_names(first.table->schema);
    GK_CHECK_TEXT(names[0], "c=blue");
    GK_CHECK_TEXT(names[2], "x");
    free(names);
    options = (gk_read_options){.schema = first.table->schema, .missing = GK_MISSING_MEAN};
    check_values("x,c\n,green\n9,blue\n", options, "0 0 3/1 0 9", "");
    unload(&first);
}

// Sends each message only after the one before has been answered.
static void converse(const gk_schema *schema, const char *opening, const char *first_answer,
                     const char *message, const char *answer) {
    gk_test_context("%s", opening);
    gk_test_file pipe;
    gk_test_open_pipe(&pipe);
    gk_test_write(pipe.writing_end, opening, strlen(opening));
    gk_reader *reader = gk_reader_open_stream(&(gk_read_options){.schema = schema}, &pipe.path, 1);
    gk_table *first = gk_reader_next(reader, 100);
    gk_test_write(pipe.writing_end, message, strlen(message));
    gk_table *second = gk_reader_next(reader, 100);
    GK_CHECK_TEXT(values_of(first), first_answer);
    GK_CHECK_TEXT(values_of(second), answer);
    close(pipe.writing_end);
    GK_CHECK(!gk_reader_next(reader, 100));
    gk_table_free(first);
    gk_table_free(second);
    gk_reader_close(reader);
    gk_test_close(&pipe);
}

static void coprocess_is_answered_row_by_row(void) {
    alarm(HANG_SECONDS);
    loaded first;
    load(&first, "name,x,y\nann,1,2\n", (gk_read_options){.ignore = "name"});
    const gk_schema *schema = first.table->schema;
    converse(schema, "1,2\n", "1 2", "3,4\n5,6\n", "3 4/5 6");
    converse(schema, "bob,1,2\r\n", "1 2", "\r\ncy,3,4\r\n", "3 4");
    converse(schema, "y,x\n1,2\n3,", "2 1", "4\n", "4 3");
    converse(schema, "1;2\n", "1 2", "3,5;4\n", "3.5 4");
    converse(schema, "1 2\n", "1 2", "3 4\n", "3 4");
    converse(NULL, "7\n", "7", "8\n", "8");
    unload(&first);
    alarm(0);
}

typedef struct {
    size_t estimate;
    const double *values;
    size_t capacity;
    size_t ready;
    size_t calls;
    bool broke_promise;
} observations;

static bool on_estimate(void *context, size_t rows, size_t width) {
    ((observations *)context)->estimate = rows * width;
    return true;
}

static void on_ready(void *context, const void *values, size_t capacity, size_t ready) {
    observations *seen = context;
    seen->broke_promise |=
        ready <= seen->ready || seen->estimate == 0 ||
        (seen->calls++ && (values != seen->values || capacity != seen->capacity));
    seen->values = values;
    for (size_t at = seen->ready / sizeof(double); at < ready / sizeof(double); at++) {
        seen->broke_promise |= seen->values[at] != (double)(at + 3);
    }
    seen->capacity = capacity;
    seen->ready = ready;
}

static void observer_sees_a_growing_final_prefix(void) {
    gk_buffer text = {0};
    for (size_t row = 0; row < OBSERVED_ROWS; row++) {
        char line[64];
        snprintf(line, sizeof line, "%zu,%zu\n", 2 * row + 3, 2 * row + 4);
        gk_buffer_add_text(&text, line);
    }
    for (size_t threads = 1; threads <= 4; threads += 3) {
        gk_set_thread_count(threads);
        observations seen = {0};
        loaded result;
        load(&result, gk_buffer_text(&text),
             (gk_read_options){.observer = {&seen, on_estimate, .rows_ready = on_ready}});
        GK_CHECK(!seen.broke_promise && (threads > 1 || seen.calls > 1));
        GK_CHECK(seen.values == result.table->rows.values);
        GK_CHECK_EQUAL(seen.ready, gk_rows_bytes(&result.table->rows));
        GK_CHECK_EQUAL(seen.capacity, seen.ready);
        unload(&result);
    }
    gk_buffer_release(&text);
}

int main(void) {
    gk_set_quiet(true);
    gk_set_thread_count(1); // until the tests that fork are over
    GK_RUN(second_table_is_matched_by_name_or_position);
    GK_RUN(mismatch_names_the_columns);
    GK_RUN(categories_and_means_come_from_the_schema);
    GK_RUN(coprocess_is_answered_row_by_row);
    GK_RUN(observer_sees_a_growing_final_prefix);
    return gk_test_finish();
}
