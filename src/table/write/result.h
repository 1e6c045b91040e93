// A column of results, which a tool hands to the writers.
#ifndef GK_TABLE_WRITE_RESULT_H
#define GK_TABLE_WRITE_RESULT_H

#include <stddef.h>
#include <stdint.h>

// This, NaN and "" give an empty cell.
#define GK_NO_UINT32 UINT32_MAX

typedef enum {
    GK_RESULT_UINT32, // uint32_t
    GK_RESULT_NUMBER, // double, to nine digits
    GK_RESULT_TEXT,   // const char *, in UTF-8
} gk_result_type;

// One result column: a value for each of a table's `rows`, so none for skipped rows.
typedef struct {
    gk_result_type type;
    const void *values;
    size_t stride; // in values, from one row's to the next; 0 means 1
} gk_result;

#endif
