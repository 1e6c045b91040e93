// Reads a search's answers as a neighbour list or as a matrix of row numbers.
#ifndef GK_CMD_EVAL_NEIGHBOURS_H
#define GK_CMD_EVAL_NEIGHBOURS_H

#include "algo/metrics/recall.h"
#include "table/options.h"

typedef void gk_neighbour_sink(gk_recall *recall, gk_neighbour_entry entry);

// Passes every entry of the files to `sink`. No paths means standard input.
void gk_read_neighbours(gk_read_options options, const char *const *paths, size_t count,
                        gk_neighbour_sink *sink, gk_recall *recall);

#endif
