#include "table/jsonl/jsonl_input.h"

#include "common/memory.h"
#include "common/sizes.h"
#include "io/encoding.h"
#include "runtime/plugin.h"
#include "table/columns/auto_categories.h"
#include "table/text/layout/sample.h"
#include "table/text/layout/text_layout.h"
#include "table/text/text_index.h"
#include "table/text/text_limits.h"
#include "table/write/records.h"

#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { LONGEST_FIRST_KEY = 4096 };

#define SPACES " \t\r\n"

// Where the next byte lies that is none of `skipped`, from `at` on.
static size_t pass_over(gk_source *source, size_t at, const char *skipped) {
    while (at < LONGEST_FIRST_KEY && gk_source_want(source, at + 1) &&
           gk_source_bytes(source)[at] && strchr(skipped, gk_source_bytes(source)[at])) {
        at++;
    }
    return at;
}

static bool has_byte(gk_source *source, size_t at, char byte) {
    return gk_source_want(source, at + 1) && gk_source_bytes(source)[at] == byte;
}

static size_t first_token(gk_source *source) {
    return pass_over(source, gk_source_starts_with(source, "\xef\xbb\xbf", 3) ? 3 : 0, SPACES);
}

// A brace and then a quote begin no sensible header of delimited text. An array of such objects is
// claimed too, so that it is refused for what it is.
bool gk_starts_like_jsonl(gk_source *source, const gk_read_options *options, bool streaming) {
    (void)options;
    (void)streaming;
    size_t at = first_token(source);
    at = has_byte(source, at, '[') ? pass_over(source, at + 1, SPACES) : at;
    return has_byte(source, at, '{') && has_byte(source, pass_over(source, at + 1, SPACES), '"');
}

gk_jsonl_parser *gk_open_jsonl_parser(const gk_jsonl_layout *layout) {
    gk_jsonl_parser *parser = layout->plugin->open();
    if (!parser) {
        gk_fail(GK_EXIT_DEVICE, "out of memory");
    }
    return parser;
}

bool gk_jsonl_text_of(const gk_jsonl_layout *layout, gk_jsonl_parser *parser,
                      const gk_jsonl_member *member, const char **text, size_t *length) {
    if (member->kind == GK_JSONL_STRING) {
        *text = layout->plugin->unescape(parser, length);
        return *text != NULL;
    }
    bool is_null = member->kind == GK_JSONL_NULL ||
                   (member->kind == GK_JSONL_NUMBER && isnan(member->numbers[0]));
    *text = is_null ? NULL : member->json;
    *length = is_null ? 0 : member->json_length;
    return true;
}

gk_jsonl_type gk_jsonl_type_of(const gk_jsonl_member *member) {
    int64_t integer = 0;
    if (member->kind != GK_JSONL_NUMBER) {
        return member->kind == GK_JSONL_NULL ? GK_ALL_NULL : GK_ANY_VALUES;
    }
    if (gk_spells_integer(member->json, member->json_length, &integer)) {
        return GK_ALL_INTEGERS;
    }
    bool is_long_integer = fabs(member->numbers[0]) >= 0x1p63 &&
                           strspn(member->json, "-0123456789") == member->json_length;
    return is_long_integer             ? GK_ANY_VALUES // which a double would round
           : isnan(member->numbers[0]) ? GK_ALL_NULL
                                       : GK_ALL_NUMBERS;
}

char *gk_bad_jsonl_complaint(const gk_input *input, size_t line, const char *problem) {
    return gk_format_text(
        "%s: the line is not one JSON object, as each line of JSON Lines must be: %s",
        gk_input_place(input, line).text, problem);
}

// What the first rows show of one key.
typedef struct {
    char *name;
    size_t list_length; // of its first array of numbers that has any
    bool is_settled;    // it has had such an array, or some other value that is not null
    gk_buffer numbers;  // a double for each of its values
    gk_jsonl_type type;
    size_t strings;
    size_t others; // values that are neither strings nor null
} sampled_key;

typedef struct {
    sampled_key **keys;
    size_t count;
    size_t capacity;
    void *tree;
} key_sample;

static int compare_keys(const void *a, const void *b) {
    return strcmp(((const sampled_key *)a)->name, ((const sampled_key *)b)->name);
}

