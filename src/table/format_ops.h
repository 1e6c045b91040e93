// What a file format supplies to the reader. format.c has the table of formats.
#ifndef GK_TABLE_FORMAT_OPS_H
#define GK_TABLE_FORMAT_OPS_H

#include "table/array/array.h"
#include "table/columns/row_numbers.h"
#include "table/reader.h"

// A row of the table of formats. Formats that are read alike, as the arrays are, share their `ops`.
struct gk_format_entry {
    const char *name;          // the value of --format, which is also an extension
    const char *extensions[2]; // any others
    const gk_format_ops *ops;

    // Optional. Whether the source starts with the format's magic number, which outranks its name.
    bool (*has_signature)(gk_source *source);

    // Optional, for text. Whether the first rows are in this format, when nothing else tells.
    // Neither function consumes anything, and a stream is not read past its first row.
    bool (*looks_like)(gk_source *source, const gk_read_options *options, bool streaming);

    gk_array_header_reader *read_array_header; // only for the formats of gk_array_ops
    bool has_members;                          // so that its files take FILE:NAME
};

// All the files of one table have the same operations. The functions are listed in the order in
// which they are called, and each fails through gk_fail on bad input.
struct gk_format_ops {
    const char *kind;     // completes "only one of them is ..."
    bool has_lines;       // messages name a line, counted from 1, and not a row, counted from 0
    bool is_matrix;       // the file holds nothing but numbers, in columns without names
    bool has_vectors;     // each row is an id and a list of numbers
    bool may_hold_totals; // as a spreadsheet's last row does
    bool can_be_mapped;   // `read_all` honours the storage's `mapped`

    // Consumes whatever comes before the rows, sets the input's `state`, and adds its names.
    void (*open)(gk_reader *reader, gk_input *input);

    // Optional, for a format in which any row may add columns. Unless a schema gives the columns,
    // every file of this rank is opened, narrowed and passed to it before there is a plan.
    void (*survey)(gk_reader *reader, gk_input *input);

    // Optional: replaces gk_plan_make on the first file's names.
    gk_plan (*plan)(gk_reader *reader);

    // Optional, for a format whose tables may have a column of row numbers.
    gk_peek_function *peek;

    // Optional: finishes opening a file, now that the role of each of its columns is known.
    void (*prepare)(gk_reader *reader, gk_input *input);

    // Limits the file to this rank's piece of it. Every rank that shares the file calls it, and
    // only if the source has random access. False means that the file cannot be cut.
    bool (*narrow_to_piece)(gk_input *input, gk_share share);

    // Adds all the remaining rows to the storage.
    void (*read_all)(gk_table_storage *storage, gk_input *input);

    // Instead of `read_all`, for a format that reads several files at once. All of them are open.
    void (*read_files)(gk_table_storage *storage, gk_input *inputs, size_t count);

    // Waits for one row, and adds it and those that have arrived with it to an empty storage.
    // Returns false at the end of the file.
    bool (*read_batch)(gk_table_storage *storage, gk_input *input, size_t max_rows);

    // Optional: called on every rank once `read_all` has had all of that rank's files.
    void (*finish)(gk_reader *reader);

    // Frees the input's `state`.
    void (*close)(gk_input *input);

    // How rows are written back with their results. Where it is NULL, output is brief.
    const struct gk_write_back *write_back;
    bool has_arrow_columns; // which Parquet output copies from the files
};

#endif
