// Writes random tables in random dialects and encodings, and checks that they read and write back
// as they were made: from files and pipes, whole and in batches, on any number of threads.
#include "common/memory.h"
#include "runtime/parallel.h"
#include "table/write/row_writer.h"
#include "testing/table_files.h"

#include <iconv.h>

enum { MOST_COLUMNS = 9 };

typedef struct {
    gk_test_random random;
    char delimiter;
    char decimal;
    const char *ending;
    size_t rows;
    size_t width;
    size_t id_column;
    size_t longest_id;
    const char *encoding;
    const char *thousands;           // or NULL
    const char *units[MOST_COLUMNS]; // "" for a column without one

    gk_buffer text;
    gk_buffer expected_output;
    gk_texts ids;
    double *values; // NaN in a row that is to be skipped
    size_t *lines;
    size_t line;
} made_table;

static bool one_in(made_table *made, size_t n) {
    return gk_test_below(&made->random, n) == 0;
}

// Adds the output of printf as a spreadsheet might show it.
static void add_formatted(made_table *made, const char *plain, const char *unit) {
    if (*plain == '-') {
        bool typeset = strcmp(made->encoding, "CP1252") != 0 && one_in(made, 10);
        gk_buffer_add_text(&made->text, typeset ? "−" : "-");
        plain++;
    }
    bool unit_leads = *unit != '%' && one_in(made, 2);
    gk_buffer_add_text(&made->text, unit_leads ? unit : "");
    size_t whole = strchr(plain, 'e') ? 0 : strspn(plain, "0123456789");
    for (size_t at = 0; plain[at]; at++) {
        if (made->thousands && at > 0 && at < whole && (whole - at) % 3 == 0) {
            gk_buffer_add_text(&made->text, made->thousands);
        }
        gk_buffer_add_byte(&made->text, (char)(plain[at] == '.' ? made->decimal : plain[at]));
    }
    gk_buffer_add_text(&made->text, unit_leads ? "" : unit);
}

static double value_of(const char *plain, const char *unit) {
    const char *exponent = strchr(plain, 'e');
    char scaled[96];
    snprintf(scaled, sizeof scaled, "%.*se%ld", (int)strcspn(plain, "e"), plain,
             (exponent ? strtol(exponent + 1, NULL, 10) : 0) - (*unit == '%' ? 2 : 0));
    return strtod(scaled, NULL);
}

static void add_number(made_table *made, double *value, const char *unit) {
    char text[64];
    int digits = 1 + (int)gk_test_below(&made->random, 17);
    double number =
        gk_test_normal(&made->random) * pow(10, (double)gk_test_below(&made->random, 7));
    bool first_row = value < made->values + made->width;
    snprintf(text, sizeof text, one_in(made, 2) && !first_row ? "%.*g" : "%.*f",
             first_row ? 2 : digits, number);
    bool missing = !first_row && one_in(made, 200);
    *value = missing ? NAN : value_of(text, unit);
    bool holds_delimiter = made->decimal == made->delimiter ||
                           (made->thousands && *made->thousands == made->delimiter);
    const char *around = holds_delimiter || one_in(made, 50)          ? "\""
                         : one_in(made, 50) && made->delimiter != ' ' ? " "
                                                                      : "";
    gk_buffer_add_text(&made->text, around);
    if (missing) {
        gk_buffer_add_text(&made->text, "NA");
    } else {
        add_formatted(made, text, unit);
    }
    gk_buffer_add_text(&made->text, around);
}

static void add_id(made_table *made) {
    bool quoted = one_in(made, 3);
    const char *alphabet = quoted ? "ab1\"\",;\t| \n\r" : "ab1\"";
    gk_buffer id = {0};
    gk_buffer_add_byte(&id, 'k');
    for (size_t n = gk_test_below(&made->random, made->longest_id); n > 0; n--) {
        gk_buffer_add_byte(&id, alphabet[gk_test_below(&made->random, strlen(alphabet))]);
    }
    gk_buffer_add_text(&id, one_in(made, 4) ? "é€" : "");
    gk_buffer_add_text(&made->text, quoted ? "\"" : "");
    for (size_t at = 0; at < id.length; at++) {
        gk_buffer_add_text(&made->text, quoted && id.bytes[at] == '"' ? "\"" : "");
        gk_buffer_add_byte(&made->text, id.bytes[at]);
        made->line += id.bytes[at] == made->ending[strlen(made->ending) - 1];
    }
    gk_buffer_add_text(&made->text, quoted ? "\"" : "");
    gk_texts_add(&made->ids, id.bytes, id.length);
    gk_buffer_release(&id);
}

