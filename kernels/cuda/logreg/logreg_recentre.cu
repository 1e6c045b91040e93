// Float64 additions compete with the float64 tensor cores, so passes centre float32 rows in
// float32. That is exact for a column that stays near its centre. Any other column is left as it
// is, which costs it few digits since it has no large offset. The intercept makes up for the rest.
#include "kernels/cuda/logreg/logreg.cuh"

#include <cmath>

namespace gk {
namespace {

// In both kernels a block takes one score's row of parameters.
__global__ void __launch_bounds__(kThreads)
    move_intercept(Examples examples, const double *rests, const double *parameters,
                   double *moved) {
    size_t first = blockIdx.x * examples.pitch;
    size_t width = examples.rows.width;
    double sum = 0;
    for (size_t column = threadIdx.x; column < width; column += kThreads) {
        moved[first + column] = parameters[first + column];
        sum = fma(parameters[first + column], rests[column], sum);
    }
    sum = sum_over_block(sum);
    if (threadIdx.x == 0) {
        moved[first + width] = parameters[first + width] - sum;
    }
}

__global__ void __launch_bounds__(kThreads)
    move_gradient(Examples examples, const double *rests, double *gradient) {
    double *row = gradient + blockIdx.x * examples.pitch;
    for (size_t column = threadIdx.x; column < examples.rows.width; column += kThreads) {
        row[column] = fma(-rests[column], row[examples.rows.width], row[column]);
    }
}

class RecentredPass final : public Pass {
  public:
    RecentredPass(Arena &arena, const Examples &examples, const double *centre, PassMaker *make)
        : examples_(examples) {
        std::vector<double> rests = centre_in_float32(arena, examples_, centre);
        rests_ = arena.copy_of(rests.data(), rests.size());
        moved_ = take_zeros<double>(arena, examples.length());
        inner_ = make(arena, examples_);
    }

    gk_fit evaluate(gk_precision precision, const double *parameters, double *gradient) override {
        auto scores = unsigned(examples_.scores);
        launch(move_intercept, scores, kThreads, examples_, rests_, parameters, moved_);
        gk_fit fit = inner_->evaluate(precision, moved_, gradient);
        if (gradient) {
            launch(move_gradient, scores, kThreads, examples_, rests_, gradient);
        }
        return fit;
    }

  private:
    Examples examples_;
    const double *rests_;
    double *moved_;
    std::unique_ptr<Pass> inner_;
};

} // namespace

std::vector<double> centre_in_float32(Arena &arena, Examples &examples, const double *centre) {
    size_t width = examples.rows.width;
    std::vector<float> stored(padded_centre_size(width));
    std::vector<double> rests(width);
    for (size_t column = 0; column < width; column++) {
        bool stays_near = examples.reach[column] <= std::fabs(centre[column]) / 4;
        stored[column] = stays_near ? float(centre[column]) : 0;
        rests[column] = centre[column] - stored[column];
    }
    stored[width] = -1;
    examples.stored_centre = arena.copy_of(stored.data(), stored.size());
    return rests;
}

std::unique_ptr<Pass> make_recentred_pass(Arena &arena, const Examples &examples,
                                          const double *host_centre, PassMaker *make) {
    return std::make_unique<RecentredPass>(arena, examples, host_centre, make);
}

} // namespace gk
