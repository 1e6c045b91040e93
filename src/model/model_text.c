#include "model/model_text.h"

#include "common/error.h"
#include "common/memory.h"
#include "common/number.h"
#include "common/sizes.h"
#include "io/compression/decompress.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#define MAGIC "gk-model "
#define CHECKSUM_KEY "crc32 "

enum { CHECKSUM_LINE_SIZE = sizeof CHECKSUM_KEY - 1 + 8 + 1 };

static const char hex_digits[] = "0123456789abcdef";

static uint32_t extend_checksum(uint32_t checksum, const char *bytes, size_t length) {
    return (uint32_t)crc32_z(checksum, (const unsigned char *)bytes, length);
}

static void format_checksum_line(char line[CHECKSUM_LINE_SIZE + 1], uint32_t checksum) {
    snprintf(line, CHECKSUM_LINE_SIZE + 1, CHECKSUM_KEY "%08x\n", (unsigned)checksum);
}

static void flush(gk_model_writer *writer) {
    writer->checksum = extend_checksum(writer->checksum, writer->pending, writer->pending_count);
    gk_output_write(writer->output, writer->pending, writer->pending_count);
    writer->pending_count = 0;
}

static inline void put_bytes(gk_model_writer *writer, const char *bytes, size_t length) {
    while (length > 0) {
        size_t count = gk_least(length, sizeof writer->pending - writer->pending_count);
        memcpy(writer->pending + writer->pending_count, bytes, count);
        writer->pending_count += count;
        bytes += count;
        length -= count;
        if (length > 0) {
            flush(writer);
        }
    }
}

static void put_text(gk_model_writer *writer, const char *text) {
    put_bytes(writer, text, strlen(text));
}

gk_model_writer gk_model_writer_begin(gk_output *output, unsigned version) {
    gk_model_writer writer = {.output = output};
    char digits[GK_NUMBER_SIZE];
    gk_format_unsigned(digits, version);
    put_text(&writer, MAGIC);
    put_text(&writer, digits);
    return writer;
}

void gk_model_put_key(gk_model_writer *writer, const char *key) {
    put_text(writer, "\n");
    put_text(writer, key);
}

void gk_model_put_word(gk_model_writer *writer, const char *word) {
    put_text(writer, " ");
    put_text(writer, word);
}

void gk_model_put_count(gk_model_writer *writer, size_t count) {
    char text[GK_NUMBER_SIZE];
    gk_format_unsigned(text, count);
    gk_model_put_word(writer, text);
}

void gk_model_put_numbers(gk_model_writer *writer, const double *numbers, size_t count) {
    char text[1 + GK_NUMBER_SIZE] = " ";
    for (size_t at = 0; at < count; at++) {
        put_bytes(writer, text, 1 + gk_format_exact(text + 1, numbers[at]));
    }
}

static bool needs_escape(unsigned char byte) {
    return byte < ' ' || byte == 0x7f || byte == '"' || byte == '\\';
}

void gk_model_put_string(gk_model_writer *writer, const char *text) {
    put_text(writer, " \"");
    for (; *text; text++) {
        unsigned char byte = (unsigned char)*text;
        if (needs_escape(byte)) {
            const char escape[] = {'\\', 'x', hex_digits[byte >> 4], hex_digits[byte & 15]};
            put_bytes(writer, escape, sizeof escape);
        } else {
            put_bytes(writer, text, 1);
        }
    }
    put_text(writer, "\"");
}

void gk_model_writer_end(gk_model_writer *writer) {
    char line[CHECKSUM_LINE_SIZE + 1];
    put_text(writer, "\n");
    flush(writer);
    format_checksum_line(line, writer->checksum);
    gk_output_text(writer->output, line);
}

static bool starts_like_model(gk_source *source) {
    bool has_magic = gk_source_starts_with(source, MAGIC, strlen(MAGIC));
    gk_fault_raise(&source->fault);
    return has_magic;
}

bool gk_file_is_model(const char *path) {
    gk_source *source = gk_decompressed(gk_source_open(path));
    bool is_model = starts_like_model(source);
    gk_source_close(source);
    return is_model;
}

gk_model_reader gk_model_reader_open(const char *path) {
    gk_source *source = gk_decompressed(gk_source_open(path));
    path = source->name;
    if (!starts_like_model(source)) {
        gk_fail(GK_EXIT_DATA, "%s: not a gk model%s", path,
                gk_source_available(source) ? "" : ", but an empty file");
    }
    gk_source_want(source, SIZE_MAX);
    gk_fault_raise(&source->fault);
    size_t length = gk_source_available(source);
    char *bytes = gk_copy_bytes(gk_source_bytes(source), length);
    gk_source_close(source);

    const char *version = bytes + strlen(MAGIC);
    size_t version_length = strcspn(version, "\r\n");
    if (version_length != 1 || *version < '1' || *version > '0' + GK_MODEL_FORMAT) {
        gk_fail(GK_EXIT_DATA, "%s: the model has format %s, and this gk reads formats 1 to %d",
                path, gk_quote_bytes(version, version_length).text, GK_MODEL_FORMAT);
    }
    if (version[version_length] == '\r') {
        gk_fail(GK_EXIT_DATA, "%s: the model's line ends have been changed from LF", path);
    }

    size_t body = length > CHECKSUM_LINE_SIZE ? length - CHECKSUM_LINE_SIZE : 1;
    if (strncmp(bytes + body - 1, "\n" CHECKSUM_KEY, 1 + strlen(CHECKSUM_KEY)) != 0) {
        gk_fail(GK_EXIT_DATA, "%s: the model does not end in its checksum; is it cut off?", path);
    }
    char line[CHECKSUM_LINE_SIZE + 1];
    format_checksum_line(line, extend_checksum(0, bytes, body));
    if (strcmp(bytes + body, line) != 0) {
        gk_fail(GK_EXIT_DATA, "%s: the model does not match its checksum; it is damaged or edited",
                path);
    }
    return (gk_model_reader){
        path, bytes, version + version_length, bytes + body - 1, 1, (unsigned)(*version - '0')};
}

