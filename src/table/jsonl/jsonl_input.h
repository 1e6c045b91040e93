// The state of a file of JSON Lines. The keys in the first file's first rows are the table's
// fields, and an array of numbers is a list, which has a column for each of them.
#ifndef GK_TABLE_JSONL_JSONL_INPUT_H
#define GK_TABLE_JSONL_JSONL_INPUT_H

#include "table/columns/fields.h"
#include "table/jsonl/jsonl_plugin.h"
#include "table/reader.h"

// The narrowest type that holds all of a key's values in the first rows. Each holds those before
// it.
typedef enum { GK_ALL_NULL, GK_ALL_INTEGERS, GK_ALL_NUMBERS, GK_ANY_VALUES } gk_jsonl_type;

// All the files share the first one's.
typedef struct {
    const gk_jsonl *plugin;
    gk_names keys;
    gk_field *fields;         // one for each key
    gk_buffer *first_numbers; // for each key, the sample's values as doubles
    gk_jsonl_type *types;     // one for each key
    bool *holds_text;         // for each key, whether the sample is mostly strings
    bool refuses_other_keys;  // since they would have been features, had they come sooner
} gk_jsonl_layout;

static inline const gk_jsonl_layout *gk_jsonl_layout_of(const gk_input *input) {
    return input->state;
}

bool gk_starts_like_jsonl(gk_source *source, const gk_read_options *options, bool streaming);

// These are `open`, `peek`, `prepare` and `close` of gk_format_ops.
void gk_open_jsonl(gk_reader *reader, gk_input *input);
size_t gk_peek_jsonl(const gk_input *input, size_t field, double *values, size_t most);
void gk_prepare_jsonl(gk_reader *reader, gk_input *input);
void gk_close_jsonl(gk_input *input);

// Fails if memory is short.
gk_jsonl_parser *gk_open_jsonl_parser(const gk_jsonl_layout *layout);

// The field that has the member's key, or GK_NONE. Keys mostly keep their order, so `expected` is
// tried first.
size_t gk_find_jsonl_field(const gk_jsonl_layout *layout, const gk_jsonl_member *member,
                           size_t expected, gk_buffer *scratch);

// A member as text: a string unescaped, NULL for a null or a NaN, and anything else as it was
// written. False if a string has a bad escape.
bool gk_jsonl_text_of(const gk_jsonl_layout *layout, gk_jsonl_parser *parser,
                      const gk_jsonl_member *member, const char **text, size_t *length);

gk_jsonl_type gk_jsonl_type_of(const gk_jsonl_member *member);

char *gk_bad_jsonl_complaint(const gk_input *input, size_t line, const char *problem);

#endif
