#include "common/table/array.h"

#include "common/memory.h"

#include <stdlib.h>

enum { NPY_MAGIC = 6, LONGEST_NPY_HEADER = 1 << 20, VECS_PREFIX = 4 };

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

// The text after `key` and its colon, in the Python dictionary that describes the array.
static const char *npy_field(const gk_source *source, const char *header, const char *key) {
    const char *found = strstr(header, key);
    const char *colon = found ? strchr(found, ':') : NULL;
    if (!colon) {
        fail_damaged_npy(source);
    }
    return colon + 1 + strspn(colon + 1, " ");
}

static gk_element_type npy_element(const gk_source *source, const char *field) {
    size_t length = *field == '\'' || *field == '"' ? strcspn(field + 1, "'\"") : 0;
    if (length < 2) {
        gk_fail(GK_EXIT_DATA, "%s holds records, not a plain array of numbers", source->name);
    }
    const char *code = field + 1;
    gk_element_type type = {strtoul(code + 2, NULL, 10), code[1],
                            code[0] == (gk_is_big_endian() ? '<' : '>')};
    bool sized = type.size == 1 || type.size == 2 || type.size == 4 || type.size == 8;
    bool number = sized && strchr(type.size == 1 ? "biu" : "fiu", type.kind);
    if (!number && !(gk_element_is_string(type) && type.size > 0)) {
        gk_fail(GK_EXIT_DATA,
                "%s: the .npy type %s is not supported; convert it with astype(float), or for "
                "labels astype(str)",
                source->name, gk_quote_bytes(code, length).text);
    }
    type.size = times(source, type.size, type.kind == 'U' ? 4 : 1);
    return type;
}

static void read_npy_shape(const gk_source *source, const char *field, gk_array *array) {
    if (*field++ != '(') {
        fail_damaged_npy(source);
    }
    size_t long_axes = 0;
    for (size_t axis = 0; *(field += strspn(field, " ,L")) != ')'; axis++) {
        if (*field < '0' || *field > '9') {
            fail_damaged_npy(source);
        }
        char *end = NULL;
        size_t extent = strtoull(field, &end, 10);
        field = end;
        size_t *product = axis == 0 ? &array->rows : &array->width;
        *product = times(source, *product, extent);
        long_axes += axis > 0 && extent > 1;
    }
    if (array->by_column && long_axes > 1) {
        gk_fail(GK_EXIT_DATA,
                "%s: a Fortran-order array may have only two dimensions; save it through "
                "numpy.ascontiguousarray",
                source->name);
    }
    array->by_column &= long_axes > 0;
}

static gk_array read_npy(gk_source *source) {
    const unsigned char *magic = peek(source, NPY_MAGIC + 2);
    unsigned version = magic[NPY_MAGIC];
    if (memcmp(magic, "\x93NUMPY", NPY_MAGIC) != 0) {
        gk_fail(GK_EXIT_DATA, "%s is not a .npy file", source->name);
    }
    gk_source_consume(source, NPY_MAGIC + 2);
    size_t length = take_integer(source, version == 1 ? 2 : 4, false);
    if (version < 1 || version > 3 || length > LONGEST_NPY_HEADER) {
        fail_damaged_npy(source);
    }
    char *header = gk_copy_bytes((const char *)peek(source, length), length);
    gk_source_consume(source, length);
    gk_array array = {
        .element = npy_element(source, npy_field(source, header, "descr")),
        .rows = 1,
        .width = 1,
        .by_column = *npy_field(source, header, "fortran_order") == 'T',
    };
    read_npy_shape(source, npy_field(source, header, "shape"), &array);
    free(header);
    return array;
}

static gk_array read_idx(gk_source *source) {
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

static gk_array read_any(gk_source *source, gk_format format, size_t width) {
    switch (format) {
    case GK_FORMAT_NPY:
        return read_npy(source);
    case GK_FORMAT_IDX:
        return read_idx(source);
    case GK_FORMAT_FVECS:
        return read_vecs(source, 'f', 4);
    case GK_FORMAT_IVECS:
        return read_vecs(source, 'i', 4);
    case GK_FORMAT_BVECS:
        return read_vecs(source, 'u', 1);
    default:
        return read_raw(source, format == GK_FORMAT_F32 ? 4 : 8, width);
    }
}

gk_array gk_read_array_header(gk_source *source, gk_format format, size_t width) {
    gk_array array = read_any(source, format, width);
    size_t row_bytes = times(source, array.width, array.element.size);
    if (array.rows != GK_UNCOUNTED) {
        times(source, array.rows, row_bytes);
    }
    if (array.width == 0) {
        gk_fail(GK_EXIT_DATA, "%s has no columns", source->name);
    }
    return array;
}
