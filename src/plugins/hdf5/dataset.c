#include "plugins/hdf5/lzf.h"
#include "table/members/hdf5_plugin.h"

#include <hdf5.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct gk_hdf5_file {
    hid_t file;
    hid_t access; // to datasets
    hid_t dataset;
    hid_t type;
    hid_t space;
    gk_hdf5_dataset description;
    uint64_t row_elements;
    char **strings; // all of them, if they vary in length
};

static char problem_text[400];

static const char *problem(void) {
    return problem_text;
}

static bool refuse(const char *reason, const char *detail) {
    snprintf(problem_text, sizeof problem_text, "%s%s", reason, detail);
    return false;
}

static herr_t keep_innermost(unsigned depth, const H5E_error2_t *error, void *context) {
    (void)context;
    if (depth == 0 && error->desc) {
        refuse("is cut off, damaged or in use: ", error->desc);
    }
    return 0;
}

static bool library_failed(void) {
    refuse("is damaged", "");
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, NULL);
    return false;
}

// The library prints its errors unless each thread says not to.
static void silence(void) {
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

// NOLINTBEGIN(readability-non-const-parameter): the library's signature
static herr_t stay_in_file(const char *file, const char *group, const char *other_file,
                           const char *object, unsigned *flags, hid_t access, void *context) {
    (void)file, (void)group, (void)other_file, (void)object, (void)flags, (void)access,
        (void)context;
    return -1;
}
// NOLINTEND(readability-non-const-parameter)

static void close_file(gk_hdf5_file *file) {
    silence();
    for (uint64_t at = 0; file->strings && at < file->description.shape[0] * file->row_elements;
         at++) {
        H5free_memory(file->strings[at]);
    }
    const hid_t handles[] = {file->space, file->type, file->dataset, file->access, file->file};
    for (size_t at = 0; at < sizeof handles / sizeof *handles; at++) {
        if (handles[at] > 0) {
            H5Idec_ref(handles[at]);
        }
    }
    free((void *)file->strings);
    free(file);
}

static gk_hdf5_file *open_file(const char *path) {
    H5dont_atexit();
    silence();
    gk_register_lzf();
    gk_hdf5_file *file = calloc(1, sizeof *file);
    if (!file) {
        refuse("needs more memory than there is", "");
        return NULL;
    }
    if ((file->file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT)) < 0 ||
        (file->access = H5Pcreate(H5P_DATASET_ACCESS)) < 0 ||
        H5Pset_elink_cb(file->access, stay_in_file, NULL) < 0) {
        library_failed();
        close_file(file);
        return NULL;
    }
    return file;
}

static bool has_dataset(gk_hdf5_file *file, const char *name) {
    hid_t dataset = H5Dopen2(file->file, name, file->access);
    return dataset >= 0 && H5Dclose(dataset) >= 0;
}

typedef struct {
    gk_hdf5_file *file;
    void (*visit)(void *context, const char *name);
    void *context;
} listing;

static herr_t visit_link(hid_t group, const char *name, const H5L_info_t *link, void *context) {
    (void)group;
    const listing *job = context;
    if (link->type != H5L_TYPE_HARD) {
        return 0;
    }
    hid_t object = H5Oopen(job->file->file, name, H5P_DEFAULT);
    if (object >= 0 && H5Iget_type(object) == H5I_DATASET) {
        job->visit(job->context, name);
    }
    return object < 0 ? -1 : H5Oclose(object);
}

static bool list(gk_hdf5_file *file, void (*visit)(void *context, const char *name),
                 void *context) {
    listing job = {file, visit, context};
    return H5Lvisit(file->file, H5_INDEX_NAME, H5_ITER_INC, visit_link, &job) >= 0 ||
           library_failed();
}

