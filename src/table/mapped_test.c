// Mapped tables, against the values that were written and against copied tables.
#include "common/memory.h"
#include "rows/column_stats.h"
#include "rows/row_access.h"
#include "runtime/parallel.h"
#include "runtime/temporary.h"
#include "table/array/array.h"
#include "testing/files.h"
#include "testing/table_files.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <zlib.h>

enum { MOST_FILES = 300, LABEL_COLUMN = 0, WEIGHT_COLUMN = 1 };

// Raw files in the current directory.
typedef struct {
    gk_read_options options;
    char names[MOST_FILES][16];
    const char *paths[MOST_FILES];
    size_t count;
    size_t rows;
} file_set;

static double value_at(size_t row, size_t column) {
    gk_test_random random = {row * 1000 + column};
    if (column == LABEL_COLUMN) {
        return (double)gk_test_below(&random, 41) / 2 - 10;
    }
    return (float)(column == WEIGHT_COLUMN ? gk_test_uniform(&random) : gk_test_normal(&random));
}

static void put_value(FILE *file, gk_format format, double value) {
    float narrow = (float)value;
    if (format == GK_FORMAT_F64) {
        fwrite(&value, sizeof value, 1, file);
    } else {
        fwrite(&narrow, sizeof narrow, 1, file);
    }
}

static FILE *open_or_abort(const char *path, const char *mode) {
    FILE *file = fopen(path, mode);
    if (!file) {
        abort();
    }
    return file;
}

static void add_file(file_set *set, const char *header, size_t header_length, size_t rows) {
    snprintf(set->names[set->count], sizeof *set->names, "part-%u", (uint16_t)set->count);
    set->paths[set->count] = set->names[set->count];
    FILE *file = open_or_abort(set->paths[set->count++], "w");
    fwrite(header, 1, header_length, file);
    for (size_t end = set->rows + rows; set->rows < end; set->rows++) {
        for (size_t column = 0; column < set->options.width; column++) {
            put_value(file, set->options.format, value_at(set->rows, column));
        }
    }
    GK_CHECK(fclose(file) == 0);
}

// With a file of one row at each end, and one whose rows do not divide the reader's blocks.
static void write_set(file_set *set, gk_format format, size_t width) {
    *set = (file_set){.options = {.format = format, .width = width, .label = "1"}};
    const size_t rows[] = {1, 70000 / width, 2, 1024 / width + 1, 1};
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        add_file(set, "", 0, rows[i]);
    }
}

static void overwrite(const file_set *set, size_t part, size_t row, size_t column, double value) {
    FILE *file = open_or_abort(set->paths[part], "r+");
    size_t size = set->options.format == GK_FORMAT_F64 ? sizeof(double) : sizeof(float);
    GK_CHECK(fseek(file, (long)((row * set->options.width + column) * size), SEEK_SET) == 0);
    put_value(file, set->options.format, value);
    GK_CHECK(fclose(file) == 0);
}

typedef struct {
    gk_reader *reader;
    gk_table *table;
} reading;

static reading read_set(const file_set *set, bool may_map) {
    gk_read_options options = set->options;
    options.mapping = may_map ? GK_MAP_ALWAYS : GK_MAP_NEVER;
    gk_reader *reader = gk_reader_open(&options, set->paths, set->count);
    return (reading){reader, gk_reader_read_all(reader)};
}

static void release(reading read) {
    gk_table_free(read.table);
    gk_reader_close(read.reader);
}

static bool same_bytes(const void *a, const void *b, size_t length) {
    return a && b ? memcmp(a, b, length) == 0 : a == b;
}

static void check_same_texts(const gk_texts *a, const gk_texts *b) {
    GK_CHECK(a && b ? a->count == b->count && same_bytes(a->bytes, b->bytes, a->starts[a->count])
                    : a == b);
}

static void check_same_statistics(const gk_rows *rows, const gk_rows *dense) {
    gk_column_stats *found = gk_column_stats_of(rows);
    gk_column_stats *expected = gk_column_stats_of(dense);
    for (size_t i = 0; i < dense->width; i++) {
        GK_CHECK(same_bytes(&found[i], &expected[i], offsetof(gk_column_stats, lowest_bit)));
        GK_CHECK_EQUAL(found[i].lowest_bit, expected[i].lowest_bit);
    }
    free(found);
    free(expected);
}

