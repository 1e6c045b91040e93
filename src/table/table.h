// Reads files of any supported format as one table, whole or in batches. Bad input ends the
// process through gk_fail, naming the first fault in file order.
#ifndef GK_TABLE_TABLE_H
#define GK_TABLE_TABLE_H

#include "rows/rows.h"
#include "rows/sparse/sparse_rows.h"
#include "table/columns/schema.h"
#include "table/columns/strings/texts.h"
#include "table/options.h"

#include <stdbool.h>
#include <stddef.h>

typedef struct gk_reader gk_reader;

// The values of a LIBSVM row whose indices lie beyond the schema's, and so are not among its
// features. A model or a reference is zero there, so they add the same to each of the row's
// distances.
typedef struct {
    double length; // Euclidean
    double sum;    // of the magnitudes
} gk_surplus;

// A column of --show.
typedef struct {
    const char *name;
    const gk_texts *texts;
    bool is_set_aside; // it would be a feature but for that flag
} gk_shown_column;

// A whole table, or one batch of it. "Input rows" include those that --missing skip leaves out of
// `rows`. Text is unquoted, and a missing label is empty.
typedef struct gk_table {
    gk_rows rows;              // unscaled
    const double *weights;     // one for each of `rows`, or NULL
    const gk_surplus *surplus; // one for each input row, or NULL if no row has any

    size_t input_count;
    size_t first_input_row;   // how many input rows the earlier batches, or ranks, hold
    size_t total_skipped;     // by all the ranks
    size_t expected_count;    // a guess at the input rows of all the batches; 0 if there is none
    const size_t *input_rows; // for each of `rows`; NULL when none was skipped

    // One string per input row, or NULL where there is no such column.
    const gk_texts *ids;
    bool has_integer_ids; // by the type of their column
    const gk_texts *labels;
    const gk_texts *const *texts; // one entry for each of the options' text_columns
    gk_shown_column *shown;
    size_t shown_count;

    bool labels_are_categorical; // --categorical names their column, so they are surely classes

    const gk_sparse_rows *sparse; // or NULL. Where it is set, `rows` has only their shape.

    const gk_cell_place *imputed; // in the order of `rows`, if the options ask for them
    size_t imputed_count;

    const gk_schema *schema; // the options' schema, or the one fitted to this table
    struct gk_table_storage *storage;
    const struct gk_table *own_share; // only in a directory
} gk_table;

// Both read the start of the first file and match the options to its columns. No paths, or "-",
// means standard input. The options are copied; what they and `paths` point to must outlive the
// reader. A stream that is a pipe settles the layout from its first data row without waiting for
// another. A stream needs a schema if it has categorical columns or imputes means.
gk_reader *gk_reader_open(const gk_read_options *options, const char *const *paths, size_t count);
gk_reader *gk_reader_open_stream(const gk_read_options *options, const char *const *paths,
                                 size_t count);

// Every row, of which there is at least one. For a reader from gk_reader_open, once.
gk_table *gk_reader_read_all(gk_reader *reader);

// The next 1 to `max_rows` input rows, or NULL after the last. It waits only for the first of them.
// Earlier batches stay valid until they are freed. Either kind of reader will do, given what a
// stream needs.
gk_table *gk_reader_next(gk_reader *reader, size_t max_rows);

// For a table that is spread over the ranks, all of which must call it: gives rank 0 a directory,
// which is the whole table without its values, and the others NULL. Any other table is its own.
const gk_table *gk_table_directory(const gk_table *table);

// Fails with exit 4 if the table's rows are mapped from a file that has since been written to.
void gk_table_check_files(const gk_table *table);

// Whether the files are bare arrays of numbers, which have no names and no text.
bool gk_reader_is_matrix(const gk_reader *reader);

// Whether output can repeat the rows as they came, with results added.
bool gk_reader_can_write_back(const gk_reader *reader);

// What stands for an empty result in a file like the one that is being read: "NA" or nothing.
const char *gk_reader_empty_cell(const gk_reader *reader);

// Whether a batch against a schema is sure to take memory only for its values that are not zero.
bool gk_reader_is_sparse(const gk_reader *reader);

bool gk_reader_has_labels(const gk_reader *reader);

// NULL where the table has no such column, or no name for it.
const char *gk_reader_id_name(const gk_reader *reader);
const char *gk_reader_label_name(const gk_reader *reader);
const char *gk_reader_text_name(const gk_reader *reader, size_t text_column);

// Free a reader's tables before closing it.
void gk_table_free(gk_table *table);
void gk_reader_close(gk_reader *reader);

// Which of the table's input rows `rows` holds at `row`.
static inline size_t gk_table_input_row(const gk_table *table, size_t row) {
    return table->input_rows ? table->input_rows[row] : row;
}

// The same, for a reader that jumps about (see gk_will_touch).
static inline size_t gk_table_look_up_row(const gk_table *table, size_t row) {
    if (table->input_rows) {
        gk_will_touch(table->input_rows + row);
    }
    return gk_table_input_row(table, row);
}

// Where an input row came from, to start a message: "sales.csv:1042" or "x.npy: row 7".
typedef struct {
    char text[320];
} gk_place;

gk_place gk_table_place(const gk_table *table, size_t input_row);

#endif