static void end_record(made_table *made, size_t start, const char *result) {
    gk_buffer_add(&made->expected_output, made->text.bytes + start, made->text.length - start);
    gk_buffer_add_byte(&made->expected_output, made->delimiter);
    gk_buffer_add_text(&made->expected_output, result);
    gk_buffer_add_text(&made->expected_output, made->ending);
    gk_buffer_add_text(&made->text, made->ending);
    made->line++;
}

static bool is_complete(const made_table *made, size_t row) {
    bool complete = true;
    for (size_t column = 0; column < made->width; column++) {
        complete &= !isnan(made->values[row * made->width + column]);
    }
    return complete;
}

static void add_row(made_table *made, size_t row) {
    for (; one_in(made, 40); made->line++) {
        gk_buffer_add_text(&made->text, made->ending);
    }
    made->lines[row] = made->line;
    size_t start = made->text.length;
    double *value = &made->values[row * made->width];
    for (size_t column = 0; column <= made->width; column++) {
        gk_buffer_add(&made->text, &made->delimiter, column > 0);
        if (column == made->id_column) {
            add_id(made);
        } else {
            add_number(made, value++, made->units[column]);
        }
    }
    char result[32];
    snprintf(result, sizeof result, "%zu", row);
    end_record(made, start, is_complete(made, row) ? result : made->delimiter == ' ' ? "NA" : "");
}

// Half of the tables have plain numbers, which take the parser's fast path.
static void choose_notation(made_table *made) {
    static const char *const units[] = {"", "%", "$", "€"};
    const char *separators[] = {NULL, made->decimal == ',' ? "." : ",", "'", "\xc2\xa0"};
    bool formatted = one_in(made, 2);
    made->thousands = formatted ? separators[gk_test_below(&made->random, 4)] : NULL;
    for (size_t column = 0; column < MOST_COLUMNS; column++) {
        made->units[column] = formatted ? units[gk_test_below(&made->random, 4)] : "";
    }
}

static void encode(gk_buffer *text, const char *encoding) {
    gk_buffer encoded = {0};
    size_t room = 2 * text->length;
    char *from = text->bytes;
    char *into = gk_buffer_room(&encoded, room);
    iconv_t converter = iconv_open(encoding, "UTF-8");
    GK_CHECK(iconv(converter, &from, &text->length, &into, &room) == 0);
    iconv_close(converter);
    encoded.length = (size_t)(into - encoded.bytes);
    gk_buffer_release(text);
    *text = encoded;
}

static made_table make_table(uint64_t seed, size_t rows, size_t longest_id) {
    static const char *const endings[] = {"\n", "\r\n", "\r"};
    static const char *const encodings[] = {"UTF-8", "CP1252", "UTF-16LE", "UTF-16BE"};
    made_table made = {.random = {seed}, .rows = rows, .longest_id = longest_id, .line = 1};
    made.delimiter = ",;\t| "[seed % 5];
    made.decimal = one_in(&made, 2) ? ',' : '.';
    made.encoding = encodings[seed % 4];
    choose_notation(&made);
    if (strcmp(made.encoding, "CP1252") != 0 && one_in(&made, 2)) {
        gk_buffer_add_text(&made.text, "\xef\xbb\xbf");
    }
    made.ending = endings[seed % 3];
    made.width = 1 + gk_test_below(&made.random, MOST_COLUMNS - 1);
    made.id_column = gk_test_below(&made.random, made.width + 1);
    made.values = gk_alloc(rows * made.width, sizeof(double));
    made.lines = gk_alloc(rows, sizeof(size_t));
    for (size_t column = 0; column <= made.width; column++) {
        char name[] = {'x', (char)('0' + column), 0};
        gk_buffer_add(&made.text, &made.delimiter, column > 0);
        gk_buffer_add_text(&made.text, column == made.id_column ? "key" : name);
    }
    end_record(&made, 0, "n");
    for (size_t row = 0; row < rows; row++) {
        add_row(&made, row);
    }
    made.text.length -= one_in(&made, 2) ? strlen(made.ending) : 0;
    encode(&made.text, made.encoding);
    encode(&made.expected_output, made.encoding);
    return made;
}

