// Blocks of rows that are decoded in parallel, each straight into its place in the table.
#ifndef GK_TABLE_BLOCKS_H
#define GK_TABLE_BLOCKS_H

#include "table/storage.h"

typedef struct {
    gk_input *input; // NULL for that of the decoding
    uint64_t offset;
    size_t length;
    size_t rows;
    size_t lines;

    // gk_decode_blocks sets these two.
    size_t first_row; // in the table
    size_t first_line;
    size_t first_entry; // where its values go, in sparse rows

    size_t kept_offset; // where its text is copied to, if the table keeps text

    // What decoding finds, for merging in file order.
    gk_texts *slots; // the cells that the plan keeps as text
    gk_line_marks marks;
    bool has_missing;
    gk_fault fault;
    void *findings; // anything else that the format passes from `decode` to `settle`
} gk_block;

typedef struct {
    gk_block *blocks;
    size_t count;
    size_t capacity;
    size_t rows;
    size_t bytes;
} gk_block_list;

void gk_block_list_add(gk_block_list *list, gk_block block);

// The bytes that are read at once may take at most the memory budget divided by this.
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
    gk_input *input; // NULL if each block has its own
    const gk_block_list *list;
    const char *bytes; // what the blocks' offsets count from; NULL to read them from the file
    void (*decode)(const gk_decoding *decoding, gk_block *block, gk_scratch *scratch);
    void (*meanwhile)(void *context); // runs beside the decoding; may be NULL
    void *context;
    // Optional. It is given each block in file order, before the block's own fault is raised.
    void (*settle)(const gk_decoding *decoding, gk_block *block);
};

// Adds the blocks' rows to the table, or fails on the first fault among them.
void gk_decode_blocks(const gk_decoding *decoding);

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
