// The CUDA back end of kernels/design.h. It moves the vectors by column across the bus, and folds
// centres into the intercept while they are on the host.
#include "kernels/cuda/back_ends.h"
#include "kernels/cuda/logreg/design/products.cuh"
#include "kernels/cuda/logreg/design/row_steps.cuh"

namespace gk {
namespace {

__global__ void gather(const double *from, const uint32_t *sources, size_t count, size_t lanes,
                       double *to) {
    size_t at = thread_index();
    size_t column = lanes == 1 ? at : at / lanes;
    if (column < count) {
        uint32_t source = sources[column];
        to[at] = source == GK_NO_COLUMN ? 0 : from[source * lanes + (at - column * lanes)];
    }
}

struct Design;

// All of a design's columns, or a selection. The entries that L1 leaves out are mostly those of
// rare columns, so a selection is not copied: it only shortens the vectors that cross the bus.
struct View {
    Design *design;
    const uint32_t *columns; // null for all
    size_t count;

    size_t column(size_t at) const {
        return columns ? columns[at] : at;
    }
};

struct Design {
    Design(const gk_logreg_problem &problem, const double *given_units)
        : gpu(problem.gpu), arena(gpu), steps(arena, problem),
          host_units(given_units), all{this, nullptr, problem.rows.width + 1} {
        units = arena.copy_of(std::vector<double>(all.count, 1).data(), all.count);
        if (problem.rows.count > 0 && !arena.exhausted()) {
            products = (problem.sparse ? make_sparse_products : make_dense_products)(arena, problem,
                                                                                     units);
        }
        by_column = arena.take<double>(all.count * steps.lanes);
        by_selected = arena.take<double>(all.count * steps.lanes);
        selected_columns = arena.take<uint32_t>(all.count);
        selected_places = arena.take<uint32_t>(all.count);
    }

    gk_gpu *gpu;
    Arena arena;
    RowSteps steps;
    const double *host_units;
    View all;
    View selected = {};
    std::unique_ptr<Products> products; // null if there are no rows
    double *units;
    double *by_column;
    double *by_selected;
    uint32_t *selected_columns;
    uint32_t *selected_places; // of each column among those
};

View &enter(void *state) {
    auto &view = *static_cast<View *>(state);
    use(view.design->gpu);
    return view;
}

void *open(const gk_logreg_problem *problem, const double *units) {
    use(problem->gpu);
    auto design = std::make_unique<Design>(*problem, units);
    return design->arena.exhausted() ? nullptr : &design.release()->all;
}

void close(void *state) {
    const View &view = enter(state);
    if (!view.columns) {
        delete view.design;
    }
}

void multiply(void *state, const double *by_column, double *by_row) {
    const View &view = enter(state);
    const Design &design = *view.design;
    if (!design.products) {
        return;
    }
    size_t lanes = design.steps.lanes;
    size_t width = view.count - 1;
    double *sent = view.columns ? design.by_selected : design.by_column;
    upload(design.gpu, sent, by_column, view.count * lanes);
    if (const std::vector<double> &folded = design.products->folded; !folded.empty()) {
        std::vector<double> intercepts(by_column + width * lanes, by_column + view.count * lanes);
        for (size_t at = 0; at < width; at++) {
            for (size_t lane = 0; lane < lanes; lane++) {
                intercepts[lane] -= folded[view.column(at)] * by_column[at * lanes + lane];
            }
        }
        upload(design.gpu, sent + width * lanes, intercepts.data(), lanes);
    }
    if (view.columns) {
        gather_columns(sent, design.selected_places, design.all.count, lanes, design.by_column);
    }
    design.products->multiply(design.by_column, by_row);
}

void multiply_transposed(void *state, gk_entry_map map, const double *by_row, double *by_column) {
    const View &view = enter(state);
    const Design &design = *view.design;
    size_t lanes = design.steps.lanes;
    size_t width = view.count - 1;
    if (!design.products) {
        std::fill_n(by_column, view.count * lanes, 0.0);
        return;
    }
    if (map == GK_SQUARES) {
        upload(design.gpu, design.units, design.host_units, design.all.count - 1);
    }
    design.products->multiply_transposed(map, by_row, design.by_column);
    if (view.columns) {
        gather_columns(design.by_column, design.selected_columns, view.count, lanes,
                       design.by_selected);
    }
    download(design.gpu, by_column, view.columns ? design.by_selected : design.by_column,
             view.count * lanes);
    for (size_t at = 0; !design.products->folded.empty() && at < width; at++) {
        size_t column = view.column(at);
        double left_out = design.products->left_out(map, column, design.host_units[column]);
        for (size_t lane = 0; lane < lanes; lane++) {
            by_column[at * lanes + lane] += left_out * by_column[width * lanes + lane];
        }
    }
}

gk_row_vectors row_vectors(void *state) {
    return enter(state).design->steps.vectors;
}

void take_step(void *state, gk_row_step step, double length, double sums[2]) {
    enter(state).design->steps.take(step, length, sums);
}

void *select(void *state, const uint32_t *columns, size_t count) {
    Design &design = *enter(state).design;
    std::vector<uint32_t> places(design.all.count, GK_NO_COLUMN);
    for (size_t at = 0; at < count; at++) {
        places[columns[at]] = uint32_t(at);
    }
    upload(design.gpu, design.selected_places, places.data(), places.size());
    upload(design.gpu, design.selected_columns, columns, count);
    return &(design.selected = {&design, columns, count});
}

size_t ample_bytes(const gk_logreg_problem *problem) {
    constexpr size_t kSmallArrays = size_t(128) << 10;
    size_t lanes = gk_lanes_for(gk_score_count(problem->classes));
    size_t doubles = (problem->rows.count + kWarp) * (4 * lanes + 2) +
                     (problem->rows.width + 1) * (2 * lanes + 2);
    return (problem->sparse ? sparse_products_bytes : dense_products_bytes)(*problem, lanes) +
           doubles * sizeof(double) + kSmallArrays;
}

constexpr gk_design_on_card kOnCard = {row_vectors, take_step, select, ample_bytes};

} // namespace

void gather_columns(const double *from, const uint32_t *sources, size_t count, size_t lanes,
                    double *to) {
    launch_for_items(gather, count * lanes, from, sources, count, lanes, to);
}

} // namespace gk

const gk_design_kernel gk_design_direct_kernel = {
    gk::open, gk::close, gk::multiply, gk::multiply_transposed, nullptr, &gk::kOnCard};
