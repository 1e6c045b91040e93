#include "table/jsonl/jsonl_reader.h"

#include "common/memory.h"
#include "table/jsonl/jsonl_input.h"
#include "table/jsonl/jsonl_writer.h"
#include "table/text/record_reader.h"
#include "table/text/text_pieces.h"
#include "table/typed_values.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    gk_table_storage *storage;
    const gk_input *input;
    const gk_jsonl_layout *layout;
    gk_jsonl_parser *parser;
    gk_block *block;
    gk_buffer *key;
    gk_field_use *uses; // one for each field
    size_t *last_lines; // on which each field was seen

    size_t row;
    size_t line;
    size_t next_field;
} line_parser;

static bool reject(const line_parser *p, size_t column, const char *shown, const char *problem) {
    const char *name = gk_name_at(p->storage->plan->names, column);
    p->block->fault = gk_value_fault(p->input, p->line, gk_quote(name).text, shown, problem);
    return false;
}

static bool reject_member(const line_parser *p, const gk_jsonl_member *member,
                          const char *problem) {
    p->block->fault = gk_value_fault(
        p->input, p->line, gk_quote_bytes(member->key, member->key_length).text,
        member->json ? gk_quote_bytes(member->json, member->json_length).text : "the absent key",
        problem);
    return false;
}

// `numbers` is NULL where the whole field is null or absent.
static bool take_numbers_singly(const line_parser *p, gk_field field, const gk_jsonl_member *member,
                                const double *numbers) {
    for (size_t at = 0; at < field.length; at++) {
        const gk_role *role = &p->storage->plan->roles[field.first_column + at];
        double value = numbers ? numbers[at] : NAN;
        gk_verdict verdict = gk_role_is_numeric(role)
                                 ? gk_take_number(p->storage, p->block, role, p->row, value)
                                 : GK_VALUE_OK;
        if (verdict != GK_VALUE_OK && field.is_list && numbers) {
            return reject(p, field.first_column + at, gk_show_number(value).text,
                          gk_verdict_problem(verdict, role));
        }
        if (verdict != GK_VALUE_OK) {
            return reject_member(p, member, gk_verdict_problem(verdict, role));
        }
    }
    return true;
}

static bool take_numbers(const line_parser *p, gk_field field, gk_field_use use,
                         const gk_jsonl_member *member) {
    if (member->kind == GK_JSONL_NULL) {
        return take_numbers_singly(p, field, member, NULL);
    }
    if (field.is_list ? member->kind != GK_JSONL_NUMBERS : member->kind >= GK_JSONL_STRING) {
        return reject_member(
            p, member,
            field.is_list ? "is not a list of numbers"
            : member->kind == GK_JSONL_STRING
                ? "is not a number; give its column to --id or --ignore, or say --categorical auto"
                : "is not a number; see --columns and --ignore");
    }
    if (member->count != field.length) {
        p->block->fault = gk_ragged_list_fault(p->input, p->line,
                                               gk_quote_bytes(member->key, member->key_length).text,
                                               member->count, field.length);
        return false;
    }
    return gk_take_features(p->storage, use, p->row, member->numbers, field.length) ||
           take_numbers_singly(p, field, member, member->numbers);
}

static bool take_text(const line_parser *p, gk_field field, const gk_jsonl_member *member) {
    size_t length = 0;
    const char *text = NULL;
    if (!gk_jsonl_text_of(p->layout, p->parser, member, &text, &length)) {
        return reject_member(p, member, "has a bad escape");
    }
    const char *problem = gk_take_string(
        p->storage, p->block, &p->storage->plan->roles[field.first_column], p->row, text, length);
    return !problem || reject_member(p, member, problem);
}

static bool take_field(const line_parser *p, size_t index, const gk_jsonl_member *member) {
    gk_field field = p->layout->fields[index];
    gk_field_use use = p->uses[index];
    return (!use.has_numbers || take_numbers(p, field, use, member)) &&
           (!use.has_texts || take_text(p, field, member));
}

