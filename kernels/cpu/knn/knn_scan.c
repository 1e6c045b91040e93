// Each query has a threshold, the exact distance that a row must not exceed, and a limit, which is
// the same in the units of the screen's scores. A search for the k nearest tightens the limit
// further with the upper bounds of rows that wait on its shortlist to be measured. A shortlist that
// fills up is measured and emptied, so none overflows.
#include "kernels/cpu/knn/knn_scan.h"

#include "common/memory.h"
#include "common/sizes.h"
#include "kernels/cpu/knn/scan_task.h"
#include "rows/prefetch.h"
#include "rows/row_access.h"
#include "runtime/parallel.h"

#include <stdlib.h>

enum {
    SCREENED_BLOCK_WORDS = 1 << 15, // of the copy: 128 KiB, reused from the second-level cache
    GROUP_WORDS = 1 << 17,          // of a task's panels: 512 KiB, which stay there
    DIRECT_BLOCK_VALUES = 1 << 11,  // of float64 rows: 16 KiB, reused from the first
    DIRECT_GROUP = 32,
    TASKS_PER_THREAD = 4,
    LEAST_TASK_VALUES = 1 << 19,
    FALSE_POSITIVES_KEPT_LOCAL = 1000,
};

static gk_matches *matches_of(const gk_scan_task *task, size_t query) {
    const gk_scan_result *result = &task->scan->result;
    return &result->matches[(task->first_query + query) * result->parts + task->part];
}

static void make_room(gk_scan_job *scan, gk_matches *matches) {
    size_t capacity = matches->capacity   ? 2 * matches->capacity
                      : scan->goal.limits ? scan->goal.k / 2 * 3
                                          : 16;
    capacity = scan->goal.k ? gk_least(capacity, gk_top_k_room(scan->goal.k)) : capacity;
    if (capacity > matches->capacity || !matches->list.items) {
        scan->allocated += capacity - matches->capacity;
        matches->capacity = capacity;
        matches->list.items = gk_resize(matches->list.items, capacity, sizeof(gk_neighbour));
    }
}

// Returns false if the row is beyond the query's threshold.
static inline bool offer(gk_scan_job *scan, gk_matches *matches, gk_neighbour found) {
    if (found.distance > matches->list.bound.distance) {
        return false;
    }
    if (gk_is_nearer(found, matches->list.bound)) {
        if (!scan->result.short_lists && matches->list.count == matches->capacity) {
            make_room(scan, matches);
        }
        gk_top_k_add(&matches->list, found);
    }
    return true;
}

// Whether no row of the current block can enter the list, because it holds k earlier rows at
// distance 0. Without this test, n copies of one row would have all their n * n pairs measured.
static bool is_settled(const gk_scan_task *task, const gk_matches *matches) {
    gk_neighbour bound = matches->list.bound;
    return bound.distance == 0 && bound.row < task->first_row &&
           task->scan->scanner->measure != GK_NEGATED_DOT;
}

static void measure_block(gk_scan_task *task, size_t rows) {
    const gk_scanner *scanner = task->scan->scanner;
    size_t width = scanner->reference.width;
    const double *values = gk_rows_view(&scanner->reference, task->first_row, rows, task->scratch);
    double distances[GK_MOST_BLOCK_ROWS];
    for (size_t query = 0; query < task->query_count; query++) {
        gk_matches *matches = matches_of(task, query);
        if (is_settled(task, matches)) {
            continue;
        }
        task->exact_pairs += rows;
        scanner->ops->distances(scanner->measure, values, rows, task->queries + query * width,
                                width, distances);
        for (size_t row = 0; row < rows; row++) {
            offer(task->scan, matches, (gk_neighbour){distances[row], task->first_row + row});
        }
    }
}

static float limit_of(const gk_scan_task *task, size_t query) {
    float limit = gk_scan_limit(task, query, matches_of(task, query)->list.bound.distance);
    return task->shortlists ? fminf(limit, gk_shortlist_limit(&task->shortlists[query])) : limit;
}

