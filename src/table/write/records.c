#include "table/write/records.h"

#include "common/error.h"
#include "common/memory.h"
#include "common/number.h"
#include "common/utf8.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void require_utf8(const char *text, size_t length) {
    for (size_t at = 0, size = 1; at < length; at += size) {
        uint32_t character = 0;
        size =
            (unsigned char)text[at] < 0x80 ? 1 : gk_utf8_decode(text + at, length - at, &character);
        if (size == 0) {
            gk_fail(GK_EXIT_DATA,
                    "%s is not UTF-8, as text in Parquet and JSON must be; see --encoding",
                    gk_quote_bytes(text, length).text);
        }
    }
}

static void add_json_string(gk_buffer *bytes, const char *text, size_t length) {
    gk_buffer_add_byte(bytes, '"');
    size_t copied = 0;
    for (size_t at = 0; at < length; at++) {
        unsigned char byte = (unsigned char)text[at];
        if (byte == '"' || byte == '\\' || byte < ' ') {
            char escape[sizeof "\\u0000"];
            snprintf(escape, sizeof escape, byte < ' ' ? "\\u%04x" : "\\%c", byte);
            gk_buffer_add(bytes, text + copied, at - copied);
            gk_buffer_add_text(bytes, escape);
            copied = at + 1;
        }
    }
    gk_buffer_add(bytes, text + copied, length - copied);
    gk_buffer_add_byte(bytes, '"');
}

void gk_record_layout_add(gk_record_layout *layout, const char *name, gk_arrow_element element,
                          size_t list_length) {
    require_utf8(name, strlen(name));
    layout->fields =
        gk_grow(layout->fields, &layout->capacity, layout->count + 1, sizeof *layout->fields);
    layout->fields[layout->count++] = (gk_arrow_field){gk_copy_text(name), element, list_length};
    gk_buffer key = {0};
    add_json_string(&key, name, strlen(name));
    gk_buffer_add_byte(&key, ':');
    gk_texts_add(&layout->keys, key.bytes, key.length);
    gk_buffer_release(&key);
}

void gk_record_layout_release(gk_record_layout *layout) {
    for (size_t at = 0; at < layout->count; at++) {
        free((void *)layout->fields[at].name);
    }
    free(layout->fields);
    gk_texts_release(&layout->keys);
}

gk_record gk_record_resume(const gk_record_layout *layout, gk_buffer *bytes, bool has_members) {
    return (gk_record){layout, bytes, bytes->length, 0, has_members};
}

gk_record gk_record_begin(const gk_record_layout *layout, gk_buffer *bytes) {
    gk_record record = gk_record_resume(layout, bytes, false);
    gk_buffer_add(bytes, "{\0\0\0", layout->is_json ? 1 : sizeof(uint32_t));
    return record;
}

void gk_record_close(gk_record *record) {
    if (record->layout->is_json) {
        gk_buffer_add_byte(record->bytes, '}');
    } else {
        uint32_t length = (uint32_t)(record->bytes->length - record->start);
        memcpy(record->bytes->bytes + record->start, &length, sizeof length);
    }
}

void gk_record_finish(gk_record *record) {
    gk_record_close(record);
    if (record->layout->is_json) {
        gk_buffer_add_byte(record->bytes, '\n');
    }
}

// Adds whatever comes before a cell's value, and returns whether that is to be JSON.
static bool begin_cell(gk_record *record, bool has_value) {
    const gk_texts *keys = &record->layout->keys;
    size_t cell = record->cells++;
    if (!record->layout->is_json) {
        gk_buffer_add_byte(record->bytes, (char)has_value);
        return false;
    }
    gk_buffer_add(record->bytes, ",", record->needs_comma);
    gk_buffer_add(record->bytes, gk_texts_at(keys, cell), gk_texts_length(keys, cell));
    record->needs_comma = true;
    return true;
}

void gk_record_null(gk_record *record) {
    if (begin_cell(record, false)) {
        gk_buffer_add_text(record->bytes, "null");
    }
}

void gk_record_integer(gk_record *record, int64_t value) {
    if (begin_cell(record, true)) {
        char *into = gk_buffer_room(record->bytes, GK_NUMBER_SIZE);
        record->bytes->length += gk_format_signed(into, value);
    } else {
        gk_buffer_add(record->bytes, &value, sizeof value);
    }
}

// JSON has no infinity, but every parser rounds 1e999 to it.
static void add_json_number(gk_buffer *bytes, double value, size_t (*format)(char *, double)) {
    if (isfinite(value)) {
        char *into = gk_buffer_room(bytes, GK_NUMBER_SIZE);
        bytes->length += format(into, value);
    } else {
        gk_buffer_add_text(bytes, isnan(value) ? "null" : value > 0 ? "1e999" : "-1e999");
    }
}

static void add_number(gk_record *record, double value, size_t (*format)(char *, double)) {
    if (begin_cell(record, !isnan(value))) {
        add_json_number(record->bytes, value, format);
    } else if (!isnan(value)) {
        gk_buffer_add(record->bytes, &value, sizeof value);
    }
}

void gk_record_number(gk_record *record, double value) {
    add_number(record, value, gk_format_exact);
}

void gk_record_result(gk_record *record, double value) {
    add_number(record, value, gk_format_result);
}

void gk_record_list(gk_record *record, const void *values) {
    const gk_arrow_field *field = &record->layout->fields[record->cells];
    if (!begin_cell(record, true)) {
        gk_buffer_add(record->bytes, values, field->list_length * field->element.size);
        return;
    }
    for (size_t at = 0; at < field->list_length; at++) {
        gk_buffer_add_byte(record->bytes, at > 0 ? ',' : '[');
        add_json_number(record->bytes, ((const double *)values)[at], gk_format_exact);
    }
    gk_buffer_add_byte(record->bytes, ']');
}

void gk_record_text(gk_record *record, const char *text, size_t length) {
    require_utf8(text, length);
    if (begin_cell(record, true)) {
        add_json_string(record->bytes, text, length);
    } else {
        gk_buffer_add(record->bytes, &(uint32_t){(uint32_t)length}, sizeof(uint32_t));
        gk_buffer_add(record->bytes, text, length);
    }
}

bool gk_spells_integer(const char *text, size_t length, int64_t *value) {
    char spelt[GK_NUMBER_SIZE];
    *value = strtoll(text, NULL, 10);
    return gk_format_signed(spelt, *value) == length && memcmp(spelt, text, length) == 0;
}

void gk_record_id(gk_record *record, const char *text, size_t length) {
    const gk_arrow_field *field = &record->layout->fields[record->cells];
    int64_t value = 0;
    if (length == 0) {
        gk_record_null(record);
    } else if (field->element.kind == 'i' && gk_spells_integer(text, length, &value)) {
        gk_record_integer(record, value);
    } else if (field->element.kind == 'i' && !record->layout->is_json) {
        gk_fail(GK_EXIT_DATA,
                "column %s of the output cannot hold the id %s, as the first ids are integers",
                gk_quote(field->name).text, gk_quote_bytes(text, length).text);
    } else {
        gk_record_text(record, text, length);
    }
}
