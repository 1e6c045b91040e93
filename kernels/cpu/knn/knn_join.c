// A scan's work on one block of the reference when it is a self-join. A pair is measured if either
// of its rows could want it, and then serves both.
#include "kernels/cpu/knn/scan_task.h"

#include "rows/row_access.h"

#include <float.h>

// Whether gk_join_takes may be true for any pair of these queries and the block's rows.
static bool takes_any(const gk_scan_task *task, size_t first_query, size_t queries, size_t rows) {
    const gk_self_join *join = task->scan->goal.join;
    const size_t *query_rows = join->query_rows + task->first_query + first_query;
    size_t a[] = {query_rows[0], query_rows[queries - 1]};
    size_t b[] = {join->first_row + task->first_row, join->first_row + task->first_row + rows - 1};
    return a[0] / join->band != a[1] / join->band || b[0] / join->band != b[1] / join->band ||
           gk_join_takes(join, a[0], b[1]) || gk_join_takes(join, a[1], b[0]);
}

static size_t table_row_of_query(const gk_scan_task *task, size_t query) {
    return task->scan->goal.join->query_rows[task->first_query + query];
}

static size_t table_row_of_target(const gk_scan_task *task, size_t target) {
    return task->scan->goal.join->first_row + task->first_row + target;
}

// The distance within which a row wants partners numbered `least_partner` or more. One that has k
// earlier copies of itself wants none, or a crowd of duplicates would have all its pairs measured.
static double threshold_of(const gk_scan_task *task, size_t row, size_t least_partner) {
    const gk_scan_goal *goal = &task->scan->goal;
    if (!goal->lists) {
        return goal->limit;
    }
    double threshold = gk_shared_threshold(goal->lists, row);
    if (threshold == 0 && task->scan->scanner->measure != GK_NEGATED_DOT &&
        gk_is_nearer(gk_shared_last(goal->lists, row), (gk_neighbour){0, least_partner})) {
        return -INFINITY;
    }
    return threshold;
}

static double query_threshold(const gk_scan_task *task, size_t query) {
    return threshold_of(task, table_row_of_query(task, query), table_row_of_target(task, 0));
}

static double target_threshold(const gk_scan_task *task, size_t target) {
    return threshold_of(task, table_row_of_target(task, target), table_row_of_query(task, 0));
}

static void take_pair(const gk_scan_task *task, size_t query, size_t target, double distance) {
    const gk_scan_goal *goal = &task->scan->goal;
    size_t a = table_row_of_query(task, query);
    size_t b = table_row_of_target(task, target);
    if (goal->forest) {
        gk_join_link(goal->join, goal->forest, task->first_query + query, task->first_row + target);
    } else if (a != b) {
        gk_shared_offer(goal->lists, a, (gk_neighbour){distance, b});
        gk_shared_offer(goal->lists, b, (gk_neighbour){distance, a});
    }
}

static uint32_t root_of(const gk_scan_task *task, size_t row) {
    return gk_forest_root(task->scan->goal.forest, (uint32_t)row);
}

static void measure_block(gk_scan_task *task, size_t rows) {
    const gk_scanner *scanner = task->scan->scanner;
    const gk_forest *forest = task->scan->goal.forest;
    size_t width = scanner->reference.width;
    const double *values = gk_rows_view(&scanner->reference, task->first_row, rows, task->scratch);
    double thresholds[GK_MOST_BLOCK_ROWS];
    uint32_t sets[GK_MOST_BLOCK_ROWS];
    double greatest = -INFINITY;
    for (size_t target = 0; target < rows; target++) {
        thresholds[target] = target_threshold(task, target);
        greatest = thresholds[target] > greatest ? thresholds[target] : greatest;
        sets[target] = forest ? root_of(task, table_row_of_target(task, target)) : 0;
    }
    for (size_t query = 0; query < task->query_count; query++) {
        double own = query_threshold(task, query);
        if (own == -INFINITY && greatest == -INFINITY) {
            continue;
        }
        uint32_t set = forest ? root_of(task, table_row_of_query(task, query)) : 1;
        double distances[GK_MOST_BLOCK_ROWS];
        task->exact_pairs += rows;
        scanner->ops->distances(scanner->measure, values, rows, task->queries + query * width,
                                width, distances);
        for (size_t target = 0; target < rows; target++) {
            double threshold = own > thresholds[target] ? own : thresholds[target];
            if ((distances[target] <= threshold) & (sets[target] != set)) {
                take_pair(task, query, target, distances[target]);
                set = forest ? root_of(task, set) : set;
            }
        }
    }
}

