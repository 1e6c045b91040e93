#include "runtime/parallel.h"
#include "table/array/array.h"
#include "table/write/matrix_writer.h"
#include "testing/table_files.h"

typedef struct {
    char kind;
    size_t size;
    bool big_endian;
    bool by_column;
    size_t rows;
    size_t width;
} array_case;

static double value_at(const array_case *test, size_t row, size_t column) {
    double value = (double)((row * 31 + column * 7) % (test->kind == 'b' ? 2 : 200));
    return test->kind == 'f' ? (value - 100) / 8 : test->kind == 'i' ? value - 100 : value;
}

static uint64_t bits_of(const array_case *test, double value) {
    if (test->kind != 'f') {
        return (uint64_t)(int64_t)value;
    }
    if (value == 0) {
        return 0;
    }
    int fraction_bits = test->size == 2 ? 10 : test->size == 4 ? 23 : 52;
    int bias = test->size == 2 ? 15 : test->size == 4 ? 127 : 1023;
    int exponent = ilogb(value);
    return (uint64_t)(value < 0) << (8 * test->size - 1) |
           (uint64_t)(exponent + bias) << fraction_bits |
           (uint64_t)ldexp(ldexp(fabs(value), -exponent) - 1, fraction_bits);
}

static void add_bits(gk_buffer *bytes, uint64_t bits, size_t size, bool big_endian) {
    for (size_t i = 0; i < size; i++) {
        gk_buffer_add_byte(bytes, (char)(bits >> 8 * (big_endian ? size - 1 - i : i)));
    }
}

static void add_header(gk_buffer *bytes, const array_case *test, gk_format format) {
    if (format == GK_FORMAT_NPY) {
        char header[128];
        int length = snprintf(header, sizeof header,
                              "{'descr': '%c%c%zu', 'fortran_order': %s, 'shape': (%zu, %zu), }\n",
                              test->big_endian ? '>' : '<', test->kind, test->size,
                              test->by_column ? "True" : "False", test->rows, test->width);
        gk_buffer_add(bytes, "\x93NUMPY\2", 8);
        add_bits(bytes, (uint64_t)length, 4, false);
        gk_buffer_add_text(bytes, header);
    } else if (format == GK_FORMAT_IDX) {
        add_bits(bytes, test->kind == 'u' ? 0x0803 : 0x0D03, 4, true);
        add_bits(bytes, test->rows, 4, true);
        add_bits(bytes, 1, 4, true);
        add_bits(bytes, test->width, 4, true);
    }
}

static gk_buffer make_file(const array_case *test, gk_format format) {
    gk_buffer bytes = {0};
    add_header(&bytes, test, format);
    bool vecs = format == GK_FORMAT_FVECS || format == GK_FORMAT_IVECS || format == GK_FORMAT_BVECS;
    for (size_t at = 0; at < test->rows * test->width; at++) {
        size_t row = test->by_column ? at % test->rows : at / test->width;
        size_t column = test->by_column ? at / test->rows : at % test->width;
        add_bits(&bytes, test->width, vecs && column == 0 ? 4 : 0, false);
        add_bits(&bytes, bits_of(test, value_at(test, row, column)), test->size, test->big_endian);
    }
    return bytes;
}

static void check_rows(const array_case *test, const gk_table *table) {
    for (size_t row = 0; row < table->rows.count; row++) {
        size_t file_row = table->first_input_row + row;
        for (size_t column = 0; column < table->rows.width; column++) {
            GK_CHECK_NEAR(gk_rows_value(&table->rows, row, column),
                          value_at(test, file_row, column), 0);
        }
        if (table->labels) {
            GK_CHECK_NEAR(strtod(gk_texts_at(table->labels, row), NULL),
                          value_at(test, file_row, test->width - 1), 0);
        }
    }
}

