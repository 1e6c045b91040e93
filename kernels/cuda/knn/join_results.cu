#include "kernels/cuda/knn/join_results.cuh"

#include "kernels/cuda/runtime/ordered_sum.cuh"
#include "runtime/parallel.h"

namespace gk {
namespace {

constexpr int kElements = 32; // of an entry

struct Pair {
    size_t position; // of the query, in the run
    size_t slot;     // the query's
    size_t row;      // of the reference, which is also its slot
};

// A team takes an entry. Its threads first sift the entry's columns side by side, since in a crowd
// there are many and few are wanted.
template <typename T, typename Sink>
__global__ void __launch_bounds__(kTeamBlockThreads) measure_pairs(JoinPairs job, Sink sink) {
    const JoinRun &run = job.run;
    gk_self_join bands = {nullptr, 0, run.band, 0, nullptr, nullptr};
    unsigned measured = 0;
    for (size_t at = team_index(); at < job.count; at += team_count()) {
        PairsWithin::Entry entry = job.entries[at];
        if (entry.elements == 0) {
            continue;
        }
        Pair pair = {entry.row, run.slot_of(entry.row), 0};
        auto sift = [&](unsigned elements) {
            unsigned kept = 0;
            for (int half = 0; half < kElements; half += GK_LANES) {
                Pair own = {pair.position, pair.slot,
                            job.first_column + entry.column(half + team_lane())};
                bool keeps =
                    (elements >> (half + team_lane()) & 1) && own.row < run.rows &&
                    gk_join_takes(&bands, run.numbers[own.position], run.first_row + own.row) &&
                    sink.wants(own);
                kept |= team_ballot(keeps) << half;
            }
            return kept;
        };
        auto *query = static_cast<const double *>(job.search.queries.values) +
                      (run.first + entry.row) * job.search.queries.width;
        for (unsigned left = sift(entry.elements); left; measured++) {
            pair.row = job.first_column + entry.column(__ffs(left) - 1);
            sink.take(run, pair,
                      team_distance<GK_SQUARED, T>(job.search.reference, pair.row, query));
            __syncwarp(team_mask());
            left &= left - 1;
            left = Sink::kChangesItsMind && left ? sift(left) : left;
        }
        if (team_lane() == 0) {
            job.entries[at].elements = 0;
        }
    }
    if (team_lane() == 0 && measured > 0) {
        atomicAdd(job.measured, 1ULL * measured);
    }
}

template <typename Sink>
void measure_all(const JoinPairs &pairs, Sink sink) {
    size_t teams = std::min<size_t>(pairs.count, size_t(1024) * multiprocessors(pairs.search.gpu));
    with_value_type(pairs.search.reference.type, [&](auto stored) {
        launch(measure_pairs<decltype(stored), Sink>, grid_for_teams(teams), kTeamBlockThreads,
               pairs, sink);
    });
}

__global__ void __launch_bounds__(kThreads)
    count_pairs(PairsWithin::Entry *entries, size_t count, unsigned long long *total) {
    unsigned pairs = 0;
    if (thread_index() < count) {
        pairs = __popc(entries[thread_index()].elements);
        entries[thread_index()].elements = 0;
    }
    pairs = sum_over_lanes(pairs);
    if (threadIdx.x % kWarp == 0) {
        atomicAdd(total, 1ULL * pairs);
    }
}

__device__ gk_neighbour no_neighbour() {
    return {INFINITY, UINT64_MAX};
}

struct IntoLists {
    static constexpr bool kChangesItsMind = false;

    JoinLists lists;

    __device__ static bool wants(const Pair &) {
        return true;
    }

    __device__ void take(const JoinRun &run, const Pair &pair, double distance) const {
        // The first thread decides for the query and the second for the row, so that all agree.
        gk_neighbour of_query = {distance, run.first_row + pair.row};
        gk_neighbour of_row = {distance, run.numbers[pair.position]};
        bool is_query = team_lane() == 0;
        unsigned wanted = team_ballot(team_lane() < 2 && may_want(is_query ? pair.slot : pair.row,
                                                                  is_query ? of_query : of_row));
        for (; wanted; wanted &= wanted - 1) {
            insert(wanted & 1 ? pair.slot : pair.row, wanted & 1 ? of_query : of_row);
        }
    }

