// Divides rows into folds that each hold about the same share of every class.
#ifndef GK_ALGO_TRAIN_CROSS_VALIDATION_FOLDS_H
#define GK_ALGO_TRAIN_CROSS_VALIDATION_FOLDS_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    size_t rows;
    const uint32_t *labels;
    size_t classes;
    const uint32_t *groups; // each stays in one fold; NULL for a group of each row
    size_t group_count;     // at least `folds`, and none is empty
    size_t folds;
    uint64_t seed;
} gk_fold_request;

// Returns each row's fold. No fold is empty. Release them with gk_free_big.
uint32_t *gk_assign_folds(const gk_fold_request *request);

#endif
