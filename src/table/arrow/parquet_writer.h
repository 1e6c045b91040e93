// Writes records as Parquet, after the columns of any Parquet or Arrow files that they belong to.
#ifndef GK_TABLE_ARROW_PARQUET_WRITER_H
#define GK_TABLE_ARROW_PARQUET_WRITER_H

#include "io/output.h"
#include "table/reader.h"
#include "table/write/records.h"

typedef struct gk_parquet_writer gk_parquet_writer;

// Call it before any rows are read, as it fails without the plugin. Unless `copied` is NULL, there
// must be a record for each row of that reader's files, whose columns come first. Those are read
// a second time where they can be, and it is exit 4 if one has changed by then.
gk_parquet_writer *gk_parquet_writer_open(const char *name, const gk_reader *copied);

// Once, before any records. The layout must outlive the writer.
void gk_parquet_writer_start(gk_parquet_writer *writer, gk_output *output,
                             const gk_record_layout *layout, bool drops_rows);

// The records may be cut anywhere.
void gk_parquet_writer_add(gk_parquet_writer *writer, const char *records, size_t length);

// Ends the file, if it was started. Accepts NULL.
void gk_parquet_writer_close(gk_parquet_writer *writer);

#endif
