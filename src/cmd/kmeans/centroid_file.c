#include "cmd/kmeans/centroid_file.h"

#include "cmd/cli/argument.h"
#include "common/error.h"
#include "common/memory.h"
#include "io/member_path.h"
#include "model/model_text.h"
#include "rows/row_access.h"
#include "table/columns/names.h"
#include "table/table.h"
#include "table/write/array_writer.h"
#include "table/write/matrix_writer.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

static FILE *open_or_fail(const char *path) {
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rb");
    if (!file) {
        bool may_be_method = errno == ENOENT && !strpbrk(path, "./");
        gk_fail(gk_exit_for_errno(errno), "--init %s: %s%s", path, strerror(errno),
                may_be_method ? "; the methods are auto, kmeans++, random and first" : "");
    }
    return file;
}

// A path from which the file can be read more than once. A copy lasts as long as the process.
static char *rereadable_path(const char *name) {
    struct stat status;
    if (strcmp(name, "-") != 0 && gk_stat_input(name, &status) == 0 && S_ISREG(status.st_mode)) {
        return gk_copy_text(name);
    }
    FILE *source = open_or_fail(name);
    int descriptor = memfd_create("centroids", 0);
    FILE *copy = descriptor < 0 ? NULL : fdopen(descriptor, "wb");
    char chunk[1 << 16];
    while (copy && !feof(source) && !ferror(source) && !ferror(copy)) {
        fwrite(chunk, 1, fread(chunk, 1, sizeof chunk, source), copy);
    }
    if (!copy || ferror(source) || ferror(copy) || fflush(copy) != 0) {
        gk_fail(gk_exit_for_errno(errno), "--init %s: %s", name, strerror(errno));
    }
    if (source != stdin) {
        fclose(source);
    }
    return gk_format_text("/dev/fd/%d", descriptor);
}

// Loading knows the features' names, so it is the one to warn of a doubtful header.
static size_t count_rows(const char *path) {
    bool was_quiet = gk_set_quiet(true);
    gk_reader *reader =
        gk_reader_open(&(gk_read_options){.no_features = true, .guesses_header = true}, &path, 1);
    gk_table *table = gk_reader_read_all(reader);
    size_t count = table->input_count;
    gk_table_free(table);
    gk_reader_close(reader);
    gk_set_quiet(was_quiet);
    return count;
}

gk_centroid_file gk_centroid_file_open(const char *name) {
    gk_centroid_file file = {.name = name, .path = rereadable_path(name)};
    file.is_model = gk_file_is_model(file.path);
    if (file.is_model) {
        file.model = gk_model_read(file.path);
    }
    if (file.is_model && file.model.kind != GK_MODEL_KMEANS) {
        gk_fail(GK_EXIT_DATA, "--init %s is a logistic model, which has no centroids", name);
    }
    file.k = file.is_model ? file.model.kmeans.k : count_rows(file.path);
    return file;
}

static double in_input_units(double value, const double *shift, const double *scale,
                             size_t column) {
    return shift ? value * scale[column] + shift[column] : value;
}

static double *load_table(gk_centroid_file *file, const gk_kmeans_input *input, bool named) {
    // The file has a plain column for each feature, one-hot or not.
    size_t width = input->space.rows.width;
    gk_schema schema = {.columns = gk_alloc(width, sizeof(gk_feature_column)),
                        .column_count = width,
                        .table_column_count = width,
                        .named = named};
    for (size_t column = 0; column < width; column++) {
        schema.columns[column] =
            (gk_feature_column){input->names[column], column, .unit = GK_UNIT_UNKNOWN};
    }
    const char *path = file->path;
    gk_reader *reader = gk_reader_open(
        &(gk_read_options){.schema = &schema, .guesses_header = true, .keeps_totals = true}, &path,
        1);
    gk_table *table = gk_reader_read_all(reader);
    gk_rows scaled = table->rows;
    scaled.shift = input->space.shift;
    scaled.scale = input->space.scale;
    file->k = scaled.count;
    double *centroids = gk_alloc(file->k, width * sizeof *centroids);
    gk_rows_load(&scaled, 0, file->k, centroids);
    gk_table_free(table);
    gk_reader_close(reader);
    free(schema.columns);
    return centroids;
}

