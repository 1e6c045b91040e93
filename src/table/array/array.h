// Binary arrays in whatever format, all seen as rows of one element type.
#ifndef GK_TABLE_ARRAY_ARRAY_H
#define GK_TABLE_ARRAY_ARRAY_H

#include "io/buffer.h"
#include "io/source.h"
#include "table/array/element_type.h"

#define GK_UNCOUNTED SIZE_MAX

// A long axis has more than one element, so it at least doubles the columns.
enum { GK_MOST_LONG_AXES = 24, GK_MOST_ARRAY_COLUMNS = 1 << GK_MOST_LONG_AXES };

typedef struct {
    gk_element_type element;
    size_t rows; // GK_UNCOUNTED where the file does not say
    size_t width;
    size_t prefix;        // bytes before each row, which repeat its width
    size_t optional_tail; // bytes that may follow the last row, and are passed over
    bool by_column;       // Fortran order
    uint32_t long_axes[GK_MOST_LONG_AXES]; // a .npy file's extents above 1, after the first axis
    size_t long_axis_count;
} gk_array;

// Consumes the file's header, if the format has one. `width` is --width, for raw floats.
typedef gk_array gk_array_header_reader(gk_source *source, size_t width);

gk_array_header_reader gk_read_npy_header, gk_read_idx_header, gk_read_fvecs_header,
    gk_read_bvecs_header, gk_read_ivecs_header, gk_read_f32_header, gk_read_f64_header,
    gk_read_fbin_header, gk_read_ibin_header, gk_read_u8bin_header, gk_read_i8bin_header;

bool gk_starts_like_npy(gk_source *source);
bool gk_starts_like_idx(gk_source *source);

// In C's order: the first axis gives the rows, and the rest the columns. Fails if it is too large.
gk_array gk_array_of_shape(const gk_source *source, gk_element_type element, const uint64_t *shape,
                           size_t axes);

// Calls `reader`, and fails if the shape is empty or beyond the limits.
gk_array gk_read_array_header(gk_source *source, gk_array_header_reader *reader, size_t width);

// Call it after the last row. It consumes what follows, as far as it takes to tell.
bool gk_array_ends_here(gk_source *source, const gk_array *array);

// Fortran order varies the first axis fastest. This moves the columns of such an array, given all
// of its bytes, into C's order, in which the last does.
void gk_reorder_columns(const gk_array *array, char *bytes);

static inline size_t gk_array_row_bytes(const gk_array *array) {
    return array->prefix + array->width * array->element.size;
}

static inline bool gk_element_is_string(gk_element_type type) {
    return type.kind == 'S' || type.kind == 'U';
}

// Whether float32 holds every value of the type.
static inline bool gk_element_fits_float(gk_element_type type) {
    return type.size <= (type.kind == 'f' ? 4U : 2U);
}

// Reads `count` numbers that lie `stride` bytes apart.
void gk_decode_elements(gk_element_type type, const char *bytes, size_t stride, size_t count,
                        double *values);

// Adds one element as text, with all of its digits.
void gk_add_element_text(gk_buffer *text, gk_element_type type, const char *bytes);

#endif
