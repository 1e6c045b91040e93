#include "table/format.h"

#include "common/memory.h"
#include "io/compression/compress.h"
#include "io/compression/decompress.h"
#include "io/member_path.h"
#include "table/array/array_reader.h"
#include "table/arrow/arrow_file.h"
#include "table/arrow/arrow_reader.h"
#include "table/jsonl/jsonl_input.h"
#include "table/jsonl/jsonl_reader.h"
#include "table/libsvm/libsvm_detection.h"
#include "table/libsvm/libsvm_reader.h"
#include "table/members/members.h"
#include "table/text/text_format.h"
#include "table/vec/vec_reader.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define ARRAY(reader) .ops = &gk_array_ops, .read_array_header = (reader)
#define MEMBERS(reader) ARRAY(reader), .has_members = true

enum { FIRST_FORMAT = GK_FORMAT_DETECT + 1 };

static const gk_format_entry formats[] = {
    [GK_FORMAT_CSV] = {"csv", .ops = &gk_text_ops},
    [GK_FORMAT_NPY] = {"npy", ARRAY(gk_read_npy_header), .has_signature = gk_starts_like_npy},
    [GK_FORMAT_FVECS] = {"fvecs", ARRAY(gk_read_fvecs_header)},
    [GK_FORMAT_BVECS] = {"bvecs", ARRAY(gk_read_bvecs_header)},
    [GK_FORMAT_IVECS] = {"ivecs", ARRAY(gk_read_ivecs_header)},
    [GK_FORMAT_IDX] = {"idx", ARRAY(gk_read_idx_header), .has_signature = gk_starts_like_idx},
    [GK_FORMAT_LIBSVM] = {"libsvm",
                          {"svm", "svmlight"},
                          &gk_libsvm_ops,
                          .looks_like = gk_starts_like_libsvm},
    [GK_FORMAT_F32] = {"f32", ARRAY(gk_read_f32_header)},
    [GK_FORMAT_F64] = {"f64", ARRAY(gk_read_f64_header)},
    [GK_FORMAT_FBIN] = {"fbin", ARRAY(gk_read_fbin_header)},
    [GK_FORMAT_IBIN] = {"ibin", ARRAY(gk_read_ibin_header)},
    [GK_FORMAT_U8BIN] = {"u8bin", ARRAY(gk_read_u8bin_header)},
    [GK_FORMAT_I8BIN] = {"i8bin", ARRAY(gk_read_i8bin_header)},
    [GK_FORMAT_NPZ] = {"npz", MEMBERS(gk_read_npz_header), .has_signature = gk_starts_like_npz},
    [GK_FORMAT_SAFETENSORS] = {"safetensors", MEMBERS(gk_read_safetensors_header)},
    [GK_FORMAT_HDF5] = {"hdf5",
                        {"h5"},
                        MEMBERS(gk_read_hdf5_header),
                        .has_signature = gk_starts_like_hdf5},
    [GK_FORMAT_PARQUET] = {"parquet",
                           {"pq"},
                           &gk_arrow_ops,
                           .has_signature = gk_starts_like_parquet},
    [GK_FORMAT_ARROW] = {"arrow",
                         {"feather", "arrows"},
                         &gk_arrow_ops,
                         .has_signature = gk_starts_like_arrow},
    [GK_FORMAT_JSONL] = {"jsonl",
                         {"ndjson", "json"},
                         &gk_jsonl_ops,
                         .looks_like = gk_starts_like_jsonl},
    [GK_FORMAT_VEC] = {"vec", .ops = &gk_vec_ops},
};

const gk_format_entry *gk_format_entry_of(gk_format format) {
    return &formats[format];
}

bool gk_format_from_name(const char *name, gk_format *format) {
    for (size_t i = FIRST_FORMAT; i < COUNT(formats); i++) {
        if (strcasecmp(name, formats[i].name) == 0) {
            *format = (gk_format)i;
            return true;
        }
    }
    return false;
}

char *gk_format_choices(void) {
    gk_buffer choices = {0};
    for (size_t i = FIRST_FORMAT; i < COUNT(formats); i++) {
        gk_buffer_add_text(&choices, i > FIRST_FORMAT ? "|" : "");
        gk_buffer_add_text(&choices, formats[i].name);
    }
    char *text = gk_copy_bytes(choices.bytes, choices.length);
    gk_buffer_release(&choices);
    return text;
}

static void refuse_foreign_formats(gk_source *source) {
    static const char *const foreign[][2] = {
        {"PK\x03\x04", "a zip archive, such as .xlsx; export it as CSV or .npy"},
        {"\xd0\xcf\x11\xe0", "an Excel workbook; export it as CSV"},
        {"\xfd\x37zXZ", "compressed with xz; pipe it through xzcat"},
        {"\x04\x22\x4d\x18", "compressed with LZ4; pipe it through lz4cat"},
        {"BZh91AY", "compressed with bzip2; pipe it through bzcat"},
        {"version https://git-lfs.", "only Git LFS's pointer to the data; run git lfs pull"},
    };
    for (size_t i = 0; i < COUNT(foreign); i++) {
        if (gk_source_starts_with(source, foreign[i][0], strlen(foreign[i][0]))) {
            gk_fail(GK_EXIT_DATA, "%s is %s", source->name, foreign[i][1]);
        }
    }
}

static bool is_extension(const char *start, const char *end, const char *extension) {
    size_t length = (size_t)(end - start);
    return extension && strlen(extension) == length && strncasecmp(start, extension, length) == 0;
}

gk_format gk_format_of_extension(const char *path) {
    const char *end = path + gk_length_without_compression(path);
    const char *dot = memrchr(path, '.', (size_t)(end - path));
    for (size_t i = FIRST_FORMAT; dot && i < COUNT(formats); i++) {
        bool matches = is_extension(dot + 1, end, formats[i].name);
        for (size_t other = 0; other < COUNT(formats[i].extensions); other++) {
            matches |= is_extension(dot + 1, end, formats[i].extensions[other]);
        }
        if (matches) {
            return (gk_format)i;
        }
    }
    return GK_FORMAT_DETECT;
}

gk_format gk_detect_format(gk_source *source) {
    for (size_t i = FIRST_FORMAT; i < COUNT(formats); i++) {
        if (formats[i].has_signature && formats[i].has_signature(source)) {
            return (gk_format)i;
        }
    }
    refuse_foreign_formats(source);
    char *file = gk_copy_bytes(source->name, strlen(source->name) -
                                                 (source->member ? strlen(source->member) + 1 : 0));
    gk_format format = gk_format_of_extension(file);
    free(file);
    return format;
}

gk_format gk_detect_text_format(gk_source *source, const gk_read_options *options, bool streaming) {
    for (size_t i = FIRST_FORMAT; i < COUNT(formats); i++) {
        if (formats[i].looks_like && formats[i].looks_like(source, options, streaming)) {
            return (gk_format)i;
        }
    }
    return GK_FORMAT_CSV;
}

void gk_refuse_stray_member(const gk_source *source, gk_format format) {
    if (source->member && !formats[format].has_members) {
        gk_fail(GK_EXIT_USAGE, "%s: only .npz, safetensors and HDF5 files take a :NAME",
                source->name);
    }
}

gk_format gk_format_of_file(const char *path) {
    struct stat status;
    if (strcmp(path, "-") == 0 || gk_stat_input(path, &status) != 0 || !S_ISREG(status.st_mode)) {
        return GK_FORMAT_DETECT;
    }
    gk_source *source = gk_decompressed(gk_source_open(path));
    gk_format format = gk_detect_format(source);
    gk_source_close(source);
    return format;
}
