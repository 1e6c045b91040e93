#include "kernels/cuda/knn/joiner.cuh"

#include <cmath>

namespace gk {
namespace {

__global__ void __launch_bounds__(kThreads) fill(double *values, size_t count, double value) {
    if (thread_index() < count) {
        values[thread_index()] = value;
    }
}

// Reaches are kept as distances, which do not depend on the format.
__global__ void __launch_bounds__(kThreads)
    lower_reaches(ScreenCopy vectors, const float *limits, double scale, double *reaches) {
    size_t vector = thread_index();
    float widest = vectors.is_int8 ? float(kLargestInt8Bias / 2) : kUnboundedSlack;
    if (vector < vectors.count && limits[vector] < widest) {
        double placed = __dadd_ru(vectors.floor_of(vector), limits[vector]);
        double distance = __ddiv_ru(__ddiv_ru(2 * fmax(placed, 0.0), scale), scale);
        reaches[vector] = fmin(reaches[vector], distance);
    }
}

__device__ float place_reach(double distance, double scale) {
    return fminf(__double2float_ru(__dmul_ru(__dmul_ru(distance, scale), scale / 2)), kWidestLimit);
}

// A column's reach is at most half of the widest int8 limit, and so is a row's negated floor,
// unless the row lets every column through anyway. Their sum then stays below the padding's bias.
__global__ void __launch_bounds__(kThreads)
    place_all(JoinRun run, const double *reaches, double scale, ScreenCopy reference,
              size_t first_column, size_t end_column, float *of_rows, float *of_columns) {
    if (size_t position = thread_index(); position < run.count) {
        of_rows[position] = place_reach(reaches[run.slot_of(position)], scale);
    }
    if (size_t column = first_column + thread_index();
        column < round_up(end_column, kTileColumns)) {
        float reach = column < reference.count ? place_reach(reaches[column], scale) : 0;
        of_columns[bias_slot(column)] = reference.to_bias(
            reference.is_int8 ? fminf(ceilf(reach), float(kLargestInt8Bias / 4)) : reach);
    }
}

// Of the rows from `first` to `end` in the table, those that a run of rising queries may meet.
std::pair<size_t, size_t> rows_met(const gk_self_join &join, const size_t *queries, size_t count,
                                   size_t first, size_t end) {
    size_t lowest = end;
    size_t highest = first;
    for (size_t position = 0; position < count; position++) {
        size_t query = queries[position];
        bool meets_later = gk_join_takes(&join, query, end - 1);
        bool meets_earlier = gk_join_takes(&join, query, first);
        if (meets_later || meets_earlier) {
            lowest = std::min(lowest, meets_earlier ? first : query + 1);
            highest = std::max(highest, meets_later ? end : query);
        }
    }
    return {lowest, highest};
}

} // namespace

Joiner::Joiner(const Search &search, ReferenceScreen &screen, const gk_join_plan &plan, float *room)
    : search_(search), screen_(screen), plan_(plan), room_(room), arena_(search.gpu),
      chunk_columns_(round_up(search.reference.count, kTileColumns)) {}

// The entries that a sweep needed, which may be more than the pool has.
size_t Joiner::sweep(const ScreenCopy &queries, size_t first_column, size_t columns) {
    ScreenCopy part = screen_.copies().reference().slice(first_column, columns);
    unsigned splits = choose_splits(search_.gpu, queries.count, columns, part.pitch, 1,
                                    most_splits(search_.gpu, queries.count));
    PairsWithin pool = pool_;
    pool.column_reaches += first_column;
    fill_bytes(pool.count, 1, 0);
    run_screen(search_.gpu, screen_.cores(), {queries, part, part.floor, splits}, pool);
    return download_one(search_.gpu, pool.count);
}

void Joiner::place_reaches(const JoinRun &run, size_t first_column, size_t end_column) {
    const SearchCopies &copies = screen_.copies();
    size_t columns = round_up(end_column, kTileColumns) - first_column;
    launch(place_all, grid_of(std::max(run.count, columns)), kThreads, run, reaches_,
           copies.frame().scale, copies.reference(), first_column, end_column, row_reaches_,
           column_reaches_);
}

// The sample may hold a vector's own row, so the bound is that of one neighbour more.
void Joiner::bound_reaches(const ScreenCopy &vectors, double *reaches) {
    const ReferenceScreen::Plan &shape = screen_.plan();
    launch(fill, grid_of(vectors.count), kThreads, reaches, vectors.count, plan_.limit);
    size_t step = std::max<size_t>(shape.most_queries / kTileColumns, 1) * kTileColumns;
    for (size_t first = 0; plan_.k > 0 && first < vectors.count; first += step) {
        ScreenCopy part = vectors.slice(first, std::min(step, vectors.count - first));
        size_t room_each = 4 * shape.capacity * shape.most_queries / part.count;
        bound_by_sample(search_.gpu, screen_.cores(), part, sample_, plan_.k + 1, room_, room_each,
                        row_reaches_);
        launch(lower_reaches, grid_of(part.count), kThreads, part, row_reaches_,
               screen_.copies().frame().scale, reaches + first);
    }
}

// Makes the copies in that format, and counts the candidates of a few scattered rows. Returns what
// a whole join would cost, as a share of one float16 sweep of all the pairs.
double Joiner::trial_cost(bool in_int8) {
    constexpr double kCandidateCost = 300; // in float16 pairs, allowing for reaches that shrink
    SearchCopies &copies = screen_.copies();
    size_t rows = search_.reference.count;
    copies.copy_reference(search_, in_int8, {});
    sample_.copy =
        copies.copy_like_reference(search_.reference, {0, scattering_step(rows)}, sample_.copy);
    sample_.raise_floors();
    ScreenCopy tried = sample_.copy.slice(0, std::min(sample_.copy.count, kSweepBlockRows));
    tried.count = std::min(tried.count, screen_.plan().most_queries);
    launch(fill, grid_of(rows), kThreads, reaches_, rows, 0.0);
    bound_reaches(tried, reaches_ + rows);
    place_reaches({nullptr, 0, tried.count, 0, rows, 1}, 0, rows);
    size_t entries = sweep(tried, 0, rows);
    size_t held = std::min(entries, pool_.capacity);
    double pairs = double(count_and_clear(search_.gpu, pool_.entries, held, measured_));
    pairs *= double(entries) / double(std::max<size_t>(held, 1));
    return (in_int8 ? 0.25 : 0.55) + kCandidateCost * pairs / double(tried.count * rows);
}

bool Joiner::prepare() {
    constexpr size_t kMostEntries = size_t(1) << 24;
    constexpr size_t kEntriesPerQuery = 16; // enough for one tile
    const ReferenceScreen::Plan &shape = screen_.plan();
    size_t rows = search_.reference.count;
    size_t queries = round_up(shape.most_queries, kSweepBlockRows);
    size_t slots = rows + queries;
    // The plan's sample is sized for the back end's k, which counts a row's own place.
    bool has_sample = plan_.k == 0 || (plan_.k < search_.k && shape.most_queries >= kTileColumns);
    if (plan_.k > JoinLists::kLongest || !has_sample) {
        return false;
    }
    size_t affordable = scratch_bytes(search_.gpu) / sizeof(PairsWithin::Entry);
    size_t entries = std::min({kMostEntries, affordable, queries * rows / 8});
    entries = round_up(std::max(entries, kEntriesPerQuery * queries), PairsWithin::kChunk);
    reaches_ = arena_.take<double>(slots);
    query_rows_ = arena_.take<size_t>(queries);
    row_reaches_ = arena_.take<float>(queries);
    column_reaches_ = arena_.take<float>(round_up(rows, kTileColumns));
    measured_ = arena_.take<unsigned long long>(1);
    pool_ = {row_reaches_, column_reaches_, take_zeros<PairsWithin::Entry>(arena_, entries),
             arena_.take<unsigned long long>(1), entries};
    size_t sampled = plan_.k > 0 ? shape.sample_rows : std::min(rows, kSweepBlockRows);
    sample_ = {allocate_screen_copy(arena_, sampled, search_.reference.width, true),
               arena_.take<float>(round_up(sampled, kTileColumns)), shape.fewest_sample_splits};
    if (plan_.k > 0) {
        lists_ = JoinLists(arena_, slots, queries, plan_.k, reaches_);
    } else {
        forest_ = JoinForest(arena_, slots, entries);
    }
    if (arena_.exhausted()) {
        return false;
    }

    // A crowd passes either format, and linking it costs little, so only the difference counts.
    constexpr double kClearlyGood = 0.45;
    constexpr double kPlainSearch = 1;
    bool may_use_int8 = screen_.copies().may_use_int8();
    double in_int8 = may_use_int8 ? trial_cost(true) : INFINITY;
    bool is_settled = in_int8 < kClearlyGood || (may_use_int8 && plan_.is_forced);
    double cost = is_settled ? in_int8 : trial_cost(false);
    if (in_int8 < cost) {
        cost = trial_cost(true);
    }
    if (plan_.k > 0 && cost > kPlainSearch && !plan_.is_forced) {
        return false;
    }
    bound_reaches(screen_.copies().reference(), reaches_);
    return true;
}

template <typename Measure, typename Finish>
double Joiner::each_run(const gk_self_join &join, Measure measure, Finish finish) {
    size_t rows = search_.reference.count;
    size_t step = screen_.plan().most_queries;
    size_t end_row = join.first_row + rows;
    fill_bytes(measured_, 1, 0);
    for (size_t first = 0; first < search_.queries.count; first += step) {
        size_t count = std::min(step, search_.queries.count - first);
        const size_t *numbers = join.query_rows + first;
        JoinRun run = {query_rows_, first, count, join.first_row, rows, join.band};
        upload(search_.gpu, query_rows_, numbers, count);
        ScreenCopy queries = screen_.copies().copy_queries(search_, {nullptr, first, count});
        if (numbers[0] < join.first_row || numbers[count - 1] >= end_row) {
            bound_reaches(queries, reaches_ + rows);
        }
        for (size_t band = join.first_row, band_end = 0; band < end_row; band = band_end) {
            band_end = band + std::min(join.band - band % join.band, end_row - band);
            auto [lowest, highest] = rows_met(join, numbers, count, band, band_end);
            size_t column = (lowest - join.first_row) / kTileColumns * kTileColumns;
            size_t end = std::min(round_up(highest - join.first_row, kTileColumns), rows);
            while (lowest < highest && column < end) {
                size_t columns = std::min(chunk_columns_, end - column);
                place_reaches(run, column, column + columns);
                size_t entries = sweep(queries, column, columns);
                if (entries <= pool_.capacity) {
                    measure(JoinPairs{search_, run, pool_.entries, entries, column, measured_});
                    column += columns;
                } else {
                    fill_bytes(pool_.entries, pool_.capacity, 0);
                }
                // Aims to fill at most half of the pool next time.
                double fitting = double(columns) * double(pool_.capacity) / double(2 * entries + 1);
                size_t tiles =
                    size_t(std::min(fitting, double(rows + kTileColumns))) / kTileColumns;
                chunk_columns_ = std::max<size_t>(tiles, 1) * kTileColumns;
            }
        }
        finish(run, numbers);
    }
    return double(download_one(search_.gpu, measured_));
}

double Joiner::join(const gk_self_join &join, const gk_shared_lists &lists) {
    double measured = each_run(
        join, [&](const JoinPairs &pairs) { lists_.add(pairs); },
        [&](const JoinRun &run, const size_t *numbers) {
            lists_.hand_over(search_.gpu, run, numbers, lists);
        });
    // With several bands, a row goes on gaining neighbours after it has been a query.
    size_t rows = search_.reference.count;
    size_t step = screen_.plan().most_queries;
    for (size_t first = 0; join.is_last && first < rows; first += step) {
        std::vector<size_t> numbers(std::min(step, rows - first));
        std::iota(numbers.begin(), numbers.end(), join.first_row + first);
        upload(search_.gpu, query_rows_, numbers.data(), numbers.size());
        lists_.hand_over(search_.gpu, {query_rows_, 0, numbers.size(), join.first_row, rows, 1},
                         numbers.data(), lists);
    }
    return measured;
}

double Joiner::join(const gk_self_join &join, const gk_forest &forest) {
    size_t rows = search_.reference.count;
    return each_run(
        join, [&](const JoinPairs &pairs) { forest_.link(pairs, join, forest); },
        [&](const JoinRun &run, const size_t *) { forest_.separate(rows, run.count); });
}

} // namespace gk