// What the screen is told of one panel of queries and one block of rows.
typedef struct {
    gk_scan_task *task;
    float query_limits[GK_MOST_ROW_LANES];
    float query_biases[GK_MOST_ROW_LANES];
    uint32_t query_sets[GK_MOST_ROW_LANES];
    float target_limits[GK_MOST_BLOCK_ROWS];
    uint32_t target_sets[GK_MOST_BLOCK_ROWS];
} screening;

static void set_query_limit(screening *job, size_t lane) {
    size_t query = job->task->panel_start + lane;
    job->query_limits[lane] = gk_scan_limit(job->task, query, query_threshold(job->task, query));
}

// Rounded up, and finite below so that subtracting it from a score never gives NaN.
static void set_target_limit(screening *job, size_t target) {
    double limit = ldexp(target_threshold(job->task, target), job->task->scan->score_exponent);
    limit = limit < -FLT_MAX ? -FLT_MAX : limit;
    job->target_limits[target] = (float)(limit + fabs(limit) * 0x1p-22 + FLT_MIN);
}

static void offer_candidate(void *context, size_t lane, size_t target, float score) {
    screening *job = context;
    gk_scan_task *task = job->task;
    size_t query = task->panel_start + lane;
    if (score > job->query_limits[lane] &&
        score - job->target_limits[target] > -job->query_biases[lane]) {
        return; // the limits have fallen since the tile was tested
    }
    const gk_shared_lists *lists = task->scan->goal.lists;
    double distance = gk_scan_measure(task, query, task->first_row + target);
    bool query_wants = distance <= gk_shared_threshold(lists, table_row_of_query(task, query));
    bool target_wants = distance <= gk_shared_threshold(lists, table_row_of_target(task, target));
    task->false_positives += !query_wants && !target_wants;
    take_pair(task, query, target, distance);
    // Even if neither wants the pair, since it may be another thread that has lowered a threshold.
    set_query_limit(job, lane);
    set_target_limit(job, target);
}

static void link_candidate(void *context, size_t lane, size_t target, float score) {
    (void)score;
    screening *job = context;
    gk_scan_task *task = job->task;
    uint32_t *sets[] = {&job->query_sets[lane], &job->target_sets[target]};
    if (root_of(task, *sets[0]) != root_of(task, *sets[1])) {
        size_t query = task->panel_start + lane;
        double distance = gk_scan_measure(task, query, task->first_row + target);
        if (distance <= task->scan->goal.limit) {
            take_pair(task, query, target, distance);
        } else {
            task->false_positives++;
        }
    }
    *sets[0] = root_of(task, *sets[0]);
    *sets[1] = root_of(task, *sets[1]);
}

static void screen_block(gk_scan_task *task, size_t rows) {
    const gk_screen_copy *queries = &task->scan->query_copy;
    bool links = task->scan->goal.forest;
    screening job = {.task = task};
    for (size_t target = 0; target < rows; target++) {
        if (links) {
            job.target_sets[target] = root_of(task, table_row_of_target(task, target));
        } else {
            set_target_limit(&job, target);
        }
    }
    gk_screen_join sides =
        links ? (gk_screen_join){.row_sets = job.query_sets, .target_sets = job.target_sets}
              : (gk_screen_join){job.query_biases, job.target_limits, NULL, NULL};
    gk_screen_copy block = gk_scan_block(task, rows);
    size_t lanes = queries->ops->row_lanes;
    const float *panel = task->panels;
    size_t panel_words = gk_screen_panel_words(queries);
    for (size_t start = 0; start < task->query_count; start += lanes, panel += panel_words) {
        size_t count = gk_least(lanes, task->query_count - start);
        if (!takes_any(task, start, count, rows)) {
            continue;
        }
        task->panel_start = start;
        for (size_t lane = 0; lane < count; lane++) {
            if (links) {
                job.query_sets[lane] = root_of(task, table_row_of_query(task, start + lane));
            } else {
                job.query_biases[lane] = queries->biases[task->first_query + start + lane];
                set_query_limit(&job, lane);
            }
        }
        queries->ops->join_candidates(panel, count, links ? task->limits + start : job.query_limits,
                                      &block, &sides, links ? link_candidate : offer_candidate,
                                      &job);
    }
}

void gk_join_block(gk_scan_task *task, size_t rows) {
    if (takes_any(task, 0, task->query_count, rows)) {
        (task->panels ? screen_block : measure_block)(task, rows);
    }
}
