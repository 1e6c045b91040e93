// No distance is stored unless it beats the query's k-th so far. The reference is scanned in rounds
// that grow as that bar tightens, and a round that overflows a list is done again in smaller ones.
#include "kernels/cuda/knn/search_direct.cuh"

namespace gk {
namespace {

// Up to here streaming is quicker than a mostly empty tile.
constexpr size_t kMostStreamedQueries = 4;

constexpr size_t kLeastCapacity = 4096;
constexpr size_t kFewestFirstUnits = 32;
constexpr size_t kMostFirstUnits = kLeastCapacity / kScanUnit; // the first round lists every row

// Units (first + i) * step % all, for i below count.
struct Units {
    size_t first;
    size_t count;
    size_t step;
    size_t all;

    __device__ size_t first_row(size_t index) const {
        return (first + index) * step % all * kScanUnit;
    }
};

struct ListNearer {
    NeighbourLists lists;
    size_t held; // 0, or k once each list starts with its k nearest so far
    uint32_t *spoiled;

    __device__ void operator()(const FoundPair &pair) const {
        gk_neighbour *list = lists.list(pair.position);
        if (held == 0 || gk_is_nearer(pair.found, list[held - 1])) {
            uint32_t place = atomicAdd(&lists.counts[pair.position], 1);
            if (place < lists.capacity) {
                list[place] = pair.found;
            } else {
                *spoiled = 1;
            }
        }
    }
};

// Bound by memory: every team of the card reads rows of its own, once for all the queries.
template <gk_measure kMeasure, typename T, int kQueries, typename Sink>
__global__ void __launch_bounds__(kTeamBlockThreads, kQueries == 1 ? 4 : 2)
    scan_streaming(Search search, QueryChoice queries, Units units, Sink sink) {
    constexpr int kTeams = kTeamBlockThreads / GK_LANES;
    constexpr int kRows = kScanUnit / kTeams;
    const double *others[kQueries];
#pragma unroll
    for (size_t position = 0; position < kQueries; position++) {
        others[position] = static_cast<const double *>(search.queries.values) +
                           queries.query(min(position, queries.count - 1)) * search.queries.width;
    }
    for (size_t index = blockIdx.x; index < units.count; index += gridDim.x) {
        size_t first = units.first_row(index) + threadIdx.x / GK_LANES * kRows;
        size_t rows[kRows];
#pragma unroll
        for (int i = 0; i < kRows; i++) {
            rows[i] = min(first + i, search.reference.count - 1);
        }
        double distances[kRows * kQueries];
        team_distances<kMeasure, T>(search.reference, rows, others, distances);

        double mine = 0; // each of the team's first threads hands over one pair
#pragma unroll
        for (int pair = 0; pair < kRows * kQueries; pair++) {
            mine = team_lane() == pair ? distances[pair] : mine;
        }
        size_t row = first + team_lane() / kQueries;
        size_t position = team_lane() % kQueries;
        if (team_lane() < kRows * kQueries && row < search.reference.count &&
            position < queries.count) {
            sink({position, queries.query(position), {mine, row}});
        }
    }
}

// Blocks that run together take the same rows against different queries.
template <gk_measure kMeasure, typename Sink>
__global__ void __launch_bounds__(DirectTile::kThreads, 2)
    scan_tiles(Search search, QueryChoice queries, Units units, Sink sink) {
    size_t offset = queries.list ? 0 : queries.first;
    RowChoice rights = {search.queries, queries.list, offset + queries.count};
    RowChoice lefts = {search.reference, nullptr, search.reference.count};
    size_t first_position = size_t(blockIdx.x) * DirectTile::kRight;
    for (size_t index = blockIdx.y; index < units.count; index += gridDim.y) {
        size_t first_row = units.first_row(index);
        double distances[DirectTile::kResults];
        DirectTile::measure<kMeasure>(lefts, first_row, rights, offset + first_position, distances);
        size_t row = first_row + DirectTile::left();
        for (int i = 0; i < DirectTile::kResults; i++) {
            size_t position = first_position + DirectTile::right() + i;
            if (row < lefts.count && position < queries.count) {
                sink({position, queries.query(position), {distances[i], row}});
            }
        }
    }
}

template <typename Sink>
void scan(const Search &search, QueryChoice queries, Units units, Sink sink) {
    constexpr size_t kMostGridRows = 65535;
    with_measure(search.measure, [&](auto measure) {
        constexpr gk_measure kMeasure = decltype(measure)::value;
        if (queries.count > kMostStreamedQueries) {
            dim3 grid(unsigned(ceil_div(queries.count, DirectTile::kRight)),
                      unsigned(std::min(units.count, kMostGridRows)));
            launch(scan_tiles<kMeasure, Sink>, grid, DirectTile::kThreads, search, queries, units,
                   sink);
            return;
        }
        with_value_type(search.reference.type, [&](auto stored) {
            using T = decltype(stored);
            launch(queries.count == 1 ? scan_streaming<kMeasure, T, 1, Sink>
                                      : scan_streaming<kMeasure, T, kMostStreamedQueries, Sink>,
                   grid_for(units.count), kTeamBlockThreads, search, queries, units, sink);
        });
    });
}

} // namespace

// Longer lists mean fewer rounds, and between rounds a few queries leave the card idle.
size_t direct_list_capacity(size_t k, size_t reference_rows, size_t most_queries) {
    size_t least = most_queries <= DirectTile::kRight ? 8 * kLeastCapacity : kLeastCapacity;
    return std::min(std::max(least, 4 * k), k + round_up(reference_rows, kScanUnit));
}

double nearest_directly(const Search &search, QueryChoice queries, NeighbourLists lists,
                        uint32_t *spoiled) {
    constexpr size_t kMostUnits = (size_t(1) << 30) / kScanUnit; // so that no count wraps around
    size_t all = ceil_div(search.reference.count, kScanUnit);
    size_t step = scattering_step(all);
    size_t room = lists.capacity - search.k;
    size_t safe_units = room / kScanUnit;
    // Of g times as many rows as were seen, about g k beat the bar. The rest is for bad luck.
    double growth = double(room) / double(2 * search.k + 24);

    size_t first_units =
        std::clamp<size_t>(size_t(double(all) / growth) + 1, kFewestFirstUnits, kMostFirstUnits);
    // The unit to spare makes up for the reference's last, which may be short.
    size_t seen = std::min(all, std::max(first_units, 2 * search.k / kScanUnit + 1));
    scan(search, queries, {0, seen, step, all}, ListNearer{lists, 0, spoiled});
    keep_nearest(search, queries, lists, nullptr, seen == all);
    if (seen == all) {
        wait_for_card(search.gpu);
    }

    size_t scanned = seen;
    size_t cautious_units = kMostUnits;
    while (seen < all) {
        size_t units = std::min(size_t(growth * double(seen)), cautious_units);
        units = std::min(std::max(units, safe_units), all - seen);
        scan(search, queries, {seen, units, step, all}, ListNearer{lists, search.k, spoiled});
        keep_nearest(search, queries, lists, spoiled, seen + units == all);
        scanned += units;
        if (download_one(search.gpu, spoiled)) {
            fill_bytes(spoiled, 1, 0);
            cautious_units = units / 4;
        } else {
            seen += units;
            cautious_units = std::min(std::max(cautious_units, 2 * units), kMostUnits);
        }
    }
    return double(queries.count) * double(search.reference.count) * double(scanned) / double(all);
}

void pool_directly(const Search &search, QueryChoice queries, size_t first_unit, size_t units,
                   const NeighbourPool &pool) {
    scan(search, queries, {first_unit, units, 1, ceil_div(search.reference.count, kScanUnit)},
         pool);
}

} // namespace gk
