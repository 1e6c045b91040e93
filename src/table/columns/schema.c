#include "table/columns/schema.h"

#include "common/memory.h"

#include <stdlib.h>
#include <string.h>

size_t gk_column_width(const gk_feature_column *column) {
    return column->category_count > 0 ? column->category_count : 1;
}

size_t gk_schema_width(const gk_schema *schema) {
    size_t width = 0;
    for (size_t i = 0; i < schema->column_count; i++) {
        width += gk_column_width(&schema->columns[i]);
    }
    return width;
}

size_t gk_schema_index_count(const gk_schema *schema) {
    return schema->libsvm || schema->omits_zeros ? schema->table_column_count - schema->libsvm
                                                 : schema->column_count;
}

char **gk_schema_feature_names(const gk_schema *schema) {
    size_t width = gk_schema_width(schema);
    size_t bytes = gk_size_product(width, sizeof(char *));
    for (size_t i = 0; i < schema->column_count; i++) {
        const gk_feature_column *column = &schema->columns[i];
        bytes += (strlen(column->name) + 1) * gk_column_width(column);
        for (size_t k = 0; k < column->category_count; k++) {
            bytes += strlen(column->categories[k]) + 1;
        }
    }
    char **names = gk_alloc(bytes, 1);
    char **name = names;
    char *text = (char *)(names + width);
    for (size_t i = 0; i < schema->column_count; i++) {
        const gk_feature_column *column = &schema->columns[i];
        for (size_t k = 0; k < gk_column_width(column); k++) {
            *name++ = text;
            text = stpcpy(text, column->name);
            if (column->category_count > 0) {
                text = stpcpy(stpcpy(text, "="), column->categories[k]);
            }
            text++;
        }
    }
    return names;
}

void gk_schema_mark_one_hot(const gk_schema *schema, bool *one_hot) {
    for (size_t i = 0; i < schema->column_count; i++) {
        for (size_t k = 0; k < gk_column_width(&schema->columns[i]); k++) {
            *one_hot++ = schema->columns[i].category_count > 0;
        }
    }
}

void gk_schema_release(gk_schema *schema) {
    for (size_t i = 0; i < schema->column_count; i++) {
        gk_feature_column *column = &schema->columns[i];
        for (size_t k = 0; k < column->category_count; k++) {
            free(column->categories[k]);
        }
        free(column->categories);
        free(column->name);
    }
    free(schema->columns);
    free(schema->label);
    free(schema->id);
    free(schema->means);
    free(schema->na_values);
    *schema = (gk_schema){0};
}