// HDF5 describes a float by its fields, and allows any. These are IEEE's three, and bfloat16's.
static char float_kind(hid_t type, size_t size) {
    size_t sign = 0;
    size_t exponent_at = 0;
    size_t exponent = 0;
    size_t mantissa_at = 0;
    size_t mantissa = 0;
    if (H5Tget_fields(type, &sign, &exponent_at, &exponent, &mantissa_at, &mantissa) < 0 ||
        exponent > 11 || exponent == 0 || sign != 8 * size - 1 || exponent_at != mantissa ||
        mantissa + exponent != sign || H5Tget_ebias(type) != ((size_t)1 << (exponent - 1)) - 1) {
        return 0;
    }
    static const size_t ieee_exponent[] = {[2] = 5, [4] = 8, [8] = 11};
    if (exponent == ieee_exponent[size]) {
        return 'f';
    }
    return size == 2 && exponent == 8 ? GK_BFLOAT_KIND : 0;
}

// Its kind is 0 unless it is a number or a string. h5py stores booleans as an enumeration.
static gk_element_type element_of(hid_t type) {
    H5T_class_t class = H5Tget_class(type);
    gk_element_type element = {.size = H5Tget_size(type)};
    if (class == H5T_STRING) {
        element.kind = 'S';
    } else if (element.size <= 8 && __builtin_popcountl(element.size) == 1 &&
               H5Tget_precision(type) == 8 * element.size) {
        if (class == H5T_FLOAT) {
            element.kind = float_kind(type, element.size);
        } else if (class == H5T_INTEGER || class == H5T_ENUM) {
            element.kind = H5Tget_sign(type) == H5T_SGN_2 ? 'i' : 'u';
        }
        element.swapped = (H5Tget_order(type) == H5T_ORDER_BE) != gk_is_big_endian();
    }
    return element;
}

static bool check_filters(gk_hdf5_dataset *dataset, hid_t creation) {
    int count = H5Pget_nfilters(creation);
    for (int at = 0; at < count; at++) {
        char name[64] = "";
        size_t values = 0;
        H5Z_filter_t filter =
            H5Pget_filter2(creation, (unsigned)at, NULL, &values, NULL, sizeof name, name, NULL);
        if (H5Zfilter_avail(filter) <= 0) {
            if (!*name) {
                snprintf(name, sizeof name, "number %d", filter);
            }
            return refuse("needs a filter that is not on HDF5_PLUGIN_PATH: ", name);
        }
        dataset->is_shuffled |= at == 0 && filter == H5Z_FILTER_SHUFFLE;
        dataset->is_deflated = filter == H5Z_FILTER_DEFLATE && count == 1 + dataset->is_shuffled &&
                               dataset->axes == 2 && dataset->element.kind != 'S';
    }
    return true;
}

static bool has_every_chunk(gk_hdf5_file *file, hid_t creation) {
    gk_hdf5_dataset *dataset = &file->description;
    hsize_t chunk[GK_HDF5_MOST_AXES] = {0};
    hsize_t stored = 0;
    if (H5Pget_chunk(creation, GK_HDF5_MOST_AXES, chunk) != (int)dataset->axes ||
        H5Dget_num_chunks(file->dataset, file->space, &stored) < 0) {
        return false;
    }
    dataset->chunk_rows = chunk[0];
    dataset->chunk_columns = chunk[1];
    double needed = 1;
    for (size_t axis = 0; axis < dataset->axes; axis++) {
        uint64_t along =
            dataset->shape[axis] / chunk[axis] + (dataset->shape[axis] % chunk[axis] > 0);
        needed *= (double)along;
    }
    return (double)stored >= needed;
}

// The library gives a fill value, with no error, for what was never written and for the parts of a
// virtual dataset whose files are missing.
static bool check_storage(gk_hdf5_file *file, hid_t creation) {
    H5D_layout_t layout = H5Pget_layout(creation);
    if (layout == H5D_VIRTUAL || H5Pget_external_count(creation) != 0) {
        return refuse("keeps its values in other files; name those instead", "");
    }
    double bytes =
        (double)H5Sget_simple_extent_npoints(file->space) * (double)H5Tget_size(file->type);
    if (layout == H5D_CHUNKED ? !has_every_chunk(file, creation)
                              : (double)H5Dget_storage_size(file->dataset) < bytes) {
        return refuse("has values that were never written", "");
    }
    file->description.offset = H5Dget_offset(file->dataset);
    file->description.lies_in_file = layout == H5D_CONTIGUOUS;
    return check_filters(&file->description, creation);
}

