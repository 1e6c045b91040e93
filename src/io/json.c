#include "io/json.h"

#include "common/number.h"
#include "common/utf8.h"

#include <assert.h>
#include <math.h>
#include <string.h>

static void write_string(gk_output *output, const char *text) {
    gk_output_text(output, "\"");
    for (size_t left = strlen(text); left > 0;) {
        uint32_t c = 0;
        size_t size = gk_utf8_decode(text, left, &c);
        if (size == 0) {
            gk_output_text(output, "\\ufffd");
            size = 1;
        } else if (c == '"' || c == '\\') {
            gk_output_printf(output, "\\%c", *text);
        } else if (c < 0x20 || (c >= 0x7F && c <= 0x9F)) {
            gk_output_printf(output, "\\u%04x", c);
        } else {
            gk_output_write(output, text, size);
        }
        text += size;
        left -= size;
    }
    gk_output_text(output, "\"");
}

static void new_line(const gk_json *json) {
    gk_output_printf(json->output, "\n%*s", 2 * json->depth, "");
}

static void begin_item(gk_json *json, const char *key) {
    assert(json->depth > 0 && json->open[json->depth - 1].is_array == (key == NULL));
    bool follows_another = json->open[json->depth - 1].has_items;
    json->open[json->depth - 1].has_items = true;
    if (follows_another) {
        gk_output_text(json->output, ",");
    }
    if (!json->open[json->depth - 1].on_one_line) {
        new_line(json);
    } else if (follows_another) {
        gk_output_text(json->output, " ");
    }
    if (key) {
        write_string(json->output, key);
        gk_output_text(json->output, ": ");
    }
}

static void begin_container(gk_json *json, const char *key, bool is_array) {
    assert(json->depth < GK_JSON_MAX_DEPTH);
    if (json->depth > 0) {
        json->open[json->depth - 1].on_one_line = false;
        begin_item(json, key);
    }
    gk_output_text(json->output, is_array ? "[" : "{");
    json->open[json->depth].is_array = is_array;
    json->open[json->depth].has_items = false;
    json->open[json->depth].on_one_line = is_array;
    json->depth++;
}

gk_json gk_json_begin(gk_output *output) {
    gk_json json = {.output = output};
    begin_container(&json, NULL, false);
    return json;
}

void gk_json_object(gk_json *json, const char *key) {
    begin_container(json, key, false);
}

void gk_json_array(gk_json *json, const char *key) {
    begin_container(json, key, true);
}

void gk_json_end(gk_json *json) {
    assert(json->depth > 0);
    json->depth--;
    if (json->open[json->depth].has_items && !json->open[json->depth].on_one_line) {
        new_line(json);
    }
    gk_output_text(json->output, json->open[json->depth].is_array ? "]" : "}");
    if (json->depth == 0) {
        gk_output_text(json->output, "\n");
    }
}

static void write_literal(gk_json *json, const char *key, const char *literal) {
    begin_item(json, key);
    gk_output_text(json->output, literal);
}

void gk_json_text(gk_json *json, const char *key, const char *text) {
    begin_item(json, key);
    write_string(json->output, text);
}

void gk_json_number(gk_json *json, const char *key, double value) {
    char text[GK_NUMBER_SIZE] = "null";
    if (isfinite(value)) {
        gk_format_exact(text, value);
    }
    write_literal(json, key, text);
}

void gk_json_count(gk_json *json, const char *key, uint64_t value) {
    char text[GK_NUMBER_SIZE];
    gk_format_unsigned(text, value);
    write_literal(json, key, text);
}

void gk_json_bool(gk_json *json, const char *key, bool value) {
    write_literal(json, key, value ? "true" : "false");
}