static void set_limit(gk_scan_task *task, size_t query) {
    task->limits[query] =
        is_settled(task, matches_of(task, query)) ? -INFINITY : limit_of(task, query);
}

static void measure_pair(gk_scan_task *task, size_t query, size_t row) {
    gk_neighbour found = {gk_scan_measure(task, query, row), row};
    task->false_positives += !offer(task->scan, matches_of(task, query), found);
}

static void measure_shortlist(gk_scan_task *task, size_t query) {
    gk_shortlist *list = &task->shortlists[query];
    for (size_t at = 0; at < list->count; at++) {
        gk_prefetch_row(&task->scan->scanner->reference,
                        list->waiting[gk_least(at + 1, list->count - 1)].row);
        measure_pair(task, query, list->waiting[at].row);
    }
    list->count = 0;
}

static void measure_candidate(void *context, size_t lane, size_t target, float score) {
    (void)score;
    gk_scan_task *task = context;
    measure_pair(task, task->panel_start + lane, task->first_row + target);
}

static void take_candidate(void *context, size_t lane, size_t target, float score) {
    gk_scan_task *task = context;
    const gk_scan_job *scan = task->scan;
    size_t query = task->panel_start + lane;
    size_t row = task->first_row + target;
    gk_shortlist *list = &task->shortlists[query];
    float limit = gk_screen_limit(score, scan->query_copy.slacks[task->first_query + query],
                                  scan->scanner->copy.slacks[row]);
    if (gk_shortlist_add(list, row, score, limit)) {
        measure_shortlist(task, query);
        set_limit(task, query);
    } else if (!(task->limits[query] < gk_shortlist_limit(list))) {
        task->limits[query] = gk_shortlist_limit(list);
    }
}

static void screen_block(gk_scan_task *task, size_t rows) {
    const gk_screen_copy *queries = &task->scan->query_copy;
    gk_screen_copy block = gk_scan_block(task, rows);
    for (size_t query = 0; query < task->query_count; query++) {
        if (matches_of(task, query)->list.bound.distance ==
            0) { // whether it is settled depends on the block
            set_limit(task, query);
        }
    }
    size_t lanes = queries->ops->row_lanes;
    const float *panel = task->panels;
    for (size_t start = 0; start < task->query_count; start += lanes) {
        task->panel_start = start;
        size_t count = gk_least(lanes, task->query_count - start);
        if (task->shortlists) {
            queries->ops->candidates(panel, count, task->limits + start, &block, take_candidate,
                                     task);
        } else { // the limits stand still, and this order fetches each row once
            queries->ops->join_candidates(panel, count, task->limits + start, &block,
                                          &(gk_screen_join){0}, measure_candidate, task);
        }
        panel += gk_screen_panel_words(queries);
    }
}

static void gather_queries(gk_scan_task *task) {
    const gk_screen_copy *queries = &task->scan->query_copy;
    size_t lanes = queries->ops->row_lanes;
    task->panels = gk_screen_panels_alloc(queries, gk_ceil_div(task->query_count, lanes));
    for (size_t start = 0; start < task->query_count; start += lanes) {
        gk_screen_gather_run(queries, task->first_query + start,
                             gk_least(lanes, task->query_count - start),
                             task->panels + start / lanes * gk_screen_panel_words(queries));
    }
}

static bool is_over_budget(const gk_scan_job *scan) {
    return scan->allocated > scan->goal.most_found;
}

// A screen is judged on the queries that have been begun, so that little work is lost, but on no
// fewer than an eighth, which may not be typical. The first batch of a self-join also settles the
// list of every row, which passes about k false positives for each, and is excused twice that.
static void count_false_positives(gk_scan_task *task) {
    gk_scan_job *scan = task->scan;
    scan->false_positives += task->false_positives;
    task->false_positives = 0;
    size_t judged = gk_most(scan->begun / scan->result.parts, scan->queries->count / 8 + 1);
    bool settles = scan->goal.lists && scan->goal.join->query_rows[0] == 0;
    size_t excused = settles ? 2 * scan->goal.k * scan->scanner->reference.count : 0;
    if ((double)scan->false_positives >
        (double)judged * scan->most_false_positives + (double)excused) {
        scan->is_abandoned = true;
    }
}

