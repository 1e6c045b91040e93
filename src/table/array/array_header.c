#include "table/array/array.h"

#include "common/memory.h"
#include "runtime/region.h"

#include <stdlib.h>

enum { NPY_MAGIC = 6, LONGEST_NPY_HEADER = 1 << 20, MOST_IDX_DIMENSIONS = 8, VECS_PREFIX = 4 };

static const unsigned char *peek(gk_source *source, size_t length) {
    if (!gk_source_want(source, length)) {
        gk_fault_raise(&source->fault);
        gk_fail(GK_EXIT_DATA, "%s is %s", source->name,
                source->produced == 0 ? "empty" : "cut off in its header");
    }
    return (const unsigned char *)gk_source_bytes(source);
}

static size_t take_integer(gk_source *source, size_t size, bool big_endian) {
    const unsigned char *bytes = peek(source, size);
    size_t value = 0;
    for (size_t i = 0; i < size; i++) {
        value = value << 8 | bytes[big_endian ? i : size - 1 - i];
    }
    gk_source_consume(source, size);
    return value;
}

static size_t times(const gk_source *source, size_t a, size_t b) {
    size_t product = 0;
    if (__builtin_mul_overflow(a, b, &product) || product > SIZE_MAX / 2) {
        gk_fail(GK_EXIT_DATA, "%s: the array's shape is impossibly large", source->name);
    }
    return product;
}

GK_NORETURN static void fail_damaged_npy(const gk_source *source) {
    gk_fail(GK_EXIT_DATA, "%s: the .npy header is damaged", source->name);
}

static void check_width(const gk_source *source, size_t width) {
    if (width > GK_MOST_ARRAY_COLUMNS) {
        gk_fail(GK_EXIT_DATA, "%s: its rows would have more than the limit of %d columns",
                source->name, GK_MOST_ARRAY_COLUMNS);
    }
}

static const char *past_spaces(const char *text) {
    return text + strspn(text, " \t\r\n");
}

// The text after `key` and its colon, in the Python dictionary that describes the array.
static const char *npy_field(const gk_source *source, const char *header, const char *key) {
    const char *found = strstr(header, key);
    const char *colon = found ? strchr(found, ':') : NULL;
    if (!colon) {
        fail_damaged_npy(source);
    }
    return past_spaces(colon + 1);
}

// A type is a byte order, which may be left out, a kind and a size.
static gk_element_type npy_element(const gk_source *source, const char *field) {
    if (*field != '\'' && *field != '"') {
        gk_fail(GK_EXIT_DATA, "%s holds records, not a plain array of numbers", source->name);
    }
    const char *code = field + 1;
    const char *end = code + strcspn(code, "'\"");
    const char *kind = code + (code < end && strchr("<>=|", *code));
    gk_element_type type = {0, *kind, *code == (gk_is_big_endian() ? '<' : '>')};
    if (kind < end && kind + 1 + strspn(kind + 1, "0123456789") == end) {
        type.size = strtoul(kind + 1, NULL, 10);
    }
    if (type.kind == 'f' && (type.size == 12 || type.size == 16)) {
        gk_fail(GK_EXIT_DATA,
                "%s holds long doubles, whose layout depends on the machine that saved them; "
                "convert it there with astype(float)",
                source->name);
    }
    bool sized = type.size == 1 || type.size == 2 || type.size == 4 || type.size == 8;
    bool number = sized && strchr(type.size == 1 ? "biu" : "fiu", type.kind);
    if (!number && !(gk_element_is_string(type) && type.size > 0)) {
        gk_fail(GK_EXIT_DATA,
                "%s: the .npy type %s is not supported; convert it with astype(float), or for "
                "labels astype(str)",
                source->name, gk_quote_bytes(code, (size_t)(end - code)).text);
    }
    type.size = times(source, type.size, type.kind == 'U' ? 4 : 1);
    return type;
}

static bool npy_boolean(const gk_source *source, const char *field) {
    bool is_true = strncmp(field, "True", strlen("True")) == 0;
    if (!is_true && strncmp(field, "False", strlen("False")) != 0) {
        fail_damaged_npy(source);
    }
    return is_true;
}

