// The nearest centroid by float64 alone.
#include "kernels/cuda/kmeans/nearest.cuh"

namespace gk {
namespace {

__global__ void __launch_bounds__(DirectTile::kThreads, 2)
    find_nearest(RowChoice rows, RowChoice centroids, gk_cluster *labels) {
    for (size_t first = size_t(blockIdx.x) * DirectTile::kLeft; first < rows.count;
         first += size_t(gridDim.x) * DirectTile::kLeft) {
        Nearest nearest;
        for (size_t tile = 0; tile < centroids.count; tile += DirectTile::kRight) {
            double distances[DirectTile::kResults];
            DirectTile::measure<GK_SQUARED>(rows, first, centroids, tile, distances);
            for (int i = 0; i < DirectTile::kResults; i++) {
                size_t cluster = tile + DirectTile::right() + i;
                if (cluster < centroids.count) {
                    nearest.consider(distances[i], gk_cluster(cluster));
                }
            }
        }
        for (int partner : {1, 2, GK_LANES + 0}) { // the threads that share this row
            nearest.consider(__shfl_xor_sync(kWholeWarp, nearest.distance, partner),
                             __shfl_xor_sync(kWholeWarp, nearest.cluster, partner));
        }
        size_t position = first + DirectTile::left();
        if (DirectTile::right() == 0 && position < rows.count) {
            labels[rows.row(position)] = nearest.cluster;
        }
    }
}

} // namespace

void assign_directly(const Assignment &job, const uint32_t *list, size_t count) {
    if (count > 0) {
        launch(find_nearest, grid_for(ceil_div(count, DirectTile::kLeft)), DirectTile::kThreads,
               RowChoice{job.rows, list, count}, all_of(job.centroids), job.labels);
    }
}

} // namespace gk
