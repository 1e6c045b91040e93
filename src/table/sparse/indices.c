#include "table/sparse/indices.h"

#include "common/error.h"
#include "common/memory.h"
#include "common/number.h"
#include "common/sizes.h"
#include "runtime/parallel.h"
#include "table/columns/na_values.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { ENTRY_GRAIN = 1 << 15, WINDOW_BITS = 1 << 26 };

static size_t offset_of(const gk_schema *schema, size_t feature) {
    bool is_indexed = schema->libsvm || schema->omits_zeros;
    return is_indexed ? schema->columns[feature].position - schema->libsvm : feature;
}

bool gk_schema_suits_indices(const gk_schema *schema) {
    bool suits = true;
    for (size_t at = 0; at < schema->column_count; at++) {
        suits &= schema->columns[at].category_count == 0 &&
                 offset_of(schema, at) < gk_schema_index_count(schema) &&
                 (at == 0 || offset_of(schema, at) > offset_of(schema, at - 1));
    }
    return suits;
}

bool gk_options_suit_indices(const gk_read_options *options) {
    const gk_schema *schema = options->schema;
    const char *na_values = options->na_values || !schema ? options->na_values : schema->na_values;
    size_t missing_numbers = 0;
    free(na_values ? gk_na_numbers(na_values, &missing_numbers) : NULL);
    return options->allows_sparse && !options->categorical && missing_numbers == 0 &&
           (!schema || gk_schema_suits_indices(schema));
}

bool gk_options_name_columns(const gk_read_options *options) {
    bool refers = options->columns || options->ignore || options->id || options->weight ||
                  (options->schema && options->schema->id);
    for (size_t at = 0; at < options->text_column_count; at++) {
        refers |= !options->text_columns[at].optional;
    }
    return refers;
}

void gk_limit_named_columns(const char *file, size_t width) {
    enum { MOST_COLUMNS = 1 << 22 };
    if (width > MOST_COLUMNS) {
        gk_fail(GK_EXIT_DATA,
                "%s has %zu columns, above the limit of %d for flags that name columns", file,
                width, MOST_COLUMNS);
    }
}

typedef struct {
    const uint32_t *entries;
    size_t first; // the index of the window's first bit
    uint64_t *bits;
    atomic_bool has_more; // beyond the window
} marking;

static void mark_range(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    marking *job = context;
    const uint32_t *entries = job->entries;
    uint64_t *bits = job->bits;
    size_t first = job->first;
    bool has_more = false;
    for (size_t at = begin; at < end; at++) {
        size_t bit = entries[at] - first;
        uint64_t mask = (uint64_t)1 << bit % 64;
        has_more |= entries[at] >= first + WINDOW_BITS;
        if (bit < WINDOW_BITS && !(__atomic_load_n(&bits[bit / 64], __ATOMIC_RELAXED) & mask)) {
            __atomic_fetch_or(&bits[bit / 64], mask, __ATOMIC_RELAXED);
        }
    }
    if (has_more) {
        job->has_more = true;
    }
}

// With a bitmap of one window of the indices at a time, so that its size has a bound.
static void find_occurring(gk_indices *indices, const gk_sparse_rows *rows,
                           const gk_spread *spread) {
    size_t capacity = 0;
    bool has_more = true;
    for (size_t first = 0; has_more; first += WINDOW_BITS) {
        marking job = {rows->columns, first, gk_alloc_zeroed(WINDOW_BITS / 64, sizeof(uint64_t)),
                       false};
        gk_parallel_ranges(gk_sparse_entries(rows), ENTRY_GRAIN, mark_range, &job);
        has_more = gk_any_across(spread, job.has_more);
        gk_reduce_across(spread, job.bits, WINDOW_BITS / 8, GK_MERGE_BYTES);
        size_t words = has_more || spread ? WINDOW_BITS / 64 : 0;
        for (size_t row = 0; words < WINDOW_BITS / 64 && row < rows->count; row++) {
            size_t last = rows->starts[row + 1] > 0 ? rows->columns[rows->starts[row + 1] - 1] : 0;
            words = last >= first ? gk_most(words, (last - first) / 64 + 1) : words;
        }
        for (size_t word = 0; word < words; word++) {
            for (uint64_t bits = job.bits[word]; bits; bits &= bits - 1) {
                indices->of_features = gk_grow(indices->of_features, &capacity,
                                               indices->feature_count + 1, sizeof(uint32_t));
                indices->of_features[indices->feature_count++] =
                    (uint32_t)(first + 64 * word + (size_t)__builtin_ctzll(bits));
            }
        }
        free(job.bits);
    }
}

