#include "table/label_file.h"

#include "common/sizes.h"
#include "io/compression/decompress.h"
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
        gk_fail(GK_EXIT_DATA, "%s has %zu columns, but a file of %ss has one", source->name,
                array.width, labels->noun);
    }
    labels->has_integers = array.element.kind == 'i' ||
                           (array.element.kind == 'u' && array.element.size < sizeof(int64_t));
    size_t row_bytes = gk_array_row_bytes(&array);
    gk_buffer text = {0};
    jump(source, &array, labels, labels->first < end ? labels->first : SIZE_MAX);
    while (labels->total < array.rows && gk_source_want(source, row_bytes)) {
        if (memcmp(gk_source_bytes(source), "\1\0\0\0", array.prefix) != 0) {
            gk_fail(GK_EXIT_DATA, "%s: row %zu does not have one value, as each %s must",
                    source->name, labels->total, labels->noun);
        }
        if (keeps_next(labels, end)) {
            text.length = 0;
            gk_add_element_text(&text, array.element, gk_source_bytes(source) + array.prefix);
            bool is_missing =
                labels->slot == GK_LABEL_SLOT && gk_is_missing_label(plan, text.bytes, text.length);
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
        gk_fail(GK_EXIT_DATA, "%s is cut off after %zu %ss", source->name, labels->total,
                labels->noun);
    }
    if (more) {
        gk_fail(GK_EXIT_DATA, "%s goes on after the %zu %ss that its header gives", source->name,
                array.rows, labels->noun);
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
            bool is_missing = labels->slot == GK_LABEL_SLOT && !cell.quoted &&
                              gk_is_missing_label(plan, cell.text, cell.length);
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

// Keeps the texts numbered from `first` up to `end`, as far as there are any.
static void read_file(const gk_reader *reader, gk_label_file *labels, size_t first, size_t end) {
    gk_source *source = gk_decompressed(gk_source_open(labels->path));
    gk_format format = gk_detect_format(source);
    gk_refuse_stray_member(source, format);
    const gk_format_entry *entry = format ? gk_format_entry_of(format) : NULL;
    labels->first = first;
    if (entry && entry->read_array_header) {
        read_array(source, entry->read_array_header, &reader->plan, labels, end);
    } else if (entry && !entry->ops->has_lines) {
        gk_fail(GK_EXIT_DATA, "%s is %s, but a file of %ss is text or an array", source->name,
                entry->ops->kind, labels->noun);
    } else {
        source = gk_decoded(source, reader->options.encoding, NULL);
        read_lines(source, reader, labels, end);
    }
    gk_source_close(source);
}

static void open_file(const gk_reader *reader, gk_label_file *labels) {
    if (labels->path && reader->options.across_ranks) {
        gk_source_close(gk_source_open(labels->path)); // read once the rank knows its rows
    } else if (labels->path) {
        read_file(reader, labels, 0, SIZE_MAX);
    }
}

void gk_open_label_files(gk_reader *reader) {
    if (reader->options.ids && !reader->inputs[0].ops->is_matrix) {
        gk_fail(GK_EXIT_USAGE, "a file of ids is for an array; give --id a column of %s",
                reader->inputs[0].name);
    }
    reader->label_file = (gk_label_file){reader->options.labels, "label", .slot = GK_LABEL_SLOT};
    reader->id_file = (gk_label_file){reader->options.ids, "id", .slot = GK_ID_SLOT};
    open_file(reader, &reader->label_file);
    open_file(reader, &reader->id_file);
}

static void check_count(const gk_label_file *labels, size_t rows, bool at_end) {
    if (labels->path && (at_end ? labels->total != rows : labels->total < rows)) {
        gk_fail(GK_EXIT_DATA, "%s has %zu %ss, but the table has %s%zu rows%s", labels->path,
                labels->total, labels->noun, at_end ? "" : "at least ", rows,
                labels->total == rows + 1 ? "; such a file has no header" : "");
    }
}

static void take_file(const gk_reader *reader, gk_label_file *labels, gk_table_storage *storage,
                      size_t first_row) {
    if (!labels->path) {
        return;
    }
    if (reader->options.across_ranks) {
        read_file(reader, labels, first_row, first_row + storage->count);
    }
    check_count(labels, reader->rows_read, storage->whole);
    gk_texts *slot = &storage->slots[labels->slot];
    gk_texts_release(slot); // a model's own id column may have filled it
    if (storage->whole && labels->kept.count == storage->count) {
        *slot = labels->kept;
        labels->kept = (gk_texts){0};
    } else {
        gk_texts_add_range(slot, &labels->kept, first_row - labels->first, storage->count);
    }
}

void gk_take_label_files(gk_reader *reader, gk_table_storage *storage, size_t first_row) {
    take_file(reader, &reader->label_file, storage, first_row);
    take_file(reader, &reader->id_file, storage, first_row);
}

void gk_finish_label_files(const gk_reader *reader) {
    check_count(&reader->label_file, reader->rows_read, true);
    check_count(&reader->id_file, reader->rows_read, true);
}