static void check_same_rows(const gk_rows *rows, const gk_rows *dense) {
    size_t cells = dense->count * dense->width;
    size_t bytes = gk_rows_bytes(dense);
    double *scratch = gk_alloc(cells, sizeof *scratch);
    const double *seen = gk_rows_view(rows, 0, rows->count, scratch);
    for (size_t at = 0; at < cells; at++) {
        double expected = gk_rows_value(dense, at / dense->width, at % dense->width);
        GK_CHECK(seen[at] == expected &&
                 gk_rows_value(rows, at / dense->width, at % dense->width) == expected);
    }
    for (size_t at = 0, piece = 1; at < bytes; at += piece, piece = piece * 3 % 4999) {
        gk_rows_copy_bytes(rows, at, piece < bytes - at ? piece : bytes - at, (char *)scratch + at);
    }
    GK_CHECK(same_bytes(scratch, dense->values, bytes));
    free(scratch);

    const size_t chosen[] = {rows->count - 1, 0, rows->count / 2};
    gk_row_subset subset = gk_row_subset_gather(rows, chosen, 3);
    for (size_t i = 0; i < 3; i++) {
        GK_CHECK(same_bytes(gk_rows_stored(&subset.rows, i), gk_rows_stored(dense, chosen[i]),
                            bytes / dense->count));
    }
    gk_row_subset_free(&subset);
    check_same_statistics(rows, dense);
}

static void check_same_views(gk_rows rows, gk_rows dense) {
    check_same_rows(&rows, &dense);
    double *per_column = gk_alloc(dense.width + 1, sizeof *per_column);
    for (size_t column = 0; column <= dense.width; column++) {
        per_column[column] = 0.3 * (double)(column + 1);
    }
    rows = gk_rows_slice(&rows, rows.count / 3, rows.count - rows.count / 3);
    dense = gk_rows_slice(&dense, dense.count / 3, dense.count - dense.count / 3);
    rows.shift = dense.shift = per_column;
    rows.scale = dense.scale = per_column + 1;
    check_same_rows(&rows, &dense);
    free(per_column);
}

static void check_against_copy(const file_set *set, bool is_mapped) {
    reading found = read_set(set, true);
    reading expected = read_set(set, false);
    const gk_table *a = found.table;
    const gk_table *b = expected.table;
    GK_CHECK_EQUAL(a->rows.parts != NULL, is_mapped);
    GK_CHECK(!b->rows.parts);
    if (GK_CHECK(a->rows.count == b->rows.count && a->rows.width == b->rows.width &&
                 a->rows.type == b->rows.type && a->input_count == b->input_count)) {
        check_same_views(a->rows, b->rows);
        check_same_texts(a->labels, b->labels);
        check_same_texts(a->ids, b->ids);
        GK_CHECK(same_bytes(a->weights, b->weights, b->rows.count * sizeof(double)));
        GK_CHECK(same_bytes(a->input_rows, b->input_rows, b->rows.count * sizeof(size_t)));
        GK_CHECK(same_bytes(a->schema->means, b->schema->means, b->rows.width * sizeof(double)));
        GK_CHECK_TEXT(gk_table_place(a, 2).text, gk_table_place(b, 2).text);
    }
    gk_table_check_files(a);
    release(found);
    release(expected);
}

// For a set whose features follow its label and its weight.
static void check_against_written(const file_set *set) {
    reading read = read_set(set, true);
    const gk_table *table = read.table;
    GK_CHECK(table->rows.parts && table->rows.count == set->rows);
    for (size_t row = 0; row < table->rows.count; row++) {
        char label[32];
        snprintf(label, sizeof label, "%g", value_at(row, LABEL_COLUMN));
        GK_CHECK_TEXT(gk_texts_at(table->labels, row), label);
        GK_CHECK_NEAR(table->weights[row], value_at(row, WEIGHT_COLUMN), 0);
        for (size_t column = 0; column < table->rows.width; column++) {
            GK_CHECK_NEAR(gk_rows_value(&table->rows, row, column), value_at(row, column + 2), 0);
        }
    }
    release(read);
}

static void raw_files_are_mapped(void) {
    const size_t widths[] = {4, 9, 259};
    for (size_t i = 0; i < 6; i++) {
        gk_test_context("width %zu, float%d", widths[i / 2], i % 2 ? 64 : 32);
        file_set set;
        write_set(&set, i % 2 ? GK_FORMAT_F64 : GK_FORMAT_F32, widths[i / 2]);
        set.options.weight = "2";
        check_against_written(&set);
        set.options.id = "last";
        check_against_copy(&set, true);
        set.options.label = set.options.weight = set.options.id = NULL;
        set.options.missing = GK_MISSING_MEAN;
        check_against_copy(&set, true);
    }
}