// A stride near the golden section that meets every number below the count.
static size_t scattering_stride(size_t count) {
    for (size_t stride = (size_t)((double)count * 0.618) + 1;; stride++) {
        size_t divisor = stride;
        for (size_t rest = count; rest > 0;) {
            size_t next = divisor % rest;
            divisor = rest;
            rest = next;
        }
        if (divisor == 1) {
            return stride;
        }
    }
}

// Blocks are taken in a scattered order, because in a sorted reference each row could be nearer
// than all before it.
static void scan_blocks(gk_scan_task *task) {
    const gk_scan_job *scan = task->scan;
    size_t parts = scan->result.parts;
    size_t own_blocks = gk_ceil_div(scan->blocks - task->part, parts);
    size_t stride = scattering_stride(own_blocks);
    for (size_t step = 0; step < own_blocks && !is_over_budget(scan) && !scan->is_abandoned;
         step++) {
        size_t block = step * stride % own_blocks;
        task->first_row = (block * parts + task->part) * scan->block_rows;
        size_t rows = gk_least(scan->block_rows, scan->scanner->reference.count - task->first_row);
        (scan->goal.join ? gk_join_block : task->panels ? screen_block : measure_block)(task, rows);
        if (task->false_positives > FALSE_POSITIVES_KEPT_LOCAL) {
            count_false_positives(task);
        }
    }
}

static void screen_blocks(gk_scan_task *task) {
    size_t k = task->scan->goal.join || task->scan->goal.limits ? 0 : task->scan->goal.k;
    size_t room_each = gk_shortlist_room(k);
    gk_neighbour *room = k ? gk_alloc(task->query_count, room_each * sizeof *room) : NULL;
    task->shortlists = k ? gk_alloc(task->query_count, sizeof *task->shortlists) : NULL;
    for (size_t query = 0; query < task->query_count; query++) {
        if (k) {
            task->shortlists[query] = gk_shortlist_open(room + query * room_each, k);
        }
        set_limit(task, query);
    }
    gather_queries(task);
    scan_blocks(task);
    for (size_t query = 0; k && query < task->query_count; query++) {
        gk_shortlist_prune(&task->shortlists[query]);
        measure_shortlist(task, query);
    }
    free(task->panels);
    free(task->shortlists);
    free(room);
}

static void run_task(void *context, size_t number, size_t worker) {
    (void)worker;
    gk_scan_job *scan = context;
    bool screens = scan->query_copy.words;
    size_t width = scan->queries->width;
    size_t group = number / scan->result.parts;
    if (scan->goal.lists) { // the queries enter the rows' lists, so their order matters too
        group = group * scan->group_stride % scan->groups;
    }
    gk_scan_task task = {
        .scan = scan, .part = number % scan->result.parts, .first_query = group * scan->group_size};
    task.query_count = gk_least(scan->group_size, scan->queries->count - task.first_query);
    scan->begun += task.query_count;
    double *queries = gk_alloc_aligned(task.query_count, width * sizeof *queries);
    gk_rows_load(scan->queries, task.first_query, task.query_count, queries);
    task.queries = queries;
    task.scratch = gk_alloc_aligned(screens ? 1 : scan->block_rows, width * sizeof(double));
    for (size_t query = 0; query < task.query_count; query++) {
        gk_matches *matches = matches_of(&task, query);
        double limit =
            scan->goal.limits ? scan->goal.limits[task.first_query + query] : scan->goal.limit;
        *matches = (gk_matches){gk_top_k_open(NULL, scan->goal.k, limit), 0};
        if (scan->result.short_lists) {
            matches->list.items =
                scan->result.short_lists + (size_t)(matches - scan->result.matches) * scan->goal.k;
        }
    }
    (screens ? screen_blocks : scan_blocks)(&task);
    scan->exact_pairs += task.exact_pairs;
    free(task.scratch);
    free(queries);
}

