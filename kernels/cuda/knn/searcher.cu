// Takes batches of queries, and shares their k nearest out between the screen and direct search.
#include "kernels/cuda/knn/searcher.cuh"

namespace gk {
namespace {

constexpr size_t kMostListEntries = size_t(1) << 24;

// Takes the listed rows, or the first ones if the list is null.
__global__ void __launch_bounds__(kTeamBlockThreads)
    widen(gk_rows rows, const size_t *list, size_t count, double *values) {
    for (size_t query = team_index(); query < count; query += team_count()) {
        for (size_t column = team_lane(); column < rows.width; column += GK_LANES) {
            values[query * rows.width + column] =
                gk_rows_value(&rows, list ? list[query] : query, column);
        }
    }
}

} // namespace

Searcher::Searcher(const gk_knn_problem &problem, std::optional<TensorCores> cores)
    : arena_(problem.gpu), host_reference_(problem.reference), part_queries_(problem.most_queries) {
    size_t queries = problem.most_queries;
    size_t rows = problem.reference.count;
    size_t width = problem.reference.width;
    gk_rows reference = arena_.copy_of(problem.reference);
    own_rows_ = arena_.take<size_t>(queries);
    stored_queries_ = arena_.take<double>(queries * width);
    query_shift_ = arena_.take<double>(width);
    query_scale_ = arena_.take<double>(width);
    query_norms_ = arena_.take<double>(queries);
    query_values_ = arena_.take<double>(queries * width);
    search_ = {problem.gpu,
               reference,
               problem.measure,
               problem.k,
               plain_rows(query_values_, 0, width),
               arena_.take<gk_neighbour>(queries * problem.k)};

    list_capacity_ = direct_list_capacity(problem.k, rows, queries);
    size_t affordable = scratch_bytes(problem.gpu) / sizeof(gk_neighbour);
    most_lists_ =
        std::clamp<size_t>(std::min(kMostListEntries, affordable) / list_capacity_, 1, queries);
    pool_capacity_ =
        std::min({gk_knn_most_found(&problem), affordable, queries * round_up(rows, kScanUnit)});
    auto plan = ReferenceScreen::plan_for(problem);
    if (plan) { // whatever one query's list holds must fit the pool
        pool_capacity_ = std::max(pool_capacity_, plan->capacity);
    }
    size_t room = std::max(problem.k ? most_lists_ * list_capacity_ : 0, pool_capacity_);
    if (cores && plan && queries > kMostUnscreenedQueries) {
        screen_.emplace(arena_, problem, *plan, *cores);
        room = std::max(room, problem.k ? plan->most_queries * plan->capacity : 0);
    }
    room_ = arena_.take<gk_neighbour>(room);
    list_counts_ = take_zeros<uint32_t>(arena_, most_lists_);
    crowded_ = arena_.take<uint32_t>(queries);
    spoiled_ = take_zeros<uint32_t>(arena_, 1);
    pool_count_ = arena_.take<unsigned long long>(1);
}

void Searcher::load(const gk_rows &queries) {
    host_queries_ = queries;
    search_.queries.count = queries.count;
    upload_rows(gpu(), stored_queries_, queries);
    if (queries.shift) {
        upload(gpu(), query_shift_, queries.shift, queries.width);
        upload(gpu(), query_scale_, queries.scale, queries.width);
    }
    if (queries.norms) {
        upload(gpu(), query_norms_, queries.norms, queries.count);
    }
    gk_rows stored = queries;
    stored.values = stored_queries_;
    stored.parts = nullptr;
    stored.shift = stored.shift ? query_shift_ : nullptr;
    stored.scale = query_scale_;
    stored.norms = stored.norms ? query_norms_ : nullptr;
    launch(widen, grid_for_teams(stored.count), kTeamBlockThreads, stored, nullptr, stored.count,
           query_values_);
    wait_for_card(gpu());
}

void Searcher::load_own(const size_t *rows, size_t count) {
    host_queries_ = host_reference_;
    search_.queries.count = count;
    upload(gpu(), own_rows_, rows, count);
    launch(widen, grid_for_teams(count), kTeamBlockThreads, search_.reference, own_rows_, count,
           query_values_);
}

// Returns whether the batch goes through the screen.
bool Searcher::begin_batch() {
    if (!screen_ || search_.queries.count <= kMostUnscreenedQueries) {
        return false;
    }
    screen_->begin_batch(search_, host_queries_);
    return true;
}

QueryChoice Searcher::Crowded::among(QueryChoice part) const {
    auto first = std::lower_bound(queries.begin(), queries.end(), part.first);
    auto end = std::lower_bound(first, queries.end(), part.first + part.count);
    return {list + (first - queries.begin()), 0, size_t(end - first)};
}

Searcher::Crowded Searcher::set_aside_crowded(QueryChoice run,
                                              const std::vector<uint32_t> &counts) {
    Crowded crowded = {{}, crowded_};
    for (size_t position = 0; position < run.count; position++) {
        if (counts[position] > screen_->plan().capacity) {
            crowded.queries.push_back(uint32_t(run.first + position));
        } else {
            exact_pairs_ += counts[position];
        }
    }
    if (!crowded.queries.empty()) {
        upload(gpu(), crowded_, crowded.queries.data(), crowded.queries.size());
    }
    return crowded;
}

// Real tables have crowds of a few thousand copies. Longer lists for their queries alone cost far
// less than measuring the whole reference. Returns those that are still crowded.
Searcher::Crowded Searcher::screen_again(const Crowded &crowded) {
    constexpr size_t kLengthening = 16;
    size_t capacity = kLengthening * screen_->plan().capacity;
    size_t step = screen_->plan().most_queries / kLengthening;
    if (crowded.queries.empty() || step == 0 || search_.reference.count < 4 * capacity) {
        screen_->note_crowded(crowded.queries.size());
        return crowded;
    }
    Crowded rest = {{}, crowded_};
    for (size_t first = 0; first < crowded.queries.size(); first += step) {
        QueryChoice some = {crowded.list + first, 0,
                            std::min(step, crowded.queries.size() - first)};
        std::vector<uint32_t> counts = screen_->nearest(search_, some, capacity, room_);
        for (size_t position = 0; position < some.count; position++) {
            if (counts[position] > capacity) {
                rest.queries.push_back(crowded.queries[first + position]);
                screen_->note_crowded(1);
            } else {
                exact_pairs_ += counts[position];
            }
        }
    }
    upload(gpu(), crowded_, rest.queries.data(), rest.queries.size());
    return rest;
}

void Searcher::nearest_without_screen(QueryChoice queries) {
    NeighbourLists lists = {room_, list_counts_, uint32_t(list_capacity_)};
    for (size_t done = 0; done < queries.count; done += most_lists_) {
        QueryChoice some = {queries.list ? queries.list + done : nullptr, queries.first + done,
                            std::min(most_lists_, queries.count - done)};
        exact_pairs_ += nearest_directly(search_, some, lists, spoiled_);
    }
}

void Searcher::nearest() {
    size_t queries = search_.queries.count;
    if (begin_batch()) {
        size_t step = screen_->plan().most_queries;
        for (size_t first = 0; first < queries; first += step) {
            QueryChoice run = {nullptr, first, std::min(step, queries - first)};
            Crowded crowded = set_aside_crowded(
                run, screen_->nearest(search_, run, screen_->plan().capacity, room_));
            crowded = screen_again(crowded);
            nearest_without_screen(crowded.among(run));
        }
        wait_for_card(gpu());
    } else {
        nearest_without_screen({nullptr, 0, queries});
    }
}

bool Searcher::prepare_join(const gk_join_plan &plan) {
    if (screen_ && search_.measure == GK_SQUARED) {
        joiner_.emplace(search_, *screen_, plan, reinterpret_cast<float *>(room_));
        if (!joiner_->prepare()) {
            joiner_.reset();
        }
    }
    return joiner_.has_value();
}

void Searcher::fetch(gk_neighbour *neighbours) {
    download(gpu(), neighbours, search_.results, search_.queries.count * search_.k);
}

} // namespace gk
