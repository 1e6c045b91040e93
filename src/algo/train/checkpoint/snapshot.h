// A checkpoint's lines. The same calls write them and read them, so the two cannot drift apart.
#ifndef GK_ALGO_TRAIN_CHECKPOINT_SNAPSHOT_H
#define GK_ALGO_TRAIN_CHECKPOINT_SNAPSHOT_H

#include "algo/train/objective.h"
#include "model/model_text.h"

// One of the two is NULL.
typedef struct {
    gk_model_writer *writer;
    gk_model_reader *reader;
    const gk_objective *objective;
} gk_snapshot;

// Writes or reads the key that opens an optional section. `is_present` matters only when writing.
// Returns whether the section's lines follow.
bool gk_snapshot_section(const gk_snapshot *snapshot, const char *key, bool is_present);

// Each returns what was written or read.
size_t gk_snapshot_count(const gk_snapshot *snapshot, const char *key, size_t count, size_t most);
double gk_snapshot_number(const gk_snapshot *snapshot, const char *key, double number);

void gk_snapshot_numbers(const gk_snapshot *snapshot, const char *key, double *numbers,
                         size_t count);

// For a vector on the device.
void gk_snapshot_vector(const gk_snapshot *snapshot, const char *key, double *vector);

#endif
