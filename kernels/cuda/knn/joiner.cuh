// The self-joins of kernels/knn.h. One sweep of a batch against the rows that it is to meet puts
// the pairs that either row might want in a pool, and float64 measures each for both. What has been
// found for the reference's rows stays on the card, and narrows the later sweeps.
#pragma once

#include "kernels/cuda/knn/join_results.cuh"
#include "kernels/cuda/knn/search_screen.cuh"

namespace gk {

class Joiner {
  public:
    // `room` is that of ReferenceScreen::nearest, if k is not 0.
    Joiner(const Search &search, ReferenceScreen &screen, const gk_join_plan &plan, float *room);

    // False if the card lacks the memory, or searching for each row in turn would be faster.
    bool prepare();

    // These take the loaded queries, and return how many pairs they measured.
    double join(const gk_self_join &join, const gk_shared_lists &lists);
    double join(const gk_self_join &join, const gk_forest &forest);

  private:
    double trial_cost(bool in_int8);
    void bound_reaches(const ScreenCopy &vectors, double *reaches);
    size_t sweep(const ScreenCopy &queries, size_t first_column, size_t columns);
    void place_reaches(const JoinRun &run, size_t first_column, size_t end_column);

    template <typename Measure, typename Finish>
    double each_run(const gk_self_join &join, Measure measure, Finish finish);

    const Search &search_;
    ReferenceScreen &screen_;
    gk_join_plan plan_;
    float *room_;
    Arena arena_;

    // A slot for each row of the reference, and then one for each query that is another rank's.
    double *reaches_; // no farther row is wanted
    JoinLists lists_ = {};
    JoinForest forest_ = {};

    Sample sample_ = {};
    size_t *query_rows_;
    float *row_reaches_;
    float *column_reaches_;
    PairsWithin pool_;
    unsigned long long *measured_;
    size_t chunk_columns_; // how many the pool seems able to take in one sweep
};

} // namespace gk