static void read_npy_shape(const gk_source *source, const char *field, gk_array *array) {
    if (*field++ != '(') {
        fail_damaged_npy(source);
    }
    // Python 2 wrote an L after a long integer.
    for (size_t axis = 0; *(field += strspn(field, " \t\r\n,L")) != ')'; axis++) {
        if (*field < '0' || *field > '9') {
            fail_damaged_npy(source);
        }
        char *end = NULL;
        size_t extent = strtoull(field, &end, 10);
        field = end;
        size_t *product = axis == 0 ? &array->rows : &array->width;
        *product = times(source, *product, extent);
        check_width(source, array->width);
        if (axis > 0 && extent > 1 && array->width > 0) {
            array->long_axes[array->long_axis_count++] = (uint32_t)extent;
        }
    }
    array->by_column &= array->long_axis_count > 0;
}

bool gk_starts_like_npy(gk_source *source) {
    return gk_source_starts_with(source, "\x93NUMPY", NPY_MAGIC);
}

gk_array gk_read_npy_header(gk_source *source, size_t width) {
    (void)width;
    const unsigned char *magic = peek(source, NPY_MAGIC + 2);
    unsigned version = magic[NPY_MAGIC];
    if (memcmp(magic, "\x93NUMPY", NPY_MAGIC) != 0) {
        gk_fail(GK_EXIT_DATA, "%s is not a .npy file", source->name);
    }
    if (version < 1 || version > 3 || magic[NPY_MAGIC + 1] != 0) {
        gk_fail(GK_EXIT_DATA, "%s has .npy version %u.%u, and this gk reads 1.0, 2.0 and 3.0",
                source->name, version, magic[NPY_MAGIC + 1]);
    }
    gk_source_consume(source, NPY_MAGIC + 2);
    size_t length = take_integer(source, version == 1 ? 2 : 4, false);
    if (length > LONGEST_NPY_HEADER) {
        fail_damaged_npy(source);
    }
    char *header = gk_copy_bytes((const char *)peek(source, length), length);
    gk_source_consume(source, length);
    gk_array array = {
        .element = npy_element(source, npy_field(source, header, "descr")),
        .rows = 1,
        .width = 1,
        .by_column = npy_boolean(source, npy_field(source, header, "fortran_order")),
    };
    read_npy_shape(source, npy_field(source, header, "shape"), &array);
    free(header);
    return array;
}

bool gk_starts_like_idx(gk_source *source) {
    if (!gk_source_starts_with(source, "\0\0", 2) || !gk_source_want(source, 4)) {
        return false;
    }
    const char *bytes = gk_source_bytes(source);
    return bytes[2] >= 0x08 && bytes[2] <= 0x0E && bytes[3] >= 1 && bytes[3] <= MOST_IDX_DIMENSIONS;
}

gk_array gk_read_idx_header(gk_source *source, size_t width) {
    (void)width;
    static const gk_element_type types[16] = {
        [0x08] = {1, 'u', false}, [0x09] = {1, 'i', false}, [0x0B] = {2, 'i', false},
        [0x0C] = {4, 'i', false}, [0x0D] = {4, 'f', false}, [0x0E] = {8, 'f', false}};
    size_t code = take_integer(source, 3, true);
    size_t axes = take_integer(source, 1, true);
    if (code >= sizeof types / sizeof *types || !types[code].kind || axes == 0) {
        gk_fail(GK_EXIT_DATA, "%s is not an IDX file", source->name);
    }
    gk_array array = {.element = types[code], .rows = take_integer(source, 4, true), .width = 1};
    array.element.swapped = !gk_is_big_endian();
    while (--axes > 0) {
        array.width = times(source, array.width, take_integer(source, 4, true));
    }
    return array;
}

static gk_array read_vecs(gk_source *source, char kind, size_t size) {
    gk_array array = {{size, kind, gk_is_big_endian()}, GK_UNCOUNTED, .prefix = VECS_PREFIX};
    const unsigned char *bytes = peek(source, VECS_PREFIX);
    for (size_t i = VECS_PREFIX; i-- > 0;) {
        array.width = array.width << 8 | bytes[i];
    }
    return array;
}

