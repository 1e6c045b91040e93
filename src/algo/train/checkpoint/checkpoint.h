// Snapshots of a training job, from which it goes on exactly as if it had never stopped.
#ifndef GK_ALGO_TRAIN_CHECKPOINT_CHECKPOINT_H
#define GK_ALGO_TRAIN_CHECKPOINT_CHECKPOINT_H

#include "algo/train/training.h"

typedef struct {
    gk_training *training;
    const char *path;
    uint64_t data_hash; // these cover all that the job depends on, except its iteration limit
    uint64_t flags_hash;
    double next_save; // by gk_seconds
} gk_checkpoint;

// Whether the file is a checkpoint of a job on dense rows, which must then be read dense again.
bool gk_checkpoint_is_of_dense_rows(const char *path);

// Also removes what this job left beside the file when it was killed during a save.
gk_checkpoint gk_checkpoint_open(gk_training *training, const char *path);

// Restores the job from the file. Returns false if there is no such file yet. One that is damaged,
// or is from another job, ends the process with exit 3.
bool gk_checkpoint_resume(const gk_checkpoint *checkpoint);

// Replaces the file, whole or not at all.
void gk_checkpoint_save(gk_checkpoint *checkpoint);

// Saves, unless that would take saving past a tenth of the job's time.
void gk_checkpoint_save_if_due(gk_checkpoint *checkpoint);

#endif
