#include "kernels/cuda/knn/join_results.cuh"

#include "kernels/cuda/runtime/ordered_sum.cuh"
#include "runtime/parallel.h"

namespace gk {
namespace {

constexpr int kThreads = 256;
constexpr int kElements = 32; // of an entry

__device__ size_t thread_index() {
    return size_t(blockIdx.x) * kThreads + threadIdx.x;
}

unsigned grid_of(size_t threads) {
    return unsigned(std::max<size_t>(ceil_div(threads, kThreads), 1));
}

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
                kept |= (__ballot_sync(team_mask(), keeps) >> (threadIdx.x & GK_LANES) & 0xffff)
                        << half;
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

struct IntoLists {
    static constexpr bool kChangesItsMind = false;

    JoinLists lists;

    __device__ static bool wants(const Pair &) {
        return true;
    }

    // The team's first thread serves the query, and its second the row. Each holds one lock.
    __device__ void take(const JoinRun &run, const Pair &pair, double distance) const {
        size_t slot = team_lane() == 0 ? pair.slot : pair.row;
        volatile double &reach = lists.reaches[slot];
        if (team_lane() >= 2 || distance > reach) {
            return;
        }
        size_t other = team_lane() == 0 ? run.first_row + pair.row : run.numbers[pair.position];
        while (atomicCAS(lists.locks + slot, 0, 1) != 0) {
            __nanosleep(100);
        }
        __threadfence();
        insert(slot, {distance, other}, reach);
        __threadfence();
        atomicExch(lists.locks + slot, 0);
    }

    // A tile on the edge of two bands is swept for both, so a pair may come twice.
    __device__ void insert(size_t slot, gk_neighbour found, volatile double &reach) const {
        volatile gk_neighbour *list = lists.items + slot * lists.k;
        volatile uint32_t &count = lists.counts[slot];
        uint32_t held = count;
        uint32_t place = held;
        while (place > 0 && gk_is_nearer(found, {list[place - 1].distance, list[place - 1].row})) {
            place--;
        }
        if (place == lists.k || (place > 0 && list[place - 1].row == found.row)) {
            return;
        }
        held = min(held + 1, lists.k);
        for (uint32_t at = held - 1; at > place; at--) {
            list[at].distance = list[at - 1].distance;
            list[at].row = list[at - 1].row;
        }
        list[place].distance = found.distance;
        list[place].row = found.row;
        count = held;
        if (held == lists.k) {
            reach = list[held - 1].distance;
        }
    }
};

__global__ void __launch_bounds__(kThreads) stage_lists(JoinLists lists, JoinRun run) {
    size_t position = thread_index() / lists.k;
    size_t place = thread_index() % lists.k;
    if (position < run.count) {
        size_t slot = run.slot_of(position);
        lists.staged[thread_index()] = place < lists.counts[slot]
                                           ? lists.items[slot * lists.k + place]
                                           : gk_neighbour{INFINITY, UINT64_MAX};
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
      counts(take_zeros<uint32_t>(arena, slots)), locks(take_zeros<uint32_t>(arena, slots)),
      reaches(reaches), staged(arena.take<gk_neighbour>(most_queries * k)) {}

void JoinLists::add(const JoinPairs &pairs) const {
    measure_all(pairs, IntoLists{*this});
}

void JoinLists::hand_over(gk_gpu *gpu, const JoinRun &run, const size_t *numbers,
                          const gk_shared_lists &lists) const {
    constexpr size_t kListsPerTask = 512;
    std::vector<gk_neighbour> found(run.count * k);
    launch(stage_lists, grid_of(found.size()), kThreads, *this, run);
    fill_bytes(counts + run.rows, run.count, 0);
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
