// How a table's columns become features: what a model stores to read another table the same way.
#ifndef GK_TABLE_COLUMNS_SCHEMA_H
#define GK_TABLE_COLUMNS_SCHEMA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum { GK_MISSING_ERROR, GK_MISSING_SKIP, GK_MISSING_MEAN } gk_missing;

// A column's unit where no number has shown one, so that any will do.
#define GK_UNIT_UNKNOWN UINT32_MAX

// A column that gives one feature or, if it is categorical, one for each of its categories.
typedef struct {
    char *name;            // c1, c2, ... in a table that has no names
    size_t position;       // among all the table's columns, from 0
    char **categories;     // one spelling of each, sorted by bytes
    size_t category_count; // 0 for a numeric column
    uint32_t unit;         // '%' or a currency sign, as a code point; 0 for plain numbers
    double missing_share;  // of its values, under GK_MISSING_MEAN
} gk_feature_column;

typedef struct {
    gk_feature_column *columns; // in the order of the features
    size_t column_count;
    size_t table_column_count; // features or not
    bool named;                // whether the names came from a header
    char *label;               // the label column's name, or NULL
    size_t label_position;
    char *id; // the same for the id
    size_t id_position;
    char decimal; // the mark that its numbers showed, which settles 1,234 in later tables; or 0
    bool quotes_commas; // that mark is a comma, though commas delimit too
    bool rounded;       // to float32, by --precision 32
    bool decimal_comma; // for results, in a stream whose first row shows no mark
    bool libsvm;        // the columns are a label and then the indices
    bool zero_based;    // those indices
    // The features are some of a sparse table's columns, in order. All its others count for
    // nothing.
    bool omits_zeros;
    gk_missing missing;
    char *na_values; // NULL for the usual ones
    double *means;   // one per feature under GK_MISSING_MEAN, else NULL

    // A model of format 1 took labels such as NA for classes, and \N for a category.
    bool is_format_1;
    bool has_na_class;
} gk_schema;

// The number of features, after one-hot encoding.
size_t gk_column_width(const gk_feature_column *column);
size_t gk_schema_width(const gk_schema *schema);

// How many columns a matrix, or a LIBSVM file besides its label, has for this schema.
size_t gk_schema_index_count(const gk_schema *schema);

// A name for each feature, "column=category" for a one-hot one. One free() releases them all.
char **gk_schema_feature_names(const gk_schema *schema);

// Sets one flag per feature.
void gk_schema_mark_one_hot(const gk_schema *schema, bool *one_hot);

// Calls free() on everything that the schema points to, and zeroes it.
void gk_schema_release(gk_schema *schema);

#endif
