#include "algo/train/checkpoint/snapshot.h"

#include "common/memory.h"

#include <stdlib.h>

bool gk_snapshot_section(const gk_snapshot *snapshot, const char *key, bool is_present) {
    if (snapshot->reader) {
        return gk_model_accept_key(snapshot->reader, key);
    }
    if (is_present) {
        gk_model_put_key(snapshot->writer, key);
    }
    return is_present;
}

size_t gk_snapshot_count(const gk_snapshot *snapshot, const char *key, size_t count, size_t most) {
    if (snapshot->reader) {
        gk_model_expect_key(snapshot->reader, key);
        return gk_model_get_count(snapshot->reader, 0, most);
    }
    gk_model_put_key(snapshot->writer, key);
    gk_model_put_count(snapshot->writer, count);
    return count;
}

void gk_snapshot_numbers(const gk_snapshot *snapshot, const char *key, double *numbers,
                         size_t count) {
    if (snapshot->reader) {
        gk_model_expect_key(snapshot->reader, key);
        gk_model_get_numbers(snapshot->reader, numbers, count);
    } else {
        gk_model_put_key(snapshot->writer, key);
        gk_model_put_numbers(snapshot->writer, numbers, count);
    }
}

double gk_snapshot_number(const gk_snapshot *snapshot, const char *key, double number) {
    gk_snapshot_numbers(snapshot, key, &number, 1);
    return number;
}

void gk_snapshot_vector(const gk_snapshot *snapshot, const char *key, double *vector) {
    size_t length = gk_vector_length(&snapshot->objective->vectors);
    double *host = gk_alloc(length, sizeof *host);
    if (snapshot->writer) {
        gk_get_vector(snapshot->objective, host, vector);
    }
    gk_snapshot_numbers(snapshot, key, host, length);
    if (snapshot->reader) {
        gk_put_vector(snapshot->objective, vector, host);
    }
    free(host);
}
