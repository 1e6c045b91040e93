// Dense rows take the two float64 products of logreg_direct.cu. The maps, which a solver wants once
// for many of those, have a plain kernel.
#include "kernels/cuda/logreg/design/products.cuh"
#include "kernels/cuda/logreg/logreg.cuh"
#include "kernels/cuda/logreg/product_f64.cuh"

namespace gk {
namespace {

constexpr size_t kOwnLanes = 4;

// A thread takes a few lanes of one column, over one of `slices` runs of the rows.
template <typename T>
__global__ void __launch_bounds__(kThreads)
    sum_mapped(Examples examples, gk_entry_map map, const double *units, const double *by_row,
               size_t lanes, size_t slices, double *parts) {
    size_t width = examples.rows.width;
    size_t groups = ceil_div(lanes, kOwnLanes);
    size_t column = thread_index() % (width + 1);
    size_t first_lane = thread_index() / (width + 1) % groups * kOwnLanes;
    size_t slice = thread_index() / (width + 1) / groups;
    if (slice >= slices) {
        return;
    }
    double centre = examples.centre[column];
    double unit = units[column];
    double sums[kOwnLanes] = {};
    size_t end = examples.rows.count * (slice + 1) / slices;
#pragma unroll 4
    for (size_t row = examples.rows.count * slice / slices; row < end; row++) {
        double value = value_or_zero(examples.row<T>(row), ptrdiff_t(column), column < width);
        double entry = gk_map_entry(map, value - centre, unit);
#pragma unroll
        for (size_t at = 0; at < kOwnLanes; at++) {
            sums[at] = fma(entry, at < lanes ? by_row[row * lanes + first_lane + at] : 0, sums[at]);
        }
    }
#pragma unroll
    for (size_t at = 0; at < kOwnLanes; at++) {
        if (at < lanes) {
            parts[(slice * (width + 1) + column) * lanes + first_lane + at] = sums[at];
        }
    }
}

class DenseProducts final : public Products {
  public:
    DenseProducts(Arena &arena, const gk_logreg_problem &problem, const double *units)
        : examples_(copy_rows(arena, problem)), units_(units),
          lanes_(gk_lanes_for(examples_.scores)), length_((problem.rows.width + 1) * lanes_),
          slices_(slices_for_transposed(problem.rows.width, lanes_, problem.rows.count)),
          parts_(arena.take<double>(slices_ * length_)) {
        if (gk_fits_float32(problem.rows.type)) {
            folded = centre_in_float32(arena, examples_, problem.centre);
        }
        if (problem.rows.count >= INT32_MAX) {
            arena.exhaust();
        }
    }

    void multiply(const double *by_column, double *by_row) override {
        size_t rows = examples_.rows.count;
        multiply_rows(examples_, 0, by_column, lanes_, {by_row, lanes_, rows, 1, lanes_});
    }

    void multiply_transposed(gk_entry_map map, const double *by_row, double *by_column) override {
        size_t columns = examples_.rows.width + 1;
        if (map == GK_VALUES) {
            multiply_rows_transposed(examples_, 0, examples_.rows.count, by_row,
                                     {parts_, lanes_, columns, 1, lanes_, false, slices_, length_});
        } else {
            with_value_type(examples_.rows.type, [&](auto stored) {
                launch_for_items(sum_mapped<decltype(stored)>,
                                 slices_ * ceil_div(lanes_, kOwnLanes) * columns, examples_, map,
                                 units_, by_row, lanes_, slices_, parts_);
            });
        }
        sum_parts(parts_, slices_, length_, by_column);
    }

    double left_out(gk_entry_map map, size_t column, double) const override {
        return map == GK_VALUES ? -folded[column] : 0;
    }

  private:
    Examples examples_;
    const double *units_;
    size_t lanes_;
    size_t length_; // of a vector by column
    size_t slices_;
    double *parts_;
};

} // namespace

std::unique_ptr<Products> make_dense_products(Arena &arena, const gk_logreg_problem &problem,
                                              const double *units) {
    return std::make_unique<DenseProducts>(arena, problem, units);
}

size_t dense_products_bytes(const gk_logreg_problem &problem, size_t lanes) {
    constexpr size_t kOtherVectors = 4; // two centres, and the rows' shift and scale
    size_t slices = slices_for_transposed(problem.rows.width, lanes, problem.rows.count);
    return gk_rows_bytes(&problem.rows) +
           (slices * lanes + kOtherVectors) * (problem.rows.width + 1) * sizeof(double);
}

} // namespace gk
