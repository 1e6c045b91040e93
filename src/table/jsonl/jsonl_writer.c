#include "table/jsonl/jsonl_writer.h"

#include "common/memory.h"
#include "table/jsonl/jsonl_input.h"
#include "table/text/text_index.h"
#include "table/write/typed_rows.h"

#include <math.h>
#include <stdlib.h>

// A block of kept lines, which are known to be well formed.
typedef struct {
    const gk_writing *writing;
    const gk_jsonl_layout *layout;
    gk_jsonl_parser *parser;
    gk_buffer *scratch;
    size_t input_row;
    size_t row;

    // For converting a line: each field's cell, as a record of its own.
    gk_buffer *cells;
    size_t next_field;
} block_writer;

static gk_style style_of(const gk_reader *reader, const gk_input *input) {
    (void)reader;
    (void)input;
    return GK_PLAIN_STYLE;
}

static bool refuse_taken_key(void *context, const gk_jsonl_member *member) {
    const block_writer *writer = context;
    const gk_texts *names = writer->writing->names;
    for (size_t at = 0; at < names->count; at++) {
        if (gk_texts_length(names, at) == member->key_length &&
            memcmp(gk_texts_at(names, at), member->key, member->key_length) == 0) {
            gk_fail(GK_EXIT_USAGE, "%s already has a key %s; rename the results with --prefix",
                    gk_table_place(writer->writing->table, writer->input_row).text,
                    gk_quote(gk_texts_at(names, at)).text);
        }
    }
    return true;
}

static void add_line(block_writer *writer, const char *line, const char *end, const char *next,
                     gk_buffer *lines) {
    if (writer->parser) {
        writer->layout->plugin->parse(writer->parser, line, (size_t)(end - line),
                                      (size_t)(end - line), refuse_taken_key, writer);
    }
    const char *last = end - 2; // before the closing brace
    while (*last == ' ' || *last == '\t' || *last == '\r') {
        last--;
    }
    gk_buffer_add(lines, line, (size_t)(end - 1 - line));
    gk_record record = gk_record_resume(writer->writing->layout, lines, *last != '{');
    gk_add_new_typed_cells(writer->writing, &record, writer->input_row, &writer->row);
    gk_record_close(&record);
    gk_buffer_add(lines, end, (size_t)(next - end));
}

static bool convert_member(void *context, const gk_jsonl_member *member) {
    block_writer *writer = context;
    size_t index = gk_find_jsonl_field(writer->layout, member, writer->next_field, writer->scratch);
    if (index == GK_NONE) {
        gk_fail(GK_EXIT_DATA,
                "%s: the key %s is not in the first rows, so the output has no column for it; see "
                "--brief",
                gk_table_place(writer->writing->table, writer->input_row).text,
                gk_quote_bytes(member->key, member->key_length).text);
    }
    writer->next_field = index + 1;
    const gk_arrow_field *field = &writer->writing->layout->fields[index];
    gk_record cell = gk_record_resume(writer->writing->layout, &writer->cells[index], false);
    cell.cells = index;
    const char *text = NULL;
    size_t length = 0;
    int64_t integer = 0;
    if (field->list_length > 0 && member->kind == GK_JSONL_NUMBERS) {
        gk_record_list(&cell, member->numbers);
    } else if (field->element.kind == 'i' && member->kind == GK_JSONL_NUMBER &&
               gk_spells_integer(member->json, member->json_length, &integer)) {
        gk_record_integer(&cell, integer);
    } else if (member->kind <= GK_JSONL_NUMBER && isnan(member->numbers[0])) {
        return true;
    } else if (field->element.kind == 'i' ||
               (field->element.kind && member->kind >= GK_JSONL_STRING)) {
        gk_fail(GK_EXIT_DATA,
                "%s: column %s: the output cannot hold %s, as the first rows have only %s there; "
                "see --brief",
                gk_table_place(writer->writing->table, writer->input_row).text,
                gk_quote(field->name).text, gk_quote_bytes(member->json, member->json_length).text,
                field->element.kind == 'i' ? "integers" : "numbers");
    } else if (field->element.kind) {
        gk_record_number(&cell, member->numbers[0]);
    } else if (!gk_jsonl_text_of(writer->layout, writer->parser, member, &text, &length)) {
        gk_record_text(&cell, member->json + 1, member->json_length - 2); // with its bad escape
    } else if (text) {
        gk_record_text(&cell, text, length);
    }
    return true;
}

