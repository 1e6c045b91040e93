// The syntax of a model file: a version line, lines of a key and its fields, and a checksum line.
// A field is a word, a number or a quoted string, and one space comes before each.
#ifndef GK_MODEL_MODEL_TEXT_H
#define GK_MODEL_MODEL_TEXT_H

#include "io/output.h"

#include <stdint.h>

// The newest version of the format. Every earlier one is still read.
enum { GK_MODEL_FORMAT = 2 };

typedef struct {
    gk_output *output;
    uint32_t checksum;
    size_t pending_count;
    char pending[4096]; // a checksum is slow on a few bytes at a time
} gk_model_writer;

gk_model_writer gk_model_writer_begin(gk_output *output, unsigned version);
void gk_model_put_key(gk_model_writer *writer, const char *key); // starts a line
void gk_model_put_word(gk_model_writer *writer, const char *word);
void gk_model_put_count(gk_model_writer *writer, size_t count);
void gk_model_put_numbers(gk_model_writer *writer, const double *numbers, size_t count);
void gk_model_put_string(gk_model_writer *writer, const char *text);
void gk_model_writer_end(gk_model_writer *writer); // leaves the output open

// Whatever is not as expected is exit 3, with the file and line.
typedef struct {
    const char *path;
    char *bytes;
    const char *at;
    const char *end; // the newline before the checksum line
    size_t line;
    unsigned version;
} gk_model_reader;

// Whether the file begins as a model does. Like any input, a model may be compressed.
bool gk_file_is_model(const char *path);

// Reads the file, and checks its version and its checksum.
gk_model_reader gk_model_reader_open(const char *path);

// Each moves to the next line if that has this key. Otherwise the first returns false.
bool gk_model_accept_key(gk_model_reader *reader, const char *key);
void gk_model_expect_key(gk_model_reader *reader, const char *key);

// For an optional line that came with this version of the format, and that older files never have.
bool gk_model_accept_key_since(gk_model_reader *reader, unsigned version, const char *key);

bool gk_model_has_field(const gk_model_reader *reader);
size_t gk_model_get_choice(gk_model_reader *reader, const char *const *words, size_t count);
size_t gk_model_get_count(gk_model_reader *reader, size_t least, size_t most);
void gk_model_get_numbers(gk_model_reader *reader, double *numbers, size_t count); // all finite
char *gk_model_get_string(gk_model_reader *reader); // the caller frees it

GK_NORETURN void gk_model_reject(const gk_model_reader *reader, const char *expected);

// Checks that nothing is left unread.
void gk_model_reader_close(gk_model_reader *reader);

#endif
