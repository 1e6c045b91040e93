// Radius search. Its answers have no bound, so queries are taken in parts whose answers fit a pool.
#include "kernels/cuda/knn/searcher.cuh"

namespace gk {

// Puts the answers for a part of `run` in pooled_, if they fit, and returns how many there are.
// Those of a single query always fit, as it takes the reference a poolful at a time. `crowded` is
// null when the run was not screened.
size_t Searcher::pool_part(QueryChoice run, QueryChoice part, const Crowded *crowded,
                           double limit) {
    NeighbourPool pool = {limit, room_, pool_count_, pool_capacity_, first_row_};
    QueryChoice unscreened = crowded ? crowded->among(part) : part;
    size_t all_units = ceil_div(search_.reference.count, kScanUnit);
    size_t step = part.count == 1 && unscreened.count == 1 ? pool_capacity_ / kScanUnit : all_units;
    exact_pairs_ += double(unscreened.count) * double(search_.reference.count - first_row_);
    pooled_.clear();
    for (size_t unit = first_row_ / kScanUnit; unit < all_units; unit += step) {
        fill_bytes(pool_count_, 1, 0);
        if (unscreened.count < part.count) {
            screen_->pool(search_, run, part, pool);
        }
        if (unscreened.count > 0) {
            pool_directly(search_, unscreened, unit, std::min(step, all_units - unit), pool);
        }
        size_t found = download_one(gpu(), pool_count_);
        if (found > pool_capacity_) {
            return found;
        }
        pooled_.resize(pooled_.size() + found);
        download(gpu(), pooled_.data() + pooled_.size() - found, room_, found);
    }
    return pooled_.size();
}

void Searcher::deliver(QueryChoice part, gk_neighbour_sink *sink, void *context) {
    constexpr uint64_t kRowMask = (uint64_t(1) << NeighbourPool::kQueryShift) - 1;
    auto position_of = [&](gk_neighbour found) {
        return (found.row >> NeighbourPool::kQueryShift) - part.first;
    };
    // Each cursor starts where its query's neighbours do, and so ends where they end.
    std::vector<size_t> cursors(part.count);
    for (gk_neighbour found : pooled_) {
        cursors[position_of(found)]++;
    }
    std::exclusive_scan(cursors.begin(), cursors.end(), cursors.begin(), size_t(0));
    by_query_.resize(pooled_.size() + 1); // never null
    for (gk_neighbour found : pooled_) {
        by_query_[cursors[position_of(found)]++] = {found.distance, found.row & kRowMask};
    }
    sink(context, part.first, part.count, cursors.data(), by_query_.data());
}

void Searcher::within(double limit, gk_neighbour_sink *sink, void *context) {
    size_t queries = search_.queries.count;
    bool screened = begin_batch();
    size_t step = screened ? screen_->plan().most_queries : queries;
    for (size_t first = 0; first < queries; first += step) {
        QueryChoice run = {nullptr, first, std::min(step, queries - first)};
        Crowded crowded = {};
        if (screened) {
            crowded = set_aside_crowded(run, screen_->list_within(search_, run, limit, first_row_));
            screen_->note_crowded(crowded.queries.size());
        }
        for (size_t done = 0; done < run.count;) {
            QueryChoice part = {nullptr, first + done, std::min(part_queries_, run.count - done)};
            size_t found = pool_part(run, part, screened ? &crowded : nullptr, limit);
            if (found == pooled_.size()) {
                deliver(part, sink, context);
                done += part.count;
            }
            // Aims to fill half of the pool next time.
            part_queries_ = std::max<size_t>(part.count * pool_capacity_ / (2 * found + 1), 1);
        }
    }
}

} // namespace gk