void gk_fit_indices(gk_indices *indices, const gk_sparse_rows *rows, const gk_spread *spread,
                    gk_schema *schema) {
    find_occurring(indices, rows, spread);
    size_t count = schema->column_count = indices->feature_count;
    if (count == 0) {
        return;
    }
    if (!indices->base_is_known) {
        indices->base = indices->of_features[0] > 0;
    }
    size_t columns =
        gk_most(indices->column_count, indices->of_features[count - 1] + 1 - indices->base);
    schema->table_column_count = columns + schema->libsvm;
    schema->zero_based = schema->libsvm && indices->base == 0;
    schema->omits_zeros = true;
    free(schema->columns);
    schema->columns = gk_alloc_zeroed(count, sizeof *schema->columns);
    for (size_t at = 0; at < count; at++) {
        // The names are those that the same columns have in a dense table.
        size_t index = indices->of_features[at];
        char name[1 + GK_NUMBER_SIZE] = {schema->libsvm ? 'f' : 'c'};
        size_t length = 1 + gk_format_unsigned(name + 1, index + !schema->libsvm);
        schema->columns[at].name = gk_copy_bytes(name, length);
        schema->columns[at].position = index - indices->base + schema->libsvm;
    }
}

// The directory has about one place for each feature, so a search looks at one or two.
static void build_directory(gk_indices *indices, const gk_schema *schema) {
    size_t count = indices->feature_count = schema->column_count;
    indices->of_features = gk_resize(indices->of_features, count, sizeof(uint32_t));
    for (size_t at = 0; at < count; at++) {
        indices->of_features[at] = (uint32_t)(offset_of(schema, at) + indices->base);
    }
    size_t highest = indices->of_features[count - 1];
    while (highest >> indices->shift > 4 * count) {
        indices->shift++;
    }
    size_t places = (highest >> indices->shift) + 2;
    indices->directory = gk_alloc(places, sizeof(uint32_t));
    for (size_t place = 0, feature = 0; place < places; place++) {
        while (feature < count && indices->of_features[feature] >> indices->shift < place) {
            feature++;
        }
        indices->directory[place] = (uint32_t)feature;
    }
}

static uint32_t feature_of(const gk_indices *indices, uint32_t index) {
    if (index > indices->of_features[indices->feature_count - 1]) {
        return GK_NO_COLUMN;
    }
    const uint32_t *place = indices->directory + (index >> indices->shift);
    if (indices->shift == 0) {
        return place[0] < place[1] ? place[0] : GK_NO_COLUMN;
    }
    size_t feature =
        place[0] + gk_count_below(indices->of_features + place[0], place[1] - place[0], index);
    return indices->of_features[feature] == index ? (uint32_t)feature : GK_NO_COLUMN;
}

typedef struct {
    const gk_indices *indices;
    uint32_t *entries;
    atomic_bool has_unknown;
} renumbering;

static void renumber_range(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    renumbering *job = context;
    const gk_indices indices = *job->indices;
    uint32_t *entries = job->entries;
    bool has_unknown = false;
    for (size_t at = begin; at < end; at++) {
        entries[at] = feature_of(&indices, entries[at]);
        has_unknown |= entries[at] == GK_NO_COLUMN;
    }
    if (has_unknown) {
        job->has_unknown = true;
    }
}

bool gk_renumber_indices(gk_indices *indices, gk_sparse_rows *rows, const gk_schema *schema) {
    if (!indices->directory) {
        build_directory(indices, schema);
    }
    renumbering job = {indices, rows->columns, false};
    gk_parallel_ranges(gk_sparse_entries(rows), ENTRY_GRAIN, renumber_range, &job);
    rows->width = schema->column_count;
    return !job.has_unknown;
}

void gk_indices_release(gk_indices *indices) {
    free(indices->of_features);
    free(indices->directory);
}
