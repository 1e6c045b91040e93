#include "table/write/matrix_writer.h"

#include "common/memory.h"
#include "common/number.h"
#include "table/array/array.h"
#include "table/write/cell_writer.h"

#include <stdio.h>

enum { NPY_PREAMBLE = 10, NPY_HEADER = 128 };

static size_t size_of(gk_npy_type type) {
    return type == GK_NPY_FLOAT32 || type == GK_NPY_INT32 ? 4 : 8;
}

void gk_write_npy_header(gk_output *output, gk_npy_type type, size_t rows, size_t width) {
    char kind = type == GK_NPY_FLOAT32 || type == GK_NPY_FLOAT64 ? 'f' : 'i';
    char columns[GK_NUMBER_SIZE] = "";
    if (width > 0) {
        snprintf(columns, sizeof columns, " %zu", width);
    }
    char description[NPY_HEADER - NPY_PREAMBLE];
    snprintf(description, sizeof description,
             "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (%zu,%s), }",
             gk_is_big_endian() ? '>' : '<', kind, size_of(type), rows, columns);
    const char version_and_length[] = {1, 0, sizeof description, 0};
    gk_output_text(output, "\x93NUMPY");
    gk_output_write(output, version_and_length, sizeof version_and_length);
    gk_output_printf(output, "%-*s\n", (int)sizeof description - 1, description);
}

void gk_write_csv(gk_output *output, char *const *names, const double *values, size_t rows,
                  size_t width) {
    gk_buffer line = {0};
    for (size_t column = 0; names && column < width; column++) {
        line.length = 0;
        gk_add_text_cell(&line, &GK_PLAIN_STYLE, names[column], strlen(names[column]));
        gk_buffer_add_byte(&line, column + 1 < width ? ',' : '\n');
        gk_output_write(output, line.bytes, line.length);
    }
    gk_buffer_release(&line);
    for (size_t at = 0; at < rows * width; at++) {
        char text[GK_NUMBER_SIZE];
        size_t length = gk_format_exact(text, values[at]);
        text[length] = (at + 1) % width > 0 ? ',' : '\n';
        gk_output_write(output, text, length + 1);
    }
}