static void npy_is_mapped_if_its_values_are_aligned(void) {
    for (int length = 70; length <= 71; length++) {
        char header[128] = "\x93NUMPY\1";
        header[8] = (char)length;
        snprintf(header + 10, sizeof header - 10, "%-*s", length,
                 "{'descr': '=f4', 'fortran_order': False, 'shape': (9, 5), }");
        file_set set = {.options = {.format = GK_FORMAT_NPY, .width = 5, .label = "last"}};
        add_file(&set, header, 10 + (size_t)length, 9);
        add_file(&set, header, 10 + (size_t)length, 9);
        check_against_copy(&set, length == 70);
    }
}

static void labels_keep_their_spelling(void) {
    const double labels[] = {-0.0, 0, -7, 2.5, 1e6, 0x1p24, -0x1p24, 0x1p40, 1e20, NAN, INFINITY};
    const size_t count = sizeof labels / sizeof *labels;
    file_set set = {.options = {.format = GK_FORMAT_F32, .width = 2, .label = "1"}};
    add_file(&set, "", 0, count);
    for (size_t row = 0; row < count; row++) {
        overwrite(&set, 0, row, LABEL_COLUMN, labels[row]);
    }
    reading read = read_set(&set, true);
    for (size_t row = 0; row < count; row++) {
        float label = (float)labels[row];
        gk_buffer text = {0};
        gk_add_element_text(&text, (gk_element_type){sizeof label, 'f', false}, (char *)&label);
        GK_CHECK_TEXT(gk_texts_at(read.table->labels, row),
                      isnan(label) ? "" : gk_buffer_text(&text));
        gk_buffer_release(&text);
    }
    release(read);
}

static void what_needs_changing_is_copied(void) {
    const gk_read_options changes[] = {
        {.precision = 64}, {.ignore = "4"}, {.columns = "3,2"}, {.categorical = "1"}};
    for (size_t i = 0; i < sizeof changes / sizeof *changes; i++) {
        gk_test_context("change %zu", i);
        file_set set = {.options = changes[i]};
        set.options.format = GK_FORMAT_F32;
        set.options.width = 6;
        add_file(&set, "", 0, 50);
        check_against_copy(&set, false);
    }
}

static void a_later_file_can_end_the_mapping(void) {
    file_set set;
    write_set(&set, GK_FORMAT_F32, 40);
    const float row[40] = {1, 2, 3};
    gzFile compressed = gzopen(set.paths[2], "w");
    GK_CHECK(gzwrite(compressed, row, sizeof row) > 0 && gzclose(compressed) == Z_OK);
    check_against_copy(&set, false);

    gk_test_file pipe;
    gk_test_offer(&pipe, &(gk_buffer){(char *)row, .length = sizeof row}, sizeof row);
    reading expected = read_set(&set, false);
    set.paths[2] = pipe.path;
    reading found = read_set(&set, true);
    GK_CHECK(same_bytes(found.table->rows.values, expected.table->rows.values,
                        gk_rows_bytes(&expected.table->rows)));
    release(found);
    release(expected);
    gk_test_close(&pipe);
}

static void missing_values_end_the_mapping(void) {
    file_set set;
    write_set(&set, GK_FORMAT_F32, 40);
    set.options.ignore = "last";
    set.options.missing = GK_MISSING_SKIP;
    overwrite(&set, 1, 1700, 39, NAN);
    check_against_copy(&set, true);
    overwrite(&set, 3, 7, 38, NAN);
    check_against_copy(&set, false);
    set.options.missing = GK_MISSING_MEAN;
    check_against_copy(&set, false);
}

static void read_mapped(void *set) {
    read_set(set, true);
}

static void read_copied(void *set) {
    read_set(set, false);
}

static void check_failure(void (*body)(void *set), file_set *set, int status, const char *message) {
    gk_test_outcome outcome = gk_test_in_child(body, set);
    GK_CHECK_EQUAL(outcome.status, status);
    GK_CHECK_TEXT(outcome.errors, message);
}

static void check_bad_data(file_set *set, const char *message) {
    check_failure(read_mapped, set, GK_EXIT_DATA, message);
    check_failure(read_copied, set, GK_EXIT_DATA, message);
}