    // It takes no lock, or a crowd of copies would queue for each. A list's last row is written
    // before its reach, so it is at least as recent.
    __device__ bool may_want(size_t slot, gk_neighbour found) const {
        double reach = static_cast<volatile double *>(lists.reaches)[slot];
        if (found.distance != reach) {
            return found.distance < reach;
        }
        __threadfence();
        return found.row < list_of(slot)[lists.k - 1].row;
    }

    __device__ volatile gk_neighbour *list_of(size_t slot) const {
        return lists.items + slot * lists.k;
    }

    // The whole team calls it. A tile on the edge of two bands is swept for both, so a pair may
    // come twice.
    __device__ void insert(size_t slot, gk_neighbour found) const {
        while (team_lane() == 0 && atomicCAS(lists.locks + slot, 0, 1) != 0) {
            __nanosleep(100);
        }
        __threadfence();
        __syncwarp(team_mask());
        constexpr int kEach = JoinLists::kLongest / GK_LANES;
        volatile gk_neighbour *list = list_of(slot);
        gk_neighbour held[kEach];
        uint32_t place = 0;
        bool is_there = false;
#pragma unroll
        for (int i = 0; i < kEach; i++) {
            uint32_t at = i * GK_LANES + team_lane();
            held[i] = at < lists.k ? gk_neighbour{list[at].distance, list[at].row} : no_neighbour();
            place += __popc(team_ballot(gk_is_nearer(held[i], found)));
            is_there |= held[i].row == found.row;
        }
        is_there = team_ballot(is_there);
        __syncwarp(team_mask());
#pragma unroll
        for (int i = 0; i < kEach; i++) {
            uint32_t at = i * GK_LANES + team_lane();
            if (!is_there && at >= place) {
                put(slot, at + 1, held[i]);
            }
        }
        if (!is_there && team_lane() == 0) {
            put(slot, place, found);
        }
        __threadfence();
        __syncwarp(team_mask());
        if (team_lane() == 0) {
            atomicExch(lists.locks + slot, 0);
        }
    }

    __device__ void put(size_t slot, uint32_t place, gk_neighbour item) const {
        if (place < lists.k) {
            list_of(slot)[place].distance = item.distance;
            list_of(slot)[place].row = item.row;
        }
        if (place + 1 == lists.k && item.distance < INFINITY) {
            __threadfence();
            static_cast<volatile double *>(lists.reaches)[slot] = item.distance;
        }
    }
};

__global__ void __launch_bounds__(kThreads) empty_lists(gk_neighbour *items, size_t count) {
    if (thread_index() < count) {
        items[thread_index()] = no_neighbour();
    }
}

__global__ void __launch_bounds__(kThreads) stage_lists(JoinLists lists, JoinRun run) {
    if (size_t position = thread_index() / lists.k; position < run.count) {
        lists.staged[thread_index()] =
            lists.items[run.slot_of(position) * lists.k + thread_index() % lists.k];
    }
}

// The union-find of kernels/forest.h.
__device__ uint32_t root_of(volatile uint32_t *parents, uint32_t slot) {
    for (;;) {
        uint32_t parent = parents[slot];
        uint32_t grandparent = parents[parent];
        if (parent == grandparent) {
            return parent;
        }
        parents[slot] = grandparent;
        slot = grandparent;
    }
}

struct IntoForest {
    static constexpr bool kChangesItsMind = true;

    JoinForest forest;
    double limit;
    bool needs_confirming; // then only the host may link

    __device__ bool wants(const Pair &pair) const {
        return root_of(forest.parents, uint32_t(pair.slot)) !=
               root_of(forest.parents, uint32_t(pair.row));
    }

    // Returns whether this call was the one that merged them.
    __device__ bool merge(uint32_t a, uint32_t b) const {
        for (;;) {
            a = root_of(forest.parents, a);
            b = root_of(forest.parents, b);
            if (a == b ||
                atomicCAS(forest.parents + max(a, b), max(a, b), min(a, b)) == max(a, b)) {
                return a != b;
            }
        }
    }