static bool take_member(void *context, const gk_jsonl_member *member) {
    line_parser *p = context;
    size_t index = gk_find_jsonl_field(p->layout, member, p->next_field, p->key);
    if (index == GK_NONE) {
        return !p->layout->refuses_other_keys ||
               reject_member(
                   p, member,
                   "is under a key that the first rows lack; name the features with --columns");
    }
    if (p->last_lines[index] == p->line) {
        return reject_member(p, member, "is under a key that the line already has");
    }
    p->last_lines[index] = p->line;
    p->next_field = index + 1;
    return take_field(p, index, member);
}

static void take_line(line_parser *p, const char *line, size_t length, size_t readable) {
    const gk_names *keys = &p->layout->keys;
    p->next_field = 0;
    const char *problem =
        p->layout->plugin->parse(p->parser, line, length, readable, take_member, p);
    if (problem) {
        p->block->fault = gk_data_fault(gk_bad_jsonl_complaint(p->input, p->line, problem));
    }
    for (size_t index = 0; index < keys->count && !p->block->fault.message; index++) {
        if (p->last_lines[index] != p->line) {
            take_field(p, index,
                       &(gk_jsonl_member){gk_name_at(keys, index),
                                          gk_texts_length(&keys->texts, index),
                                          .kind = GK_JSONL_NULL});
        }
    }
    gk_line_marks_add(&p->block->marks, (gk_line_mark){p->row++, p->line, p->input});
}

static void parse_block(const gk_decoding *decoding, const char *text, gk_block *block,
                        gk_scratch *scratch) {
    const gk_jsonl_layout *layout = gk_jsonl_layout_of(decoding->input);
    size_t fields = layout->keys.count;
    line_parser p = {decoding->storage,
                     decoding->input,
                     layout,
                     gk_open_jsonl_parser(layout),
                     block,
                     &scratch->cell,
                     gk_alloc(fields, sizeof(gk_field_use)),
                     gk_alloc_zeroed(fields, sizeof(size_t)),
                     .row = block->first_row,
                     .line = block->first_line};
    for (size_t index = 0; index < fields; index++) {
        p.uses[index] = gk_use_of_field(decoding->storage->plan, layout->fields[index]);
    }
    const char *end = text + block->length;
    size_t end_row = block->first_row + block->rows;
    for (const char *next = NULL; text < end && !block->fault.message; text = next, p.line++) {
        size_t length = (size_t)(gk_trimmed_line_end(text, end, &next) - text);
        if (length > 0 && p.row == end_row) {
            break;
        }
        if (length > 0) {
            take_line(&p, text, length, (size_t)(end - text) + GK_BUFFER_PADDING);
        }
    }
    // A file is read once to count its rows and again to parse them.
    if (!block->fault.message && (text < end || p.row < end_row)) {
        block->fault = gk_source_changed(p.input->name);
    }
    layout->plugin->close(p.parser);
    free(p.uses);
    free(p.last_lines);
}

static void read_all(gk_table_storage *storage, gk_input *input) {
    gk_read_all_records(storage, input,
                        &(gk_record_parsing){gk_lines_of(input), .parse = parse_block});
}

static bool read_batch(gk_table_storage *storage, gk_input *input, size_t max_rows) {
    return gk_read_record_batch(
        storage, input, &(gk_record_parsing){gk_lines_of(input), .parse = parse_block}, max_rows);
}

static bool narrow_to_piece(gk_input *input, gk_share share) {
    gk_narrow_to_records(input, gk_lines_of(input), share);
    return true;
}

const gk_format_ops gk_jsonl_ops = {
    .kind = "JSON Lines",
    .has_lines = true,
    .open = gk_open_jsonl,
    .peek = gk_peek_jsonl,
    .prepare = gk_prepare_jsonl,
    .narrow_to_piece = narrow_to_piece,
    .read_all = read_all,
    .read_batch = read_batch,
    .close = gk_close_jsonl,
    .write_back = &gk_jsonl_write_back,
};