// Each fault lies before the last, so it is the one to be named.
static void bad_data_gets_the_same_messages(void) {
    file_set set;
    write_set(&set, GK_FORMAT_F32, 40);
    set.options.weight = "2";
    GK_CHECK(truncate(set.paths[4], 0) == 0);
    check_bad_data(&set, "gk: part-4 is empty\n");
    GK_CHECK(truncate(set.paths[3], 100) == 0);
    check_bad_data(&set, "gk: part-3 is cut off in row 0, or its rows do not have 40 values\n");
    GK_CHECK(truncate(set.paths[2], 200) == 0);
    check_bad_data(&set, "gk: part-2 is cut off in row 1, or its rows do not have 40 values\n");
    overwrite(&set, 1, 1749, 39, INFINITY);
    check_bad_data(&set, "gk: part-1: row 1749: column \"c40\": \"inf\" is infinite\n");
    overwrite(&set, 1, 5, WEIGHT_COLUMN, -1);
    check_bad_data(&set, "gk: part-1: row 5: column \"c2\": \"-1\" is a negative weight\n");
    overwrite(&set, 0, 0, 2, NAN);
    check_bad_data(&set, "gk: part-0: row 0: column \"c3\": \"nan\" is a missing value; see "
                         "--missing skip and --missing mean\n");
}

static void read_with_few_descriptors(void *set) {
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){32, 32});
    _exit(read_set(set, true).table->rows.parts ? 0 : 1);
}

static void files_may_outnumber_descriptors(void) {
    file_set set = {.options = {.format = GK_FORMAT_F32, .width = 3, .label = "1", .weight = "2"}};
    for (size_t i = 0; i < MOST_FILES; i++) {
        add_file(&set, "", 0, i == 100 ? 50000 : 1 + i % 3);
    }
    check_failure(read_with_few_descriptors, &set, 0, "");
    check_against_written(&set);
}

static gk_table *start_work(const file_set *set) {
    static gk_temporary output;
    gk_table *table = read_set(set, true).table;
    if (!gk_temporary_create(&output, "out/model", 0600)) {
        abort();
    }
    return table;
}

static void cut_and_read(void *context) {
    const file_set *set = context;
    gk_table *table = start_work(set);
    if (truncate(set->paths[1], 5000) == 0) {
        free(gk_column_stats_of(&table->rows));
    }
}

static void cut_within_a_page(void *context) {
    const file_set *set = context;
    gk_table *table = start_work(set);
    if (truncate(set->paths[2], 160) == 0) {
        gk_table_check_files(table);
    }
}

static void replace_and_read(void *context) {
    const file_set *set = context;
    gk_table *table = read_set(set, true).table;
    if (rename(set->paths[0], set->paths[1]) != 0) {
        abort();
    }
    free(gk_column_stats_of(&table->rows));
    gk_table_check_files(table);
}

static void receive_unrelated_bus_error(void *set) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    start_work(set);
    raise(SIGBUS);
}

static void a_cut_file_is_named_and_leaves_nothing_behind(void) {
    GK_CHECK(mkdir("out", 0700) == 0);
    file_set set;
    write_set(&set, GK_FORMAT_F32, 40);
    check_failure(receive_unrelated_bus_error, &set, 128 + SIGBUS, "");
    check_failure(cut_within_a_page, &set, GK_EXIT_IO,
                  "gk: part-2 changed while it was being read\n");
    check_failure(cut_and_read, &set, GK_EXIT_IO,
                  "gk: cannot read part-1: it was cut while in use, or its disk failed\n");
    GK_CHECK_EQUAL(gk_test_count_files("out"), 0);
    write_set(&set, GK_FORMAT_F32, 40);
    check_failure(replace_and_read, &set, 0, "");
}

int main(void) {
    gk_test_enter_scratch();
    gk_set_thread_count(3);
    // These three fork, which is safe only until this process starts its threads.
    GK_RUN(bad_data_gets_the_same_messages);
    GK_RUN(a_cut_file_is_named_and_leaves_nothing_behind);
    GK_RUN(files_may_outnumber_descriptors);
    GK_RUN(raw_files_are_mapped);
    GK_RUN(npy_is_mapped_if_its_values_are_aligned);
    GK_RUN(labels_keep_their_spelling);
    GK_RUN(what_needs_changing_is_copied);
    GK_RUN(a_later_file_can_end_the_mapping);
    GK_RUN(missing_values_end_the_mapping);
    gk_test_leave_scratch();
    return gk_test_finish();
}