static bool read_strings(gk_hdf5_file *file) {
    gk_hdf5_dataset *dataset = &file->description;
    size_t count = dataset->shape[0] * file->row_elements;
    file->strings = (char **)calloc(count + 1, sizeof *file->strings);
    if (!file->strings) {
        return refuse("needs more memory than there is", "");
    }
    if (H5Dread(file->dataset, file->type, H5S_ALL, H5S_ALL, H5P_DEFAULT, (void *)file->strings) <
        0) {
        return library_failed();
    }
    dataset->lies_in_file = false;
    dataset->element.size = 1;
    for (size_t at = 0; at < count; at++) {
        size_t length = file->strings[at] ? strlen(file->strings[at]) : 0;
        dataset->element.size = length > dataset->element.size ? length : dataset->element.size;
    }
    return true;
}

static bool select_dataset(gk_hdf5_file *file, const char *name, gk_hdf5_dataset *dataset) {
    hsize_t shape[H5S_MAX_RANK] = {1};
    hid_t creation = 0;
    int axes = 0;
    if ((file->dataset = H5Dopen2(file->file, name, file->access)) < 0 ||
        (file->type = H5Dget_type(file->dataset)) < 0 ||
        (file->space = H5Dget_space(file->dataset)) < 0 ||
        (axes = H5Sget_simple_extent_dims(file->space, shape, NULL)) < 0 ||
        (creation = H5Dget_create_plist(file->dataset)) < 0) {
        return library_failed();
    }
    file->description =
        (gk_hdf5_dataset){element_of(file->type), (size_t)axes, {1}, .chunk_rows = 1};
    file->row_elements = 1;
    for (int axis = 0; axis < axes; axis++) {
        file->description.shape[axis] = shape[axis];
        file->row_elements *= axis > 0 ? shape[axis] : 1;
    }
    bool is_readable = check_storage(file, creation);
    H5Pclose(creation);
    if (is_readable && (!file->description.element.kind || axes == 0)) {
        is_readable = refuse("is not a plain array of numbers", "");
    }
    is_readable = is_readable && (H5Tis_variable_str(file->type) <= 0 || read_strings(file));
    *dataset = file->description;
    return is_readable;
}

static bool read_rows(gk_hdf5_file *file, uint64_t first_row, uint64_t rows, char *into) {
    const gk_hdf5_dataset *dataset = &file->description;
    if (file->strings) {
        for (uint64_t at = 0; at < rows * file->row_elements; at++) {
            const char *text = file->strings[first_row * file->row_elements + at];
            strncpy(into + at * dataset->element.size, text ? text : "", dataset->element.size);
        }
        return true;
    }
    silence();
    hsize_t start[H5S_MAX_RANK] = {first_row};
    hsize_t count[H5S_MAX_RANK] = {rows};
    for (size_t axis = 1; axis < dataset->axes; axis++) {
        count[axis] = dataset->shape[axis];
    }
    hid_t memory = H5Screate_simple((int)dataset->axes, count, NULL);
    bool is_read =
        (memory >= 0 &&
         H5Sselect_hyperslab(file->space, H5S_SELECT_SET, start, NULL, count, NULL) >= 0 &&
         H5Dread(file->dataset, file->type, memory, file->space, H5P_DEFAULT, into) >= 0) ||
        library_failed();
    H5Sclose(memory);
    return is_read;
}

static uint64_t stored_size(gk_hdf5_file *file, uint64_t row, uint64_t column) {
    silence();
    hsize_t size = 0;
    return H5Dget_chunk_storage_size(file->dataset, (hsize_t[]){row, column}, &size) < 0 ? 0 : size;
}

static bool read_stored(gk_hdf5_file *file, uint64_t row, uint64_t column, char *into) {
    const hsize_t place[] = {row, column};
    uint32_t skipped = 0;
#if H5_VERS_MAJOR >= 2 // which gave the plain name another argument
    return H5Dread_chunk1(file->dataset, H5P_DEFAULT, place, &skipped, into) >= 0 && !skipped;
#else
    return H5Dread_chunk(file->dataset, H5P_DEFAULT, place, &skipped, into) >= 0 && !skipped;
#endif
}

const gk_hdf5 gk_hdf5_1 = {open_file,   list,        has_dataset, select_dataset, read_rows,
                           stored_size, read_stored, close_file,  problem};