    __device__ void take(const JoinRun &run, const Pair &pair, double distance) const {
        if (team_lane() == 0 && distance <= limit &&
            (needs_confirming || merge(uint32_t(pair.slot), uint32_t(pair.row)))) {
            forest.links[atomicAdd(forest.count, 1)] = {uint32_t(run.first + pair.position),
                                                        uint32_t(pair.row)};
        }
    }
};

__global__ void __launch_bounds__(kThreads)
    make_roots(uint32_t *parents, size_t first, size_t count) {
    if (thread_index() < count) {
        parents[first + thread_index()] = uint32_t(first + thread_index());
    }
}

template <typename Body>
void in_parallel(size_t count, size_t grain, Body body) {
    gk_parallel_ranges(
        count, grain,
        [](void *context, size_t begin, size_t end, size_t) {
            for (size_t at = begin; at < end; at++) {
                (*static_cast<Body *>(context))(at);
            }
        },
        &body);
}

} // namespace

size_t count_and_clear(gk_gpu *gpu, PairsWithin::Entry *entries, size_t count,
                       unsigned long long *counter) {
    fill_bytes(counter, 1, 0);
    launch(count_pairs, grid_of(count), kThreads, entries, count, counter);
    return download_one(gpu, counter);
}

JoinLists::JoinLists(Arena &arena, size_t slots, size_t most_queries, size_t k, double *reaches)
    : k(uint32_t(k)), items(arena.take<gk_neighbour>(slots * k)),
      locks(take_zeros<uint32_t>(arena, slots)), reaches(reaches),
      staged(arena.take<gk_neighbour>(most_queries * k)) {
    if (items) {
        launch(empty_lists, grid_of(slots * k), kThreads, items, slots * k);
    }
}

void JoinLists::add(const JoinPairs &pairs) const {
    measure_all(pairs, IntoLists{*this});
}

void JoinLists::hand_over(gk_gpu *gpu, const JoinRun &run, const size_t *numbers,
                          const gk_shared_lists &lists) const {
    constexpr size_t kListsPerTask = 512;
    std::vector<gk_neighbour> found(run.count * k);
    launch(stage_lists, grid_of(found.size()), kThreads, *this, run);
    launch(empty_lists, grid_of(found.size()), kThreads, items + run.rows * k, found.size());
    download(gpu, found.data(), staged, found.size());
    in_parallel(run.count, kListsPerTask, [&](size_t position) {
        for (size_t at = position * k; at < (position + 1) * k && found[at].distance < INFINITY;
             at++) {
            gk_shared_offer(&lists, numbers[position], found[at]);
        }
    });
}

JoinForest::JoinForest(Arena &arena, size_t slots, size_t entries)
    : parents(arena.take<uint32_t>(slots)), count(arena.take<unsigned long long>(1)),
      capacity(std::max(slots, entries)) {
    links = arena.take<Link>(capacity);
    if (parents) {
        separate(0, slots);
    }
}

void JoinForest::separate(size_t first, size_t slots) const {
    launch(make_roots, grid_of(slots), kThreads, parents, first, slots);
}

// Merges are fewer than the slots, so they always fit. Pairs that await confirming are taken a part
// of the entries at a time.
void JoinForest::link(const JoinPairs &pairs, const gk_self_join &join,
                      const gk_forest &forest) const {
    constexpr size_t kLinksPerTask = 256;
    size_t step = join.confirm ? capacity / kElements : pairs.count;
    for (size_t first = 0; first < pairs.count; first += step) {
        JoinPairs part = pairs;
        part.entries += first;
        part.count = std::min(step, pairs.count - first);
        fill_bytes(count, 1, 0);
        measure_all(part, IntoForest{*this, join.limit, join.confirm != nullptr});
        std::vector<Link> found(download_one(pairs.search.gpu, count));
        download(pairs.search.gpu, found.data(), links, found.size());
        in_parallel(found.size(), kLinksPerTask, [&](size_t at) {
            gk_join_link(&join, &forest, found[at].query, found[at].row);
        });
    }
}

} // namespace gk