static void check_case(array_case test, gk_format format) {
    gk_buffer bytes = make_file(&test, format);
    gk_test_random random = {test.size};
    for (int way = 0; way < 8; way++) {
        gk_test_context("%c%zu, format %d, way %d", test.kind, test.size, (int)format, way);
        bool streaming = way & 2;
        gk_test_file file;
        gk_test_offer(&file, &bytes, way & 1 ? 50000 : 0);
        gk_read_options options = {
            .format = format, .width = test.width, .label = way & 4 ? "last" : NULL};
        gk_reader *reader =
            (streaming ? gk_reader_open_stream : gk_reader_open)(&options, &file.path, 1);
        size_t rows = 0;
        for (gk_table *table; (table = gk_test_next_table(reader, streaming, rows, &random));) {
            bool wide = test.kind == 'f' ? test.size == 8 : streaming && test.size > 2;
            gk_value_type type = table->rows.type;
            if (gk_value_size(type) < sizeof(float)) { // only as the file has it
                GK_CHECK_EQUAL(gk_value_size(type), test.size);
            } else {
                GK_CHECK_EQUAL(type, wide ? GK_FLOAT64 : GK_FLOAT32);
                GK_CHECK(test.size > 1 || test.kind == 'b');
            }
            GK_CHECK_EQUAL(table->rows.width, test.width - (options.label != NULL));
            check_rows(&test, table);
            rows += table->rows.count;
            gk_table_free(table);
        }
        GK_CHECK_EQUAL(rows, test.rows);
        gk_reader_close(reader);
        gk_test_close(&file);
    }
    gk_buffer_release(&bytes);
}

static void npy_of_every_type_and_order(void) {
    static const char *const types[] = {"b1", "u1", "i1", "u2", "i2", "u4",
                                        "i4", "u8", "i8", "f2", "f4", "f8"};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        for (int order = 0; order < 4; order++) {
            check_case(
                (array_case){types[i][0], (size_t)(types[i][1] - '0'), order & 1, order & 2, 37, 5},
                GK_FORMAT_NPY);
        }
    }
}

static void large_files_of_every_format(void) {
    gk_set_thread_count(3);
    check_case((array_case){'f', 4, false, false, 5001, 33}, GK_FORMAT_NPY);
    check_case((array_case){'i', 8, true, true, 5001, 33}, GK_FORMAT_NPY);
    check_case((array_case){'u', 1, true, false, 9001, 64}, GK_FORMAT_IDX);
    check_case((array_case){'f', 4, true, false, 5001, 33}, GK_FORMAT_IDX);
    check_case((array_case){'f', 4, false, false, 5001, 33}, GK_FORMAT_FVECS);
    check_case((array_case){'i', 4, false, false, 5001, 33}, GK_FORMAT_IVECS);
    check_case((array_case){'u', 1, false, false, 9001, 63}, GK_FORMAT_BVECS);
    check_case((array_case){'f', 4, false, false, 3, 70001}, GK_FORMAT_F32);
    check_case((array_case){'f', 8, false, false, 5001, 33}, GK_FORMAT_F64);
}

static void half_precision_extremes(void) {
    const uint16_t bits[] = {0x0001, 0x03FF, 0x7BFF, 0xFC00, 0x7E00};
    double values[5];
    gk_decode_elements((gk_element_type){2, 'f', false}, (const char *)bits, 2, 5, values);
    GK_CHECK(values[0] == 0x1p-24 && values[1] == 1023 * 0x1p-24 && values[2] == 65504);
    GK_CHECK(values[3] == -INFINITY && isnan(values[4]));
}

static void write_npy(gk_test_file *file, gk_npy_type type, const void *values, size_t rows) {
    gk_test_open_file(file, "", 0);
    gk_output *output = gk_output_open(file->path);
    gk_write_npy_header(output, type, rows, 2);
    gk_output_write(output, values,
                    rows * 2 * (type == GK_NPY_FLOAT32 || type == GK_NPY_INT32 ? 4 : 8));
    gk_output_close(output);
}

static void files_of_different_types_lose_nothing(void) {
    gk_test_file files[2];
    write_npy(&files[0], GK_NPY_FLOAT32, (float[]){0.1F, 2, 3, 4}, 2);
    write_npy(&files[1], GK_NPY_INT64, (int64_t[]){16777217, -6}, 1);
    const char *paths[] = {files[0].path, files[1].path};
    const double expected[] = {0.1F, 2, 3, 4, 16777217, -6};
    for (size_t first = 0; first < 2; first++) {
        gk_reader *reader = gk_reader_open(&(gk_read_options){0}, paths + first, 2 - first);
        gk_table *table = gk_reader_read_all(reader);
        for (size_t at = 4 * first; at < 6; at++) {
            GK_CHECK_NEAR(gk_rows_value(&table->rows, at / 2 - 2 * first, at % 2), expected[at], 0);
        }
        gk_table_free(table);
        gk_reader_close(reader);
    }
    gk_test_close(&files[0]);
    gk_test_close(&files[1]);
}

int main(void) {
    GK_RUN(npy_of_every_type_and_order);
    GK_RUN(large_files_of_every_format);
    GK_RUN(half_precision_extremes);
    GK_RUN(files_of_different_types_lose_nothing);
    return gk_test_finish();
}
