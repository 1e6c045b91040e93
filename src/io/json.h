// Writes one JSON object, a member on each line.
#ifndef GK_IO_JSON_H
#define GK_IO_JSON_H

#include "io/output.h"

#include <stdbool.h>
#include <stdint.h>

enum { GK_JSON_MAX_DEPTH = 8 };

typedef struct {
    gk_output *output;
    int depth;
    struct {
        bool is_array;
        bool has_items;
        bool on_one_line; // an array, until it is given an object or an array
    } open[GK_JSON_MAX_DEPTH];
} gk_json;

// Opens the outermost object. Its gk_json_end ends the document, and leaves `output` open.
gk_json gk_json_begin(gk_output *output);

// `key` is NULL for the items of an array.
void gk_json_object(gk_json *json, const char *key);
void gk_json_array(gk_json *json, const char *key);
void gk_json_end(gk_json *json);

// Always a string, whatever it looks like. Bytes that are not UTF-8 become U+FFFD.
void gk_json_text(gk_json *json, const char *key, const char *text);

// Reads back as the same double; null if it is not finite.
void gk_json_number(gk_json *json, const char *key, double value);

void gk_json_count(gk_json *json, const char *key, uint64_t value);
void gk_json_bool(gk_json *json, const char *key, bool value);

#endif
