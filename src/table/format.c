#include "table/format.h"

#include "io/decompress.h"
#include "table/text/text_limits.h"

#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { MOST_IDX_DIMENSIONS = 8, MOST_LONE_NUMBERS = 1000 };

bool gk_format_from_name(const char *name, gk_format *format) {
    static const char *const names[] = {
        [GK_FORMAT_CSV] = "csv",     [GK_FORMAT_NPY] = "npy",       [GK_FORMAT_FVECS] = "fvecs",
        [GK_FORMAT_BVECS] = "bvecs", [GK_FORMAT_IVECS] = "ivecs",   [GK_FORMAT_IDX] = "idx",
        [GK_FORMAT_F32] = "f32",     [GK_FORMAT_LIBSVM] = "libsvm", [GK_FORMAT_F64] = "f64"};
    for (size_t i = GK_FORMAT_CSV; i < COUNT(names); i++) {
        if (strcasecmp(name, names[i]) == 0) {
            *format = (gk_format)i;
            return true;
        }
    }
    return false;
}

static void refuse_foreign_formats(gk_source *source) {
    static const char *const foreign[][2] = {
        {"PK\x03\x04", "a zip archive, such as .xlsx or .npz; export it as CSV or .npy"},
        {"\xd0\xcf\x11\xe0", "an Excel workbook; export it as CSV"},
        {"PAR1\x15", "a Parquet file; export it as CSV or .npy"},
        {"ARROW1", "an Arrow or Feather file; export it as CSV or .npy"},
        {"\x89HDF", "an HDF5 file; export it as CSV or .npy"},
        {"\xfd\x37zXZ", "compressed with xz; pipe it through xzcat"},
        {"\x04\x22\x4d\x18", "compressed with LZ4; pipe it through lz4cat"},
        {"BZh91AY", "compressed with bzip2; pipe it through bzcat"},
    };
    for (size_t i = 0; i < COUNT(foreign); i++) {
        if (gk_source_starts_with(source, foreign[i][0], strlen(foreign[i][0]))) {
            gk_fail(GK_EXIT_DATA, "%s is %s", source->name, foreign[i][1]);
        }
    }
}

static bool starts_like_idx(gk_source *source) {
    if (!gk_source_starts_with(source, "\0\0", 2) || !gk_source_want(source, 4)) {
        return false;
    }
    const char *bytes = gk_source_bytes(source);
    return bytes[2] >= 0x08 && bytes[2] <= 0x0E && bytes[3] >= 1 && bytes[3] <= MOST_IDX_DIMENSIONS;
}

static gk_format format_of_extension(const char *path) {
    const char *end = path + strlen(path);
    const char *dot = strrchr(path, '.');
    if (dot && (strcasecmp(dot, ".gz") == 0 || strcasecmp(dot, ".zst") == 0)) {
        end = dot;
        dot = memrchr(path, '.', (size_t)(end - path));
    }
    char extension[sizeof "svmlight"] = "";
    if (dot && (size_t)(end - dot) <= sizeof extension) {
        memcpy(extension, dot + 1, (size_t)(end - dot) - 1);
    }
    if (strcasecmp(extension, "svm") == 0 || strcasecmp(extension, "svmlight") == 0) {
        return GK_FORMAT_LIBSVM;
    }
    gk_format format = GK_FORMAT_DETECT;
    gk_format_from_name(extension, &format);
    return format;
}

gk_format gk_detect_format(gk_source *source) {
    if (gk_source_starts_with(source, "\x93NUMPY", 6)) {
        return GK_FORMAT_NPY;
    }
    if (starts_like_idx(source)) {
        return GK_FORMAT_IDX;
    }
    refuse_foreign_formats(source);
    return format_of_extension(source->name);
}

// Where the line at `start` of the window ends: at a CR, an LF, a NUL, the end of the source, or
// the limit of a row, for its reader to refuse.
static size_t await_line_end(gk_source *source, size_t start) {
    size_t end = start;
    while (end - start < GK_MOST_ROW_BYTES && gk_source_want(source, end + 1) &&
           !strchr("\r\n", gk_source_bytes(source)[end])) {
        end++;
    }
    return end;
}

bool gk_starts_like_libsvm(gk_source *source, const gk_read_options *options, bool streaming) {
    size_t start = gk_source_starts_with(source, "\xef\xbb\xbf", 3) ? 3 : 0;
    bool follows_return = false;
    for (size_t line = 0, rows = 0;
         rows < MOST_LONE_NUMBERS && gk_source_want(source, start + 1);) {
        size_t end = await_line_end(source, start);
        const char *bytes = gk_source_bytes(source);
        int ending = end < gk_source_available(source) ? (unsigned char)bytes[end] : 0;
        line += !(follows_return && end == start && ending == '\n');
        if (line > options->skip && gk_libsvm_has_row(bytes + start, bytes + end)) {
            if (!gk_is_lone_number(bytes + start, bytes + end)) {
                return gk_is_libsvm_line(bytes + start, bytes + end);
            }
            if (options->schema && options->schema->libsvm && options->schema->column_count > 1) {
                return true;
            }
            if (streaming) {
                return false;
            }
            rows++;
        }
        if (!ending || end - start == GK_MOST_ROW_BYTES) {
            return false;
        }
        follows_return = ending == '\r';
        start = end + 1;
    }
    return false;
}

void gk_refuse_libsvm(const char *name) {
    gk_fail(GK_EXIT_DATA, "%s looks like LIBSVM text; give --format libsvm, or --format csv", name);
}

gk_format gk_format_of_file(const char *path) {
    struct stat status;
    if (strcmp(path, "-") == 0 || stat(path, &status) != 0 || !S_ISREG(status.st_mode)) {
        return GK_FORMAT_DETECT;
    }
    gk_source *source = gk_decompressed(gk_source_open(path));
    gk_format format = gk_detect_format(source);
    gk_source_close(source);
    return format;
}