static void add_record(block_writer *writer, const char *line, const char *end, const char *next,
                       gk_buffer *records) {
    (void)next;
    writer->next_field = 0;
    writer->layout->plugin->parse(writer->parser, line, (size_t)(end - line), (size_t)(end - line),
                                  convert_member, writer);
    gk_record record = gk_record_begin(writer->writing->layout, records);
    for (gk_buffer *cell = writer->cells; cell < writer->cells + writer->layout->keys.count;
         cell++) {
        if (cell->length == 0) {
            gk_record_null(&record);
        } else {
            gk_buffer_add(records, cell->bytes, cell->length);
            record.cells++;
        }
        cell->length = 0;
    }
    gk_add_new_typed_cells(writer->writing, &record, writer->input_row, &writer->row);
    gk_record_finish(&record);
}

typedef void line_writer(block_writer *writer, const char *line, const char *end, const char *next,
                         gk_buffer *output);

static const char *text_of(const gk_writing *writing, const gk_kept_block *block) {
    return (const char *)writing->table->storage->kept_text.start + block->offset;
}

static void add_lines(block_writer writer, const gk_kept_block *block, bool parses,
                      line_writer *add, gk_buffer *output) {
    writer.layout = gk_jsonl_layout_of(block->input);
    writer.parser = parses ? gk_open_jsonl_parser(writer.layout) : NULL;
    writer.input_row = block->first_row;
    writer.row = gk_first_row_from(writer.writing->table, block->first_row);
    const char *line = text_of(writer.writing, block);
    for (const char *block_end = line + block->length, *next = NULL; line < block_end;
         line = next) {
        const char *end = gk_trimmed_line_end(line, block_end, &next);
        if (end > line) {
            if (!gk_drops_row(writer.writing, writer.input_row, &writer.row)) {
                add(&writer, line, end, next, output);
            }
            writer.input_row++;
        }
    }
    writer.layout->plugin->close(writer.parser);
}

// A key that the first rows lack may still be a result's name. Lines are parsed for it only if the
// name is somewhere in their block.
static void add_block(const gk_writing *writing, const gk_kept_block *block, gk_buffer *lines,
                      gk_buffer *scratch) {
    const gk_texts *keys = &writing->layout->keys;
    bool may_clash = false;
    for (size_t at = 0; at < keys->count && !may_clash; at++) {
        may_clash = memmem(text_of(writing, block), block->length, gk_texts_at(keys, at),
                           gk_texts_length(keys, at) - strlen(":"));
    }
    add_lines((block_writer){writing, .scratch = scratch}, block, may_clash, add_line, lines);
}

static void add_records(const gk_writing *writing, const gk_kept_block *block, gk_buffer *records,
                        gk_buffer *scratch) {
    size_t fields = gk_jsonl_layout_of(block->input)->keys.count;
    gk_buffer *cells = gk_alloc_zeroed(fields, sizeof *cells);
    add_lines((block_writer){writing, .scratch = scratch, .cells = cells}, block, true, add_record,
              records);
    for (size_t at = 0; at < fields; at++) {
        gk_buffer_release(&cells[at]);
    }
    free(cells);
}

static gk_arrow_element cells_of(const gk_input *first, size_t field) {
    gk_jsonl_type type = gk_jsonl_layout_of(first)->types[field];
    return type == GK_ALL_INTEGERS  ? GK_INTEGER_CELLS
           : type == GK_ALL_NUMBERS ? GK_NUMBER_CELLS
                                    : GK_TEXT_CELLS;
}

const gk_write_back gk_jsonl_write_back = {style_of,    NULL,     add_block,
                                           add_records, cells_of, .adds_json = true};
