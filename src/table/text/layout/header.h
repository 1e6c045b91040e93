// Decides whether the first row of a sample is a header.
#ifndef GK_TABLE_TEXT_LAYOUT_HEADER_H
#define GK_TABLE_TEXT_LAYOUT_HEADER_H

#include "table/columns/names.h"
#include "table/options.h"
#include "table/text/layout/sample.h"

typedef struct {
    const gk_read_options *options;
    const gk_names *first_file; // NULL for the first file itself
} gk_header_hints;

// Whether the rows sampled so far are enough for a stream. A first row that can only be data is,
// since its writer may be waiting for the answer.
bool gk_header_is_decidable(const gk_sample *sample, gk_header_hints hints);

// Whether the first row holds a name that a flag, the schema or the first file uses.
bool gk_holds_a_known_name(const gk_sample *sample, gk_header_hints hints);

// Whether the first row is certainly data, or certainly a header. These ignore --header.
bool gk_is_data_at_sight(const gk_sample *sample, gk_header_hints hints);
bool gk_is_plainly_header(const gk_sample *sample, gk_header_hints hints);

// How many of the columns of a schema, which may be NULL, are not categorical.
size_t gk_numeric_features(const gk_schema *schema);

// Fails, asking for --header or --no-header, where the row may be either.
bool gk_has_header(const gk_sample *sample, gk_header_hints hints);

// The same failure, for a first row that has no text above numbers.
void gk_refuse_numeric_header(const gk_sample *sample, const gk_read_options *options);

#endif
