// The nearest centroid of narrow rows. The direct kernel takes those that the screen is unsure of.
#include "kernels/cuda/kmeans/narrow.cuh"

namespace gk {
namespace {

class NarrowScreen final : public CentroidScreen {
  public:
    NarrowScreen(Arena &arena, const Assignment &job) : job_(job) {
        size_t padded = round_up(job.centroids.count, NarrowCentroids::kPadding);
        centroids_ = {arena.take<float>(padded * GK_NARROW_WIDTH), arena.take<float>(padded),
                      arena.take<float>(padded), job.centroids.count};
        unsure_ = {arena.take<uint32_t>(job.rows.count), arena.take<uint32_t>(1)};
    }

    Outcome assign(const Frame &frame, const OpenRows &open, Margin *margins) override {
        fill_bytes(unsure_.count, 1, 0);
        auto *screen =
            job_.rows.width <= kFloat32MostWidth ? screen_in_float32 : screen_in_float16_pairs;
        screen(job_, {job_.rows, open, frame, centroids_, job_.labels, margins, unsure_});
        size_t unsure = download_one(job_.gpu, unsure_.count);
        assign_directly(job_, unsure_.rows, unsure);
        return {unsure, unsure};
    }

  private:
    Assignment job_;
    NarrowCentroids centroids_;
    RowList unsure_;
};

} // namespace

std::unique_ptr<CentroidScreen> make_narrow_screen(Arena &arena, const Assignment &job) {
    return std::make_unique<NarrowScreen>(arena, job);
}

} // namespace gk