static gk_array read_raw(const gk_source *source, size_t size, size_t width) {
    if (width == 0) {
        gk_fail(GK_EXIT_USAGE, "%s: raw floats need --width, the number of values in a row",
                source->name);
    }
    return (gk_array){{size, 'f', gk_is_big_endian()}, GK_UNCOUNTED, .width = width};
}

gk_array gk_read_fvecs_header(gk_source *source, size_t width) {
    (void)width;
    return read_vecs(source, 'f', 4);
}

gk_array gk_read_ivecs_header(gk_source *source, size_t width) {
    (void)width;
    return read_vecs(source, 'i', 4);
}

gk_array gk_read_bvecs_header(gk_source *source, size_t width) {
    (void)width;
    return read_vecs(source, 'u', 1);
}

gk_array gk_read_f32_header(gk_source *source, size_t width) {
    return read_raw(source, sizeof(float), width);
}

gk_array gk_read_f64_header(gk_source *source, size_t width) {
    return read_raw(source, sizeof(double), width);
}

// The format of the big-ann benchmarks: the numbers of rows and of columns, and then the values.
static gk_array read_bin(gk_source *source, char kind, size_t size) {
    gk_array array = {{size, kind, gk_is_big_endian()}, .rows = take_integer(source, 4, false)};
    array.width = take_integer(source, 4, false);
    return array;
}

gk_array gk_read_fbin_header(gk_source *source, size_t width) {
    (void)width;
    return read_bin(source, 'f', 4);
}

// Their files of true neighbours go on with a float32 distance for each.
gk_array gk_read_ibin_header(gk_source *source, size_t width) {
    (void)width;
    gk_array array = read_bin(source, 'i', 4);
    array.optional_tail = times(source, array.rows, array.width * sizeof(float));
    return array;
}

gk_array gk_read_u8bin_header(gk_source *source, size_t width) {
    (void)width;
    return read_bin(source, 'u', 1);
}

gk_array gk_read_i8bin_header(gk_source *source, size_t width) {
    (void)width;
    return read_bin(source, 'i', 1);
}

gk_array gk_array_of_shape(const gk_source *source, gk_element_type element, const uint64_t *shape,
                           size_t axes) {
    gk_array array = {element, .rows = axes > 0 ? shape[0] : 1, .width = 1};
    for (size_t axis = 1; axis < axes; axis++) {
        array.width = times(source, array.width, shape[axis]);
    }
    times(source, times(source, array.rows, 1), times(source, array.width, element.size));
    return array;
}

bool gk_array_ends_here(gk_source *source, const gk_array *array) {
    size_t passed = 0;
    while (passed <= array->optional_tail && gk_source_want(source, 1)) {
        passed += gk_source_available(source);
        gk_source_consume(source, gk_source_available(source));
    }
    return passed == 0 || passed == array->optional_tail;
}

gk_array gk_read_array_header(gk_source *source, gk_array_header_reader *reader, size_t width) {
    gk_array array = reader(source, width);
    check_width(source, array.width);
    size_t row_bytes = times(source, array.width, array.element.size);
    if (array.rows != GK_UNCOUNTED) {
        times(source, array.rows, row_bytes);
    }
    if (array.width == 0) {
        gk_fail(GK_EXIT_DATA, "%s has no columns", source->name);
    }
    return array;
}

void gk_reorder_columns(const gk_array *array, char *bytes) {
    if (array->long_axis_count < 2) {
        return;
    }
    size_t column_bytes = array->rows * array->element.size;
    char *stored =
        memcpy(gk_alloc_big(array->width, column_bytes), bytes, array->width * column_bytes);
    for (size_t column = 0; column < array->width; column++) {
        size_t from = 0;
        for (size_t axis = array->long_axis_count, rest = column; axis-- > 0;) {
            from = from * array->long_axes[axis] + rest % array->long_axes[axis];
            rest /= array->long_axes[axis];
        }
        memcpy(bytes + column * column_bytes, stored + from * column_bytes, column_bytes);
    }
    gk_free_big(stored);
}
