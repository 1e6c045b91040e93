// What to read from a table, and how. A zeroed struct means every default.
#ifndef GK_TABLE_OPTIONS_H
#define GK_TABLE_OPTIONS_H

#include "rows/rows.h"
#include "table/columns/schema.h"

#include <stdbool.h>
#include <stddef.h>

// Each but the first has an entry in the table in format.c.
typedef enum {
    GK_FORMAT_DETECT,
    GK_FORMAT_CSV,
    GK_FORMAT_NPY,
    GK_FORMAT_FVECS,
    GK_FORMAT_BVECS,
    GK_FORMAT_IVECS,
    GK_FORMAT_IDX,
    GK_FORMAT_LIBSVM,
    GK_FORMAT_F32,
    GK_FORMAT_F64,
    GK_FORMAT_FBIN,
    GK_FORMAT_IBIN,
    GK_FORMAT_U8BIN,
    GK_FORMAT_I8BIN,
    GK_FORMAT_NPZ,
    GK_FORMAT_SAFETENSORS,
    GK_FORMAT_HDF5,
    GK_FORMAT_PARQUET,
    GK_FORMAT_ARROW,
    GK_FORMAT_JSONL,
    GK_FORMAT_VEC,
} gk_format;

#define GK_QUOTE_NONE '\n' // which could never be a quote

typedef enum { GK_FIRST_INDEX_DETECT, GK_FIRST_INDEX_0, GK_FIRST_INDEX_1 } gk_first_index;

typedef enum { GK_HEADER_DETECT, GK_HEADER_PRESENT, GK_HEADER_ABSENT } gk_header;

// When gk_reader_read_all may leave features that need no converting in their files, mapped. The
// rows are then in parts (see gk_rows), and `rows_ready` is not called. The second choice also
// maps those that the observer takes through `run_ready`. Call gk_table_check_files
// after their last use.
typedef enum { GK_MAP_NEVER, GK_MAP_BEYOND_BUDGET, GK_MAP_ALWAYS } gk_mapping;

// A column to keep as text. It is not a feature.
typedef struct {
    const char *flag;     // for messages, such as "--predicted"
    const char *column;   // a name, a number from 1, or "last"
    const char *fallback; // tried where the table lacks `column`; may be NULL
    bool optional;        // otherwise a table that lacks both is a usage error
    bool is_label;        // it holds classes, so a missing one becomes empty text
} gk_text_column;

// Lets work start before gk_reader_read_all returns. Any function may be NULL. They are called
// from any thread, one call at a time, and but for `run_ready` should return quickly.
typedef struct {
    void *context;
    // An estimate of the matrix, as early as possible, and again whenever it grows. Returns
    // whether the observer wants the rows.
    bool (*size_estimated)(void *context, size_t rows, size_t width);
    // The first `ready_bytes` at `values` are final. `values` and `capacity_bytes` are those of the
    // finished matrix, except that the last call has less capacity if a row of totals is left out.
    void (*rows_ready)(void *context, const void *values, size_t capacity_bytes,
                       size_t ready_bytes);
    // In place of that, for rows that stay mapped. Returns whether it has copied the run.
    bool (*run_ready)(void *context, const gk_stored_run *run);
    // What can find the statistics of the rows that it was given, or NULL.
    const gk_mirror *(*mirror)(void *context);
} gk_read_observer;

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): there is one, so it is ordered to read
typedef struct {
    // The flags of the same names; NULL or 0 where one was not given.
    const char *columns;
    const char *ignore;
    const char *id;
    const char *ids;
    const char *label;
    const char *labels;
    const char *weight;
    const char *categorical;
    const char *show;
    bool categorical_auto; // --categorical auto, which adds to that list
    gk_missing missing;
    const char *na_values;
    const char *encoding;
    gk_format format;
    size_t width;
    char delimiter;
    char decimal;
    char quote; // or GK_QUOTE_NONE
    char escape;
    gk_header header;
    size_t skip;
    bool keep_skipped_lines; // to write them back, because the output replaces the input
    gk_first_index first_index;
    int precision; // 32 or 64

    bool id_is_optional;
    bool guesses_header; // for a file that --header does not apply to: doubt is only a warning
    bool keeps_totals;   // for rows that are no spreadsheet's, such as centroids
    bool needs_labels;   // --missing skip then leaves out a row whose label is missing
    bool missing_weight_is_zero; // under --missing skip, so that the row still gets its results
    bool keep_text;              // keep rows as they came, if their format can write them back
    bool no_features;            // read only the id, the label and `text_columns`
    bool arrays_are_features;    // binary input then ignores `no_features` and `text_columns`

    gk_format output_format; // what the name of --output says, which decides what is kept
    gk_mapping mapping;
    bool allows_sparse; // rows that are mostly zeros may then be held without them
    bool lists_imputed; // the cells that --missing mean fills

    // For gk_reader_read_all under --mpi: each rank reads its share, and the rows have a spread.
    bool across_ranks;

    const gk_text_column *text_columns;
    size_t text_column_count;

    // Find these features, and use these categories and means, instead of choosing and fitting
    // them. The table may then lack the label and the ignored columns. `missing` still applies,
    // so copy it from the schema unless the user overrides it.
    const gk_schema *schema;
    bool refuse_extra_columns; // with `schema`: a column that nothing accounts for is an error

    bool limits_drift; // with `schema`: see table/columns/drift.h
    double max_drift;

    size_t batch_bytes; // of text, at which a stream's batch ends; 0 for the default

    gk_read_observer observer;
} gk_read_options;

// Whether `name` is a value of --format.
bool gk_format_from_name(const char *name, gk_format *format);

// What a path's extension says, under any .gz or .zst. GK_FORMAT_DETECT if nothing.
gk_format gk_format_of_extension(const char *path);

// All such values, as "csv|npy|...". The caller frees it.
char *gk_format_choices(void);

#endif