// Returns each used row's number, as the result to write.
static uint32_t *check_table(const made_table *made, const gk_table *table, const char *path) {
    uint32_t *numbers = gk_alloc(table->input_count, sizeof *numbers);
    size_t used = 0;
    for (size_t i = 0; i < table->input_count; i++) {
        size_t row = table->first_input_row + i;
        GK_CHECK_TEXT(gk_texts_at(table->ids, i), gk_texts_at(&made->ids, row));
        if (row % 97 == 0) {
            char place[64];
            snprintf(place, sizeof place, "%s:%zu", path, made->lines[row]);
            GK_CHECK_TEXT(gk_table_place(table, i).text, place);
        }
        if (!is_complete(made, row) || !GK_CHECK(used < table->rows.count)) {
            continue;
        }
        GK_CHECK_EQUAL(gk_table_input_row(table, used), i);
        for (size_t column = 0; column < made->width; column++) {
            double expected = made->values[row * made->width + column];
            GK_CHECK_NEAR(gk_rows_value(&table->rows, used, column),
                          table->rows.type == GK_FLOAT32 ? (float)expected : expected, 0);
        }
        numbers[used++] = (uint32_t)row;
    }
    GK_CHECK_EQUAL(table->rows.count, used);
    return numbers;
}

static void check_reading(made_table *made, size_t longest_write, bool streaming) {
    gk_test_file input;
    gk_test_file written;
    gk_test_offer(&input, &made->text, longest_write);
    gk_test_open_file(&written, "", 0);
    gk_set_thread_count(1 + gk_test_below(&made->random, 5));
    gk_read_options options = {.id = "key",
                               .missing = GK_MISSING_SKIP,
                               .encoding =
                                   strcmp(made->encoding, "UTF-8") == 0 ? NULL : made->encoding,
                               .quote = '"', // a random id may look like whole rows
                               .keep_text = true,
                               .precision = one_in(made, 4) ? 32 : 0};
    gk_reader *reader =
        (streaming ? gk_reader_open_stream : gk_reader_open)(&options, &input.path, 1);
    gk_row_writer *writer =
        gk_row_writer_open(reader, &(gk_write_options){0}, &(const char *){"n"}, 1);
    gk_output *output = gk_output_open(written.path);
    size_t rows = 0;
    for (gk_table *table; (table = gk_test_next_table(reader, streaming, rows, &made->random));) {
        uint32_t *numbers = check_table(made, table, input.path);
        gk_row_writer_write(writer, output, table, &(gk_result){GK_RESULT_UINT32, numbers, 1});
        rows += table->input_count;
        free(numbers);
        gk_table_free(table);
    }
    gk_output_close(output);
    GK_CHECK_EQUAL(rows, made->rows);

    size_t length = made->expected_output.length;
    char *bytes = gk_alloc(length + 1, 1);
    GK_CHECK(pread(written.descriptor, bytes, length + 1, 0) == (ssize_t)length &&
             memcmp(bytes, made->expected_output.bytes, length) == 0);
    free(bytes);
    gk_row_writer_close(writer);
    gk_reader_close(reader);
    gk_test_close(&input);
    gk_test_close(&written);
}

static void check_tables(size_t tables, size_t rows, size_t longest_id, size_t longest_write) {
    for (uint64_t seed = 0; seed < tables; seed++) {
        if (!gk_test_takes_case(seed)) {
            continue;
        }
        made_table made = make_table(seed, rows - seed % rows, longest_id);
        // A sample reads a whole file, and a pipe in batches.
        for (int way = 0; way<4; way += gk_test_sampling()> 1 ? 3 : 1) {
            gk_test_context("seed %d, way %d", (int)seed, way);
            check_reading(&made, way & 1 ? longest_write : 0, way & 2);
        }
        gk_buffer_release(&made.text);
        gk_buffer_release(&made.expected_output);
        gk_texts_release(&made.ids);
        free(made.values);
        free(made.lines);
    }
}

static void small_tables_fed_bytes_at_a_time(void) {
    check_tables(300, 7, 8, 2);
}

static void tables_of_several_blocks(void) {
    check_tables(15, 20000, 30, 100000);
}

static void records_longer_than_a_block(void) {
    check_tables(3, 12, 700000, 100000);
}

static void table_of_several_rounds(void) {
    check_tables(1, 40000, 800, 1000000);
}

int main(void) {
    GK_RUN(small_tables_fed_bytes_at_a_time);
    GK_RUN(tables_of_several_blocks);
    GK_RUN(records_longer_than_a_block);
    GK_RUN(table_of_several_rounds);
    return gk_test_finish();
}