static void free_key(void *key) {
    free(((sampled_key *)key)->name);
    free(key);
}

static bool sample_member(void *context, const gk_jsonl_member *member) {
    key_sample *sample = context;
    sampled_key *key = gk_alloc_zeroed(1, sizeof *key);
    key->name = gk_copy_bytes(member->key, member->key_length);
    sampled_key **found = tsearch(key, &sample->tree, compare_keys);
    if (!found) {
        gk_fail(GK_EXIT_DEVICE, "out of memory");
    }
    if (*found == key) {
        sample->keys = gk_grow(sample->keys, &sample->capacity, sample->count + 1, sizeof(void *));
        sample->keys[sample->count++] = key;
    } else {
        free_key(key);
        key = *found;
    }
    double number = member->kind == GK_JSONL_NUMBER ? member->numbers[0] : NAN;
    gk_buffer_add(&key->numbers, &number, sizeof number);
    key->type = (gk_jsonl_type)gk_most(key->type, gk_jsonl_type_of(member));
    key->strings += member->kind == GK_JSONL_STRING;
    key->others += member->kind != GK_JSONL_STRING && member->kind != GK_JSONL_NULL;
    if (!key->is_settled) {
        key->list_length = member->kind == GK_JSONL_NUMBERS ? member->count : 0;
        key->is_settled =
            member->kind == GK_JSONL_NUMBERS ? member->count > 0 : member->kind != GK_JSONL_NULL;
    }
    return true;
}

static size_t await_line(const gk_input *input, size_t offset) {
    gk_record_file file = gk_lines_of(input);
    size_t lines = 0;
    return gk_await_record(input->source, file.dialect, file.ending, offset, &lines);
}

// A bad line after the first row only ends the sample. Reading will meet it in its turn.
static key_sample sample_keys(gk_input *input, size_t most_rows) {
    const gk_jsonl_layout *layout = input->state;
    gk_jsonl_parser *parser = gk_open_jsonl_parser(layout);
    key_sample sample = {0};
    size_t rows = 0;
    size_t offset = 0;
    for (size_t end, line = input->line;
         rows < most_rows && (rows < 2 || offset < GK_SAMPLE_BYTES) &&
         (end = await_line(input, offset)) > 0;
         offset = end, line++) {
        const char *text = gk_source_bytes(input->source) + offset;
        const char *next = NULL;
        size_t length = (size_t)(gk_trimmed_line_end(text, text + (end - offset), &next) - text);
        const char *problem =
            length > 0 ? layout->plugin->parse(parser, text, length, length, sample_member, &sample)
                       : NULL;
        if (problem && rows == 0) {
            gk_fail(GK_EXIT_DATA, "%s", gk_bad_jsonl_complaint(input, line, problem));
        }
        most_rows = problem ? 0 : most_rows;
        rows += length > 0;
    }
    layout->plugin->close(parser);
    if (rows == 0) {
        gk_source_consume(input->source, offset);
        gk_check_text_end(input);
    }
    if (sample.count == 0) {
        gk_fail(GK_EXIT_DATA, "%s is empty%s", input->name,
                rows > 0 ? ": its objects have no keys" : "");
    }
    input->row_bytes = offset / gk_most(rows, 1);
    return sample;
}

// A key that the first rows leave open is a list if the model or the reference has it as one.
static size_t length_in_schema(const gk_schema *schema, const char *key) {
    size_t length = 0;
    for (size_t at = 0; schema && at < schema->column_count; at++) {
        length += gk_is_item_name(schema->columns[at].name, key, length);
    }
    return length;
}