// For inner products a bias is the negated slack alone. That is infinite for a clamped vector,
// whose products say nothing.
static gk_screen_copy copy_of(const gk_scanner *scanner, const gk_rows *rows, const gk_frame *frame,
                              gk_screen_role role) {
    gk_screen_copy copy = gk_screen_copy_alloc(scanner->screen, rows->count, rows->width, role);
    gk_screen_copy_fill(&copy, frame, rows);
    for (size_t row = 0; scanner->measure == GK_NEGATED_DOT && row < rows->count; row++) {
        copy.biases[row] = -copy.slacks[row];
    }
    return copy;
}

static void prepare_screen(gk_scanner *scanner, gk_scan_job *scan) {
    gk_measure measure = scanner->measure;
    if (!scanner->copy.words) {
        scanner->frame = gk_frame_fit(&scanner->reference, measure == GK_SQUARED, 0);
        scanner->copy = copy_of(scanner, &scanner->reference, &scanner->frame, GK_SCREEN_TARGETS);
    }
    if (measure == GK_SQUARED) {
        scan->query_copy = copy_of(scanner, scan->queries, &scanner->frame, GK_SCREEN_ROWS);
        scan->score_exponent = 2 * ilogb(scanner->frame.scale) - 1;
        return;
    }
    // The slack is least when queries and rows have like magnitudes. An inner product lets each
    // side be scaled by itself.
    gk_frame frame = gk_frame_fit(scan->queries, false, 0);
    scan->query_copy = copy_of(scanner, scan->queries, &frame, GK_SCREEN_ROWS);
    scan->score_exponent = ilogb(scanner->frame.scale) + ilogb(frame.scale);
    gk_frame_free(&frame);
}

// Making the reference's copy costs about as much as measuring twenty queries directly, and
// screening one panel as much as measuring a few. At least k rows pass the screen, and each costs
// a cache miss if it waits on a shortlist, so it saves nothing when they are a large share of the
// reference.
static bool is_worth_screening(const gk_scanner *scanner, size_t queries,
                               const gk_scan_goal *goal) {
    double width = (double)scanner->reference.width;
    double passed_per_direct_row = goal->limits ? 4
                                   : goal->k <= GK_MOST_KEPT_SORTED
                                       ? 8
                                       : (150 + 0.5 * width) / (1 + 0.08 * width);
    return scanner->measure != GK_MANHATTAN && queries > (scanner->copy.words ? 6 : 16) &&
           passed_per_direct_row * (double)goal->k <= (double)scanner->reference.count;
}

// Each group reads the whole copy from memory, so groups are as large as the cache allows while
// every thread gets as many.
static size_t screened_group_size(const gk_screen_copy *queries, size_t threads) {
    size_t lanes = queries->ops->row_lanes;
    size_t panels = gk_ceil_div(queries->count, lanes);
    size_t most = gk_clamp(GROUP_WORDS / gk_screen_panel_words(queries), 2, GK_MOST_GROUP_PANELS);
    size_t rounds = gk_ceil_div(panels, most * threads);
    return gk_ceil_div(panels, rounds * threads) * lanes;
}

