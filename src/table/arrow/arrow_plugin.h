// What gk needs of Apache Arrow, which src/plugins/arrow supplies: Parquet and Arrow IPC files as
// columns of numbers and text, and Parquet output.
#ifndef GK_TABLE_ARROW_ARROW_PLUGIN_H
#define GK_TABLE_ARROW_ARROW_PLUGIN_H

#include "common/portable.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

GK_BEGIN_C

#define GK_ARROW_UNCOUNTED SIZE_MAX

typedef struct gk_arrow_file gk_arrow_file;
typedef struct gk_arrow_batch gk_arrow_batch;
typedef struct gk_arrow_writer gk_arrow_writer;

// Why a function returned false or NULL. Zero it before the call.
typedef struct {
    char text[320]; // empty where nothing is wrong
    bool is_out_of_memory;
    size_t refused_bytes; // what was asked for then, if that is known
    bool is_ragged; // the list in `row`, counted from the first that was asked for, has `length`
    size_t row;
    size_t length;
} gk_arrow_problem;

typedef enum { GK_ARROW_PARQUET, GK_ARROW_IPC_FILE, GK_ARROW_IPC_STREAM } gk_arrow_form;

// A file's bytes: in `memory`, or else behind the function that suits its form. Those keep their
// own record of why they failed.
typedef struct {
    gk_arrow_form form;
    const char *memory;
    uint64_t size;
    void *context;
    bool (*read_at)(void *context, void *into, size_t length, uint64_t offset); // from any thread
    size_t (*read_next)(void *context, void *into, size_t length); // short only at the end
    bool keeps_batches; // of a stream that can be read only once, for a writer to copy
} gk_arrow_bytes;

// Text includes whatever has a usual spelling but is no number, such as a date or a UUID.
typedef enum { GK_ARROW_NUMBER, GK_ARROW_TEXT, GK_ARROW_OTHER } gk_arrow_kind;

// As NumPy's kinds, 'f', 'i', 'u' and 'b', with a size in bytes. Decimals are read as float64.
typedef struct {
    char kind;
    size_t size;
} gk_arrow_element;

typedef struct {
    const char *name;
    const char *type_name;
    gk_arrow_kind kind;
    bool is_list; // only of numbers
    gk_arrow_element element;
    bool is_index; // of pandas
} gk_arrow_column;

typedef struct {
    const gk_arrow_column *columns;
    size_t column_count;
    size_t rows; // GK_ARROW_UNCOUNTED in a stream
} gk_arrow_layout;

typedef struct {
    size_t length;    // of the first list that has any values; 0 if none has
    size_t page_rows; // the rows that are compressed together, as far as the first page shows
} gk_arrow_list_shape;

// What fetching a batch takes.
typedef struct {
    size_t parts; // which different threads may fetch at once
    size_t rows;  // an estimate, until it has been fetched
    size_t bytes; // an estimate of its memory
} gk_arrow_batch_size;

typedef enum { GK_ARROW_AS_STORED, GK_ARROW_AS_FLOAT, GK_ARROW_AS_DOUBLE } gk_arrow_conversion;

// Where a column's numbers go. A null becomes NaN, or 0 in an integer that is kept as stored.
typedef struct {
    void *values;
    size_t length; // the values in a row, which is 1 unless the column is a list
    size_t row_bytes;
    gk_arrow_conversion conversion;
    bool is_irregular; // set if any value is null or not finite
} gk_arrow_target;

// `text` is UTF-8, or NULL for a null or a NaN.
typedef void gk_arrow_text_sink(void *context, const char *text, size_t length);

// A column of output. Its cells come in records, as table/write/records.h describes.
typedef struct {
    const char *name;
    gk_arrow_element element; // of kind 0 for text
    size_t list_length;       // 0 unless it is a list
} gk_arrow_field;

// In place of a record's length, and then the whole record: its input row is left out.
enum { GK_ARROW_DROPPED_RECORD = 0 };

typedef struct {
    const gk_arrow_field *fields;
    size_t field_count;

    // The input files whose columns come before those fields, row for row; there may be none.
    size_t file_count;
    bool all_can_be_opened; // at any time, and not only once the reader has come to them
    bool drops_rows;        // some of their rows may have GK_ARROW_DROPPED_RECORD for a record

    size_t threads;
    size_t most_bytes; // of rows that wait to be encoded

    void *context;
    gk_arrow_file *(*open_file)(void *context, size_t index); // at its first row; never NULL
    void (*close_file)(void *context, size_t index);
    void (*write)(void *context, const void *bytes, size_t length);
    void (*parallel_for)(size_t tasks, void (*run)(void *, size_t task, size_t worker), void *);
} gk_arrow_output;

typedef struct {
    // Reads the schema. The layout lasts as long as the file, which must outlive its batches.
    gk_arrow_file *(*open)(const gk_arrow_bytes *bytes, gk_arrow_layout *layout,
                           gk_arrow_problem *problem);
    void (*close)(gk_arrow_file *file);

    // These four come before the first batch. `peek` gives up to `*count` of the first values of a
    // column of numbers, and says how many. `select` has a flag for each column, and the others
    // are never decoded. `narrow` keeps one of so many pieces of anything but a stream.
    bool (*measure_list)(gk_arrow_file *file, size_t column, gk_arrow_list_shape *shape,
                         gk_arrow_problem *problem);
    bool (*peek)(gk_arrow_file *file, size_t column, size_t *count, gk_arrow_target *target,
                 gk_arrow_problem *problem);
    void (*select)(gk_arrow_file *file, const bool *wanted);
    bool (*narrow)(gk_arrow_file *file, size_t piece, size_t pieces, size_t *first_row,
                   size_t *rows, gk_arrow_problem *problem);

    // The next run of rows, or NULL after the last. Parquet keeps it within the limits, but may
    // pass `max_bytes` to end a row group. A batch that reaches either limit must be fetched before
    // the next one is. Only a stream reads here.
    gk_arrow_batch *(*next_batch)(gk_arrow_file *file, size_t max_rows, size_t max_bytes,
                                  gk_arrow_batch_size *size, gk_arrow_problem *problem);
    bool (*fetch)(gk_arrow_batch *batch, size_t part, gk_arrow_problem *problem);
    void (*free_batch)(gk_arrow_batch *batch);

    // Once every part is fetched, any thread may read any rows. Parquet's lists are decoded only
    // now, from the file straight into the target.
    size_t (*rows_of)(const gk_arrow_batch *batch);
    bool (*read_numbers)(gk_arrow_batch *batch, size_t column, size_t first, size_t count,
                         gk_arrow_target *target, gk_arrow_problem *problem);
    bool (*read_texts)(gk_arrow_batch *batch, size_t column, size_t first, size_t count,
                       gk_arrow_text_sink *sink, void *context, gk_arrow_problem *problem);

    // Writes Parquet. The records may be cut anywhere, and where they are cut changes no byte of
    // the file. A problem concerns the input file that was last opened, or memory.
    gk_arrow_writer *(*open_writer)(const gk_arrow_output *output, gk_arrow_problem *problem);
    bool (*write_records)(gk_arrow_writer *writer, const char *bytes, size_t length,
                          gk_arrow_problem *problem);
    bool (*close_writer)(gk_arrow_writer *writer, gk_arrow_problem *problem);
} gk_arrow;

GK_END_C

#endif
