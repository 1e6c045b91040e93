// What the fuzzers of tables share. An input is a line of letters that stand for flags, a file,
// and perhaps "\n@@\n" and a second file.
#ifndef GK_TESTING_FUZZ_TABLE_FUZZING_H
#define GK_TESTING_FUZZ_TABLE_FUZZING_H

#include "table/write/row_writer.h"
#include "testing/fuzz/fuzzing.h"

typedef enum {
    GK_FUZZ_MORE_ROWS,
    GK_FUZZ_LABELS,
    GK_FUZZ_QUERIES, // read against the first file's schema
} gk_fuzz_second_file;

typedef struct {
    gk_fuzz_bytes letters;
    gk_fuzz_bytes files[2];
    size_t file_count;
    gk_fuzz_second_file second;
    gk_read_options read;
    gk_write_options write;
    size_t piece; // of a pipe, in bytes, and of a batch, in rows
} gk_fuzz_job;

gk_fuzz_job gk_fuzz_job_of(const uint8_t *data, size_t size);
bool gk_fuzz_has_letter(const gk_fuzz_job *job, char letter);

typedef struct {
    gk_fuzz_outcome outcome;
    uint64_t rows;    // a checksum of their values, weights, ids and labels
    uint64_t written; // of the rows as they are written back
} gk_fuzz_reading;

// Reads the job whole, in batches and as a stream, from a file and a pipe, and requires those that
// should agree to do so. Returns the first.
gk_fuzz_reading gk_fuzz_read_every_way(const gk_fuzz_job *job);

// Reads it whole from a pipe.
gk_fuzz_reading gk_fuzz_read_piped(const gk_fuzz_job *job);

// Both must have been refused, or have given the same rows.
void gk_fuzz_require_same_rows(const char *what, const gk_fuzz_reading *a,
                               const gk_fuzz_reading *b);

#endif
