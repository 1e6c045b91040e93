// What gk-knn requires of its tables' features.
#ifndef GK_CMD_KNN_FEATURES_H
#define GK_CMD_KNN_FEATURES_H

#include "cmd/knn/flags.h"
#include "model/feature_space.h"

// The reference as the metric sees it. It completes flags->search to match.
gk_feature_space gk_knn_space_of(const gk_table *reference, char *const *names,
                                 gk_knn_flags *flags);

// Ends the process over a cell that gk_search_admits has refused.
GK_NORETURN void gk_fail_unsearchable(const gk_table *table, size_t row, size_t feature,
                                      const gk_search_options *options);

// Ends the process if --show has taken a column of numbers out of the features.
void gk_check_shown_columns(const gk_table *reference);

#endif
