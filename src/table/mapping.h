// Whether a table's rows stay in their mapped files, and sending such rows on to the observer.
#ifndef GK_TABLE_MAPPING_H
#define GK_TABLE_MAPPING_H

#include "table/reader.h"
#include "table/storage.h"

// Tells the observer the table's size, if the files' sizes give it away, and returns whether it
// wants the rows. Call it before any slow work that need not hold up a card's start.
bool gk_expect_arrays(const gk_reader *reader);

// Sets `mapped` and what goes with it, before any row is read.
void gk_plan_mapping(const gk_reader *reader, gk_table_storage *storage);

// Has the observer copy the next rows, which lie in the file from `offset` exactly as the table
// stores them, and checks them on the way. False, with nothing added, if it does not take them or
// if they hold a value that is not finite; it is then sent no more.
bool gk_send_rows(gk_table_storage *storage, gk_input *input, uint64_t offset, size_t rows);

#endif
