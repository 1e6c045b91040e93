#include "table/write/array_writer.h"

#include "common/error.h"
#include "common/memory.h"
#include "common/sizes.h"
#include "io/buffer.h"
#include "table/write/matrix_writer.h"

#include <endian.h>
#include <math.h>
#include <stdlib.h>

enum { WRITE_BYTES = 1 << 18, VALUE_BYTES = 8 };

struct gk_array_writer {
    gk_output *output;
    gk_format format;
    gk_array_values values;
    size_t width;
    size_t count;   // of the values so far
    bool holds_all; // the header counts the rows, and the output cannot be rewound to it
    gk_buffer bytes;
};

bool gk_can_write_array(gk_format format, gk_array_values values) {
    return format == GK_FORMAT_NPY ||
           (values == GK_ARRAY_OF_INTEGERS ? format == GK_FORMAT_IVECS || format == GK_FORMAT_IBIN
                                           : format == GK_FORMAT_FVECS || format == GK_FORMAT_FBIN);
}

// These have no header, and repeat the width before each row.
static bool is_vecs(const gk_array_writer *writer) {
    return writer->format == GK_FORMAT_IVECS || writer->format == GK_FORMAT_FVECS;
}

GK_NORETURN static void refuse(double value) {
    gk_fail(GK_EXIT_USAGE, "the output's 32 bits cannot hold %.10g; write .npy or .csv instead",
            value);
}

static uint32_t narrow_integer(int64_t value) {
    if (value != (int32_t)value) {
        refuse((double)value);
    }
    return htole32((uint32_t)value);
}

static uint32_t narrow_number(double value) {
    float narrow = (float)value;
    if (isinf(narrow) && !isinf(value)) {
        refuse(value);
    }
    uint32_t bits = 0;
    memcpy(&bits, &narrow, sizeof bits);
    return htole32(bits);
}

static void write_header(const gk_array_writer *writer) {
    size_t columns = gk_most(writer->width, 1);
    size_t rows = writer->count / columns;
    if (writer->format == GK_FORMAT_NPY) {
        gk_write_npy_header(writer->output,
                            writer->values == GK_ARRAY_OF_INTEGERS ? GK_NPY_INT64 : GK_NPY_FLOAT64,
                            rows, writer->width);
    } else {
        uint32_t shape[] = {narrow_integer((int64_t)rows), narrow_integer((int64_t)columns)};
        gk_output_write(writer->output, shape, sizeof shape);
    }
}

gk_array_writer *gk_array_writer_open(gk_output *output, gk_format format, gk_array_values values,
                                      size_t width) {
    gk_array_writer *writer = gk_alloc(1, sizeof *writer);
    *writer = (gk_array_writer){output, format, values, .width = width};
    writer->holds_all = !is_vecs(writer) && !gk_output_can_rewind(output);
    if (!is_vecs(writer) && !writer->holds_all) {
        write_header(writer);
    }
    return writer;
}

static void add_word(gk_array_writer *writer, uint32_t word) {
    gk_buffer_add(&writer->bytes, &word, sizeof word);
}

static void add_narrowed(gk_array_writer *writer, const void *values, size_t count) {
    size_t columns = gk_most(writer->width, 1);
    for (size_t at = 0; at < count; at++) {
        if (is_vecs(writer) && (writer->count + at) % columns == 0) {
            add_word(writer, narrow_integer((int64_t)columns));
        }
        add_word(writer, writer->values == GK_ARRAY_OF_INTEGERS
                             ? narrow_integer(((const int64_t *)values)[at])
                             : narrow_number(((const double *)values)[at]));
    }
}

void gk_array_writer_add(gk_array_writer *writer, const void *values, size_t count) {
    for (size_t done = 0, part = 0; done < count; done += part) {
        const char *next = (const char *)values + done * VALUE_BYTES;
        part = gk_least(count - done, WRITE_BYTES / VALUE_BYTES);
        if (writer->format == GK_FORMAT_NPY) {
            gk_buffer_add(&writer->bytes, next, part * VALUE_BYTES);
        } else {
            add_narrowed(writer, next, part);
        }
        writer->count += part;
        if (writer->bytes.length >= WRITE_BYTES) {
            gk_array_writer_flush(writer);
        }
    }
}

void gk_array_writer_flush(gk_array_writer *writer) {
    if (!writer->holds_all && writer->bytes.length > 0) {
        gk_output_write(writer->output, writer->bytes.bytes, writer->bytes.length);
        writer->bytes.length = 0;
    }
}

void gk_array_writer_close(gk_array_writer *writer) {
    if (!writer) {
        return;
    }
    gk_array_writer_flush(writer);
    if (!is_vecs(writer) && !writer->holds_all) {
        gk_output_rewind(writer->output);
    }
    if (!is_vecs(writer)) {
        write_header(writer);
    }
    writer->holds_all = false;
    gk_array_writer_flush(writer);
    gk_buffer_release(&writer->bytes);
    free(writer);
}
