// Decides whether the first row of a sample is a header.
#ifndef GK_COMMON_TABLE_HEADER_H
#define GK_COMMON_TABLE_HEADER_H

#include "common/table/names.h"
#include "common/table/options.h"
#include "common/table/sample.h"

typedef struct {
    const gk_read_options *options;
    const gk_names *first_file; // NULL for the first file itself
} gk_header_hints;

// Whether the rows sampled so far are enough for a stream. A first row that can only be data is,
// since its writer may be waiting for the answer.
bool gk_header_is_decidable(const gk_sample *sample, gk_header_hints hints);

// Warns where the answer is a guess.
bool gk_has_header(const gk_sample *sample, gk_header_hints hints);

#endif
