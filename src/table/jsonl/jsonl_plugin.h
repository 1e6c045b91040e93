// What JSON Lines needs of simdjson, which src/plugins/simdjson supplies.
#ifndef GK_TABLE_JSONL_JSONL_PLUGIN_H
#define GK_TABLE_JSONL_JSONL_PLUGIN_H

#include "common/portable.h"

#include <stdbool.h>
#include <stddef.h>

GK_BEGIN_C

// For one thread at a time.
typedef struct gk_jsonl_parser gk_jsonl_parser;

typedef enum {
    GK_JSONL_NULL,
    GK_JSONL_NUMBER, // which includes NaN and Infinity, as Python writes them
    GK_JSONL_BOOLEAN,
    GK_JSONL_STRING,
    GK_JSONL_NUMBERS, // an array of nothing but numbers, booleans and nulls
    GK_JSONL_OTHER,
} gk_jsonl_kind;

// A member of a line's object. It lasts until the function that is given it returns.
typedef struct {
    const char *key; // unescaped
    size_t key_length;
    gk_jsonl_kind kind;
    const char *json; // the value, as it was written
    size_t json_length;
    const double *numbers; // one for a null, which is NaN, a number or a boolean
    size_t count;
} gk_jsonl_member;

// Returns false to stop parsing.
typedef bool gk_jsonl_visitor(void *context, const gk_jsonl_member *member);

typedef struct {
    gk_jsonl_parser *(*open)(void); // NULL if memory is short
    void (*close)(gk_jsonl_parser *parser);

    // Visits each member of the object that the line holds. `readable` bytes can be read from
    // `line` on. Returns what is wrong with the line, or NULL.
    const char *(*parse)(gk_jsonl_parser *parser, const char *line, size_t length, size_t readable,
                         gk_jsonl_visitor *visit, void *context);

    // The text of the string that is being visited, or NULL if it has a bad escape. Call it once.
    const char *(*unescape)(gk_jsonl_parser *parser, size_t *length);
} gk_jsonl;

GK_END_C

#endif