static void name_columns(const gk_reader *reader, gk_input *input) {
    gk_jsonl_layout *layout = input->state;
    key_sample sample =
        sample_keys(input, gk_may_read_ahead(reader, input) ? GK_SAMPLE_RECORDS : 1);
    input->names.from_header = true;
    layout->fields = gk_alloc(sample.count, sizeof *layout->fields);
    layout->first_numbers = gk_alloc(sample.count, sizeof *layout->first_numbers);
    layout->types = gk_alloc(sample.count, sizeof *layout->types);
    layout->holds_text = gk_alloc(sample.count, sizeof *layout->holds_text);
    for (size_t at = 0; at < sample.count; at++) {
        const sampled_key *key = sample.keys[at];
        size_t length = key->is_settled ? key->list_length
                                        : length_in_schema(reader->options.schema, key->name);
        if (input->names.count + gk_most(length, 1) > GK_MOST_COLUMNS) {
            gk_fail(GK_EXIT_DATA, "%s: its rows are above the limit of %d columns", input->name,
                    GK_MOST_COLUMNS);
        }
        layout->first_numbers[at] = key->numbers;
        layout->types[at] = key->type;
        layout->holds_text[at] = length == 0 && key->strings > key->others;
        layout->fields[at] =
            gk_names_add_field(&input->names, key->name, strlen(key->name), length);
        gk_texts_add(&layout->keys.texts, key->name, strlen(key->name)); // as it is, even if blank
    }
    layout->keys.count = sample.count;
    gk_names_index(&layout->keys);
    tdestroy(sample.tree, free_key);
    free(sample.keys);
}

void gk_open_jsonl(gk_reader *reader, gk_input *input) {
    const gk_input *first = reader->inputs;
    gk_encoding encoding = {0};
    input->source = gk_decoded(input->source, reader->options.encoding, &encoding);
    input->line = 1;
    for (size_t length; input->line <= reader->options.skip && (length = await_line(input, 0)) > 0;
         input->line++) {
        gk_source_consume(input->source, length);
    }
    if (has_byte(input->source, first_token(input->source), '[')) {
        gk_fail(GK_EXIT_DATA,
                "%s begins a JSON array, but JSON Lines has an object on each line; for an array "
                "of objects, pipe it through jq -c '.[]'",
                input->name);
    }
    if (input != first) {
        input->state = first->state;
        input->row_bytes = first->row_bytes;
        return;
    }
    gk_jsonl_layout *layout = input->state = gk_alloc_zeroed(1, sizeof *layout);
    layout->plugin = gk_plugin_for_file(GK_PLUGIN_SIMDJSON, "gk_jsonl_1", input->name);
    name_columns(reader, input);
}

size_t gk_peek_jsonl(const gk_input *input, size_t field, double *values, size_t most) {
    const gk_buffer *numbers = &gk_jsonl_layout_of(input)->first_numbers[field];
    size_t count = gk_least(numbers->length / sizeof *values, most);
    memcpy(values, numbers->bytes, count * sizeof *values);
    return count;
}

void gk_prepare_jsonl(gk_reader *reader, gk_input *input) {
    if (input == reader->inputs) {
        gk_jsonl_layout *layout = input->state;
        layout->refuses_other_keys = reader->plan.takes_every_column;
        gk_refuse_items_as_text(&reader->plan);
        for (size_t at = 0; at < layout->keys.count; at++) {
            if (gk_guesses_categories(&reader->options)) {
                gk_guess_category(&reader->plan, layout->fields[at].first_column,
                                  layout->holds_text[at]);
            }
            input->has_integer_ids |=
                layout->fields[at].first_column == reader->plan.slots[GK_ID_SLOT].column &&
                layout->types[at] == GK_ALL_INTEGERS;
        }
    }
}

void gk_close_jsonl(gk_input *input) {
    if (input->names.count > 0) { // only the first file has names
        gk_jsonl_layout *layout = input->state;
        for (size_t at = 0; at < layout->keys.count; at++) {
            gk_buffer_release(&layout->first_numbers[at]);
        }
        free(layout->first_numbers);
        free(layout->types);
        free(layout->holds_text);
        gk_names_release(&layout->keys);
        free(layout->fields);
        free(layout);
    }
}

size_t gk_find_jsonl_field(const gk_jsonl_layout *layout, const gk_jsonl_member *member,
                           size_t expected, gk_buffer *scratch) {
    const gk_names *keys = &layout->keys;
    if (expected < keys->count && gk_texts_length(&keys->texts, expected) == member->key_length &&
        memcmp(gk_name_at(keys, expected), member->key, member->key_length) == 0) {
        return expected;
    }
    scratch->length = 0;
    gk_buffer_add(scratch, member->key, member->key_length);
    return gk_names_find_exactly(keys, gk_buffer_text(scratch));
}
