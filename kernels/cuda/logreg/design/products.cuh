// The products of kernels/design.h, between vectors on the card.
#pragma once

#include "kernels/cuda/runtime/device.cuh"
#include "kernels/design.h"

#include <memory>

namespace gk {

class Products {
  public:
    virtual ~Products() = default;
    virtual void multiply(const double *by_column, double *by_row) = 0;
    virtual void multiply_transposed(gk_entry_map map, const double *by_row, double *by_column) = 0;

    // Some of a column's centre may be left in its entries, for the caller to fold into the
    // intercept: (x - c) v = x v - c v. This has that part for each column, or is empty for zeros.
    std::vector<double> folded;

    // What the transposed product then lacks for a column, as a multiple of the intercept's.
    virtual double left_out(gk_entry_map map, size_t column, double unit) const = 0;
};

// These leave the arena exhausted if the card is full. There is at least one row. `units` is on the
// card, and ends with the intercept's 1.
std::unique_ptr<Products> make_sparse_products(Arena &arena, const gk_logreg_problem &problem,
                                               const double *units);
std::unique_ptr<Products> make_dense_products(Arena &arena, const gk_logreg_problem &problem,
                                              const double *units);

// Upper bounds on what those take from the card, while they are made and afterwards.
size_t sparse_products_bytes(const gk_logreg_problem &problem, size_t lanes);
size_t dense_products_bytes(const gk_logreg_problem &problem, size_t lanes);

// Column `at` of `to` becomes column sources[at] of `from`, or zeros if that is GK_NO_COLUMN.
void gather_columns(const double *from, const uint32_t *sources, size_t count, size_t lanes,
                    double *to);

template <typename Kernel, typename... Arguments>
void launch_for_items(Kernel kernel, size_t count, const Arguments &...arguments) {
    launch(kernel, grid_of(count), kThreads, arguments...);
}

} // namespace gk