void gk_model_reject(const gk_model_reader *reader, const char *expected) {
    gk_fail(GK_EXIT_DATA, "%s:%zu: bad model: expected %s", reader->path, reader->line, expected);
}

static void expect_line_end(const gk_model_reader *reader) {
    if (*reader->at != '\n') {
        gk_model_reject(reader, "the end of the line");
    }
}

static bool is_word(const char *text, const char *word) {
    size_t length = strcspn(text, " \n");
    return length == strlen(word) && memcmp(text, word, length) == 0;
}

bool gk_model_accept_key(gk_model_reader *reader, const char *key) {
    expect_line_end(reader);
    if (reader->at == reader->end || !is_word(reader->at + 1, key)) {
        return false;
    }
    reader->at += 1 + strlen(key);
    reader->line++;
    return true;
}

bool gk_model_accept_key_since(gk_model_reader *reader, unsigned version, const char *key) {
    return reader->version >= version && gk_model_accept_key(reader, key);
}

void gk_model_expect_key(gk_model_reader *reader, const char *key) {
    if (!gk_model_accept_key(reader, key)) {
        reader->line++;
        gk_model_reject(reader, gk_quote(key).text);
    }
}

bool gk_model_has_field(const gk_model_reader *reader) {
    return *reader->at == ' ';
}

// The next field, which ends at reader->at.
static const char *take_word(gk_model_reader *reader, const char *expected) {
    if (!gk_model_has_field(reader)) {
        gk_model_reject(reader, expected);
    }
    const char *word = reader->at + 1;
    reader->at = word + strcspn(word, " \n");
    return word;
}

size_t gk_model_get_choice(gk_model_reader *reader, const char *const *words, size_t count) {
    const char *expected = "a value that this gk knows";
    const char *word = take_word(reader, expected);
    for (size_t choice = 0; choice < count; choice++) {
        if (is_word(word, words[choice])) {
            return choice;
        }
    }
    gk_model_reject(reader, expected);
}

size_t gk_model_get_count(gk_model_reader *reader, size_t least, size_t most) {
    const char *expected = "a whole number in range";
    const char *word = take_word(reader, expected);
    size_t length = (size_t)(reader->at - word);
    if (length == 0 || length > 18 || strspn(word, "0123456789") != length) {
        gk_model_reject(reader, expected);
    }
    size_t count = strtoull(word, NULL, 10);
    if (count < least || count > most) {
        gk_model_reject(reader, expected);
    }
    return count;
}

void gk_model_get_numbers(gk_model_reader *reader, double *numbers, size_t count) {
    const char *expected = "a finite number";
    for (size_t at = 0; at < count; at++) {
        const char *word = take_word(reader, expected);
        if (!gk_parse_number(word, (size_t)(reader->at - word), &numbers[at]) ||
            !isfinite(numbers[at])) {
            gk_model_reject(reader, expected);
        }
    }
}

// The byte that "\xHH" stands for; 0, which no string holds, if the text is something else.
static char unescape(const char *text) {
    if (text[0] != '\\' || text[1] != 'x' || strspn(text + 2, hex_digits) < 2) {
        return 0;
    }
    const char digits[] = {text[2], text[3], '\0'};
    return (char)strtoul(digits, NULL, 16);
}

char *gk_model_get_string(gk_model_reader *reader) {
    const char *expected = "a quoted string";
    if (strncmp(reader->at, " \"", 2) != 0) {
        gk_model_reject(reader, expected);
    }
    const char *from = reader->at + 2;
    char *text = gk_alloc(strcspn(from, "\"\n") + 1, 1);
    size_t length = 0;
    while (*from != '"') {
        char byte = *from;
        bool escaped = needs_escape((unsigned char)byte);
        if (escaped) {
            byte = unescape(from);
        }
        if (byte == 0) {
            gk_model_reject(reader, expected);
        }
        text[length++] = byte;
        from += escaped ? 4 : 1;
    }
    text[length] = '\0';
    reader->at = from + 1;
    return text;
}

void gk_model_reader_close(gk_model_reader *reader) {
    expect_line_end(reader);
    if (reader->at != reader->end) {
        reader->line++;
        gk_model_reject(reader, "the checksum");
    }
    free(reader->bytes);
    *reader = (gk_model_reader){0};
}