static size_t plan_tasks(gk_scan_job *scan) {
    const gk_scanner *scanner = scan->scanner;
    const gk_rows *reference = &scanner->reference;
    size_t queries = scan->queries->count;
    size_t threads = gk_thread_count();
    size_t wanted_tasks = threads == 1 ? 1 : threads * TASKS_PER_THREAD;
    if (scan->query_copy.words) {
        size_t tile = scanner->screen->tile_targets;
        size_t rows = gk_least(SCREENED_BLOCK_WORDS / scanner->copy.pitch + 1, GK_MOST_BLOCK_ROWS);
        scan->block_rows = gk_ceil_div(rows, tile) * tile;
        scan->group_size = screened_group_size(&scan->query_copy, threads);
        // Splitting the reference is a last resort, as each part starts with no threshold.
        wanted_tasks = 4 * queries > 3 * threads * scan->group_size ? 1 : wanted_tasks;
    } else {
        scan->block_rows = gk_least(DIRECT_BLOCK_VALUES / reference->width + 1, GK_MOST_BLOCK_ROWS);
        scan->group_size = DIRECT_GROUP;
    }
    scan->blocks = gk_ceil_div(reference->count, scan->block_rows);
    size_t groups = scan->groups = gk_ceil_div(queries, scan->group_size);
    scan->group_stride = scattering_stride(groups);
    size_t group_values = gk_least(queries, scan->group_size) * reference->count * reference->width;
    size_t parts =
        gk_least(gk_ceil_div(wanted_tasks, groups), group_values / LEAST_TASK_VALUES + 1);
    scan->result.parts = gk_least(parts, scan->blocks);
    return groups * scan->result.parts;
}

// For each query. Measuring a false positive costs what a screen saves over the next finer one on
// this many pairs, so beyond that it is the slower.
static double tolerable_false_positives(const gk_scan_job *scan) {
    const gk_scanner *scanner = scan->scanner;
    if (scanner->screen == &scanner->ops->screen) {
        return INFINITY;
    }
    double pairs = scanner->screen->format == GK_SCREEN_BFLOAT16 ? 64
                   : scanner->finer == &scanner->ops->screen     ? 128
                                                                 : 512;
    size_t while_settling = 4 * scan->goal.k * scan->result.parts;
    return (double)scanner->reference.count / pairs + (double)while_settling;
}

// Returns false, with no result, if the screen passed too many false positives.
static bool try_scan(gk_scanner *scanner, const gk_rows *queries, gk_scan_goal goal,
                     gk_scan_result *result) {
    gk_scan_job scan = {.scanner = scanner, .queries = queries, .goal = goal};
    if (is_worth_screening(scanner, queries->count, &goal)) {
        prepare_screen(scanner, &scan);
    }
    size_t tasks = plan_tasks(&scan);
    scan.most_false_positives = tolerable_false_positives(&scan);
    scan.result.queries = queries->count;
    scan.result.matches = gk_alloc(queries->count * scan.result.parts, sizeof(gk_matches));
    if (goal.k > 0 && goal.k <= GK_MOST_KEPT_SORTED && !goal.join) {
        scan.result.short_lists =
            gk_alloc(queries->count * scan.result.parts, goal.k * sizeof(gk_neighbour));
    }
    gk_parallel_for(tasks, run_task, &scan);
    gk_screen_copy_free(&scan.query_copy);
    scanner->exact_pairs += (double)scan.exact_pairs;
    *result = scan.result;
    result->gave_up = is_over_budget(&scan);
    if (scan.is_abandoned) {
        gk_scan_result_free(result);
        return false;
    }
    return true;
}

gk_scan_result gk_scan(gk_scanner *scanner, const gk_rows *queries, gk_scan_goal goal) {
    gk_scan_result result;
    while (!try_scan(scanner, queries, goal, &result)) {
        gk_scanner_free(scanner);
        scanner->screen = scanner->finer ? scanner->finer : &scanner->ops->screen;
        scanner->finer = NULL;
    }
    return result;
}

void gk_scan_result_free(gk_scan_result *result) {
    for (size_t at = 0; !result->short_lists && at < result->queries * result->parts; at++) {
        free(result->matches[at].list.items);
    }
    free(result->short_lists);
    free(result->matches);
    *result = (gk_scan_result){0};
}

void gk_scanner_free(gk_scanner *scanner) {
    gk_screen_copy_free(&scanner->copy);
    gk_frame_free(&scanner->frame);
}