// The model's feature for each of the input's, of which there are as many. The caller frees them.
static size_t *match_features(const gk_centroid_file *file, char *const *wanted, size_t width) {
    char **texts = gk_schema_feature_names(&file->model.schema);
    gk_names names = {0};
    for (size_t column = 0; column < width; column++) {
        gk_names_add(&names, texts[column], strlen(texts[column]));
    }
    gk_names_index(&names);
    size_t *matches = gk_alloc(width, sizeof *matches);
    bool *taken = gk_alloc_zeroed(width, sizeof *taken);
    for (size_t column = 0; column < width; column++) {
        size_t found = gk_names_find(&names, wanted[column], column);
        if (found >= width || taken[found]) {
            gk_fail(GK_EXIT_DATA, "%s: the model has %s feature %s", file->name,
                    found == GK_AMBIGUOUS ? "more than one" : "no", gk_quote(wanted[column]).text);
        }
        taken[found] = true;
        matches[column] = found;
    }
    free(taken);
    gk_names_release(&names);
    free(texts);
    return matches;
}

static double *load_model(const gk_centroid_file *file, const gk_kmeans_input *input, bool named) {
    const gk_model *model = &file->model;
    const gk_feature_space *space = &input->space;
    size_t width = space->rows.width;
    if (gk_schema_width(&model->schema) != width) {
        gk_fail(GK_EXIT_DATA, "%s: the model has %zu features and the input has %zu", file->name,
                gk_schema_width(&model->schema), width);
    }
    size_t *matches =
        named && model->schema.named ? match_features(file, input->names, width) : NULL;
    double *centroids = gk_alloc(file->k, width * sizeof *centroids);
    for (size_t column = 0; column < width; column++) {
        size_t from = matches ? matches[column] : column;
        // Undoing and redoing the same scaling would only add rounding.
        bool scaled_alike = model->shift && space->shift &&
                            model->shift[from] == space->shift[column] &&
                            model->scale[from] == space->scale[column];
        for (size_t cluster = 0; cluster < file->k; cluster++) {
            double value = model->kmeans.centroids[cluster * width + from];
            if (!scaled_alike) {
                value = in_input_units(value, model->shift, model->scale, from);
                value =
                    space->shift ? (value - space->shift[column]) / space->scale[column] : value;
            }
            centroids[cluster * width + column] = value;
        }
    }
    free(matches);
    return centroids;
}

static void normalise(const gk_centroid_file *file, double *centroids, size_t width) {
    for (size_t cluster = 0; cluster < file->k; cluster++) {
        double *centroid = centroids + cluster * width;
        double norm = gk_norm(centroid, width);
        if (norm == 0 || !isfinite(norm)) {
            gk_fail(GK_EXIT_DATA,
                    "%s: centroid %zu has length %g, which --metric cosine cannot use", file->name,
                    cluster, norm);
        }
        for (size_t column = 0; column < width; column++) {
            centroid[column] /= norm;
        }
    }
}

double *gk_centroid_file_load(gk_centroid_file *file, const gk_kmeans_input *input,
                              bool input_is_named) {
    double *centroids = file->is_model ? load_model(file, input, input_is_named)
                                       : load_table(file, input, input_is_named);
    if (input->space.rows.norms) {
        normalise(file, centroids, input->space.rows.width);
    }
    if (file->is_model) {
        gk_model_release(&file->model);
    }
    free(file->path);
    *file = (gk_centroid_file){.k = file->k};
    return centroids;
}

void gk_centroid_file_write(const char *path, const gk_kmeans_input *input,
                            const gk_kmeans_result *result) {
    size_t width = input->space.rows.width;
    double *values = gk_alloc(result->k, width * sizeof *values);
    for (size_t at = 0; at < result->k * width; at++) {
        values[at] = in_input_units(result->centroids[at], input->space.shift, input->space.scale,
                                    at % width);
    }
    gk_output *output = gk_output_open(path);
    gk_format format = gk_format_of_extension(path);
    if (gk_can_write_array(format, GK_ARRAY_OF_NUMBERS)) {
        gk_array_writer *writer = gk_array_writer_open(output, format, GK_ARRAY_OF_NUMBERS, width);
        gk_array_writer_add(writer, values, result->k * width);
        gk_array_writer_close(writer);
    } else {
        gk_write_csv(output, input->names, values, result->k, width);
    }
    gk_output_close(output);
    free(values);
}
