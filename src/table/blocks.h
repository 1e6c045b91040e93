// Blocks of rows that are decoded in parallel, each straight into its place in the table.
#ifndef GK_TABLE_BLOCKS_H
#define GK_TABLE_BLOCKS_H

#include "table/storage.h"

typedef struct {
    size_t column;
    uint32_t unit;
} gk_unit_change;

typedef struct {
    uint64_t offset;
    size_t length;
    size_t rows;
    size_t lines;

    size_t first_row; // in the table
    size_t first_line;
    size_t kept_offset; // of its copy, where the table keeps text
    bool is_next;       // every block before it has been merged

    // What decoding finds, for merging in file order.
    gk_texts *slots;
    gk_line_marks marks;
    size_t empty_row_line; // of the first row of empty cells, or 0
    bool has_missing;
    gk_fault fault;

    // What it took from its own rows, while the blocks before it might yet settle otherwise.
    char decimal;             // the first mark in a file whose mark was not yet known
    bool decimal_is_doubtful; // it is a comma that might separate thousands
    char *decimal_warning;    // it is such a point; to be said if no earlier block has a mark
    gk_unit_change *units;
    size_t unit_count;
    size_t unit_capacity;
} gk_block;

typedef struct {
    gk_block *blocks;
    size_t count;
    size_t capacity;
    size_t rows;
    size_t bytes;
} gk_block_list;

void gk_block_list_add(gk_block_list *list, gk_block block);

// What is read at once takes at most one such part of the memory budget.
enum { GK_ROUNDS_IN_BUDGET = 32 };

// The bytes of text at which a stream's batch ends.
size_t gk_batch_bytes(const gk_table_storage *storage, size_t usual);

// A worker's own memory.
typedef struct {
    gk_buffer bytes;
    gk_buffer cell;
    gk_buffer numbers;
} gk_scratch;

typedef struct gk_decoding gk_decoding;

struct gk_decoding {
    gk_table_storage *storage;
    gk_input *input;
    const gk_block_list *list;
    const char *bytes; // what the blocks' offsets count from; NULL to read them from the file
    void (*decode)(const gk_decoding *decoding, gk_block *block, gk_scratch *scratch);
    void (*meanwhile)(void *context); // runs beside the decoding; may be NULL
    void *context;
};

// Adds the blocks' rows to the table, or fails on the first fault among them.
void gk_decode_blocks(const gk_decoding *decoding);

// Says once for a file that rows of empty cells are passed over, if one could have been a row of
// missing values, or the header.
void gk_note_empty_row(gk_input *input, const gk_read_options *options, size_t line,
                       bool may_be_header);

typedef enum {
    GK_VALUE_OK,
    GK_VALUE_MISSING,
    GK_VALUE_INFINITE,
    GK_VALUE_BEYOND_FLOAT32,
    GK_VALUE_NEGATIVE,
} gk_verdict;

// Whether a number, NaN if it is missing, will do in this role.
gk_verdict gk_judge_value(const gk_table_storage *storage, const gk_role *role, double value);

// The message for one cell of a file's column: `sales.csv:7: column "x": "text" <problem>`.
char *gk_cell_complaint(const gk_input *input, size_t line, size_t column, const char *text,
                        size_t length, const char *problem);
const char *gk_verdict_problem(gk_verdict verdict, const gk_role *role);

#endif
