#include "table/label_file.h"

#include "common/sizes.h"
#include "io/decompress.h"
#include "table/array/array.h"
#include "table/format.h"
#include "table/text/layout/sample.h"
#include "table/text/layout/text_layout.h"

static bool keeps_next(const gk_label_file *labels, size_t end) {
    return labels->total >= labels->first && labels->total < end;
}

// Goes straight to the label with that number, or as near to it as the file's size allows.
static void jump(gk_source *source, const gk_array *array, gk_label_file *labels, size_t number) {
    size_t row_bytes = gk_array_row_bytes(array);
    uint64_t offset = gk_source_offset(source);
    if (source->random_access && offset < source->size) {
        size_t rows = gk_least(gk_least(number, array->rows) - labels->total,
                               (source->size - offset) / row_bytes);
        gk_source_seek(source, offset + rows * row_bytes);
        labels->total += rows;
    }
}

static void read_array(gk_source *source, gk_array_header_reader *reader, const gk_plan *plan,
                       gk_label_file *labels, size_t end) {
    gk_array array = gk_read_array_header(source, reader, 1);
    if (array.width != 1) {
        gk_fail(GK_EXIT_DATA, "%s has %zu columns, but a file of labels has one", source->name,
                array.width);
    }
    size_t row_bytes = gk_array_row_bytes(&array);
    gk_buffer text = {0};
    jump(source, &array, labels, labels->first < end ? labels->first : SIZE_MAX);
    while (labels->total < array.rows && gk_source_want(source, row_bytes)) {
        if (memcmp(gk_source_bytes(source), "\1\0\0\0", array.prefix) != 0) {
            gk_fail(GK_EXIT_DATA, "%s: row %zu does not have one value, as a label must",
                    source->name, labels->total);
        }
        if (keeps_next(labels, end)) {
            text.length = 0;
            gk_add_element_text(&text, array.element, gk_source_bytes(source) + array.prefix);
            bool is_missing = gk_is_missing_label(plan, text.bytes, text.length);
            gk_texts_add(&labels->kept, text.bytes, is_missing ? 0 : text.length);
        }
        gk_source_consume(source, row_bytes);
        if (++labels->total == end) {
            jump(source, &array, labels, SIZE_MAX);
        }
    }
    gk_buffer_release(&text);
    bool more = !gk_array_ends_here(source, &array);
    gk_fault_raise(&source->fault);
    if (array.rows == GK_UNCOUNTED ? more : labels->total < array.rows) {
        gk_fail(GK_EXIT_DATA, "%s is cut off after %zu labels", source->name, labels->total);
    }
    if (more) {
        gk_fail(GK_EXIT_DATA, "%s goes on after the %zu labels that its header gives", source->name,
                array.rows);
    }
}

static void read_lines(gk_source *source, const gk_reader *reader, gk_label_file *labels,
                       size_t end) {
    const gk_plan *plan = &reader->plan;
    gk_dialect dialect = gk_given_dialect(&reader->options);
    char ending[3];
    gk_detect_line_ending(source, &dialect, ending);
    dialect.delimiter = dialect.line_end; // so that a whole line is one cell
    gk_buffer text = {0};
    size_t lines = 0;
    size_t through_last_label = 0;
    for (size_t length; (length = gk_await_record(source, dialect, ending, 0, &lines)) > 0;) {
        gk_cell cell;
        gk_next_cell(dialect, gk_source_bytes(source), gk_source_bytes(source) + length, &cell);
        cell = cell.quoted ? cell : gk_cell_trimmed(cell);
        if (keeps_next(labels, end)) {
            text.length = 0;
            gk_add_cell_text(&text, &cell);
            bool is_missing = !cell.quoted && gk_is_missing_label(plan, cell.text, cell.length);
            gk_texts_add(&labels->kept, text.bytes, is_missing ? 0 : text.length);
        }
        labels->total++;
        through_last_label = cell.quoted || cell.length > 0 ? labels->total : through_last_label;
        gk_source_consume(source, length);
    }
    labels->total = through_last_label;
    gk_buffer_release(&text);
    gk_check_text_end(&(gk_input){.name = source->name, .source = source, .line = lines + 1});
}

gk_label_file gk_read_label_file(const gk_reader *reader, size_t first, size_t end) {
    gk_source *source = gk_decompressed(gk_source_open(reader->options.labels));
    gk_format format = gk_detect_format(source);
    gk_refuse_stray_member(source, format);
    gk_label_file labels = {.first = first};
    if (format == GK_FORMAT_DETECT || !gk_format_entry_of(format)->read_array_header) {
        source = gk_decoded(source, reader->options.encoding, NULL);
        read_lines(source, reader, &labels, end);
    } else {
        read_array(source, gk_format_entry_of(format)->read_array_header, &reader->plan, &labels,
                   end);
    }
    gk_source_close(source);
    return labels;
}
