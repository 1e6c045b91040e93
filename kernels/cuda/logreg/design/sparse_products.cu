// Sparse rows are held twice, by row for X v and by column for X'r, so that every sum has one owner
// and one order. The intercept is a column like any other.
//
// What bounds either product is its scattered reads of the vector, so most of those are made to hit
// shared memory. Columns are ranked by their number of entries. X v keeps the first of v there. X'r
// cuts the hot columns, which have several entries in every so many rows, into tiles of those rows,
// and keeps a tile's part of r there. The cold columns are cut into much taller tiles, whose part
// of r fits the L2 cache. Each column has a sum for each of its tiles, which is called a cell.
#include "kernels/cuda/logreg/design/sparse_matrix.cuh"
#include "kernels/cuda/runtime/ordered_sum.cuh"

namespace gk {
namespace {

// A cell costs as much as several entries, so on average it has this many for each lane.
constexpr size_t kLeastCell = 4;

// The hot columns or the cold ones. Their cells are numbered tile by tile.
struct Band {
    size_t first_rank;
    size_t columns;
    size_t first_cell;
    size_t tiles;
    size_t tile_rows;
    size_t entries;

    __host__ __device__ size_t end_cell() const {
        return first_cell + tiles * columns;
    }
};

struct Bands {
    Band hot;
    Band cold;
};

// Every entry of the design, row by row, and then padding for the row after the last.
struct Entries {
    size_t count;
    uint32_t *rows;
    uint32_t *columns; // and later their ranks
    double *values;
};

// A warp takes a row, or the padding.
__global__ void list_entries(gk_sparse_rows rows, Entries entries, uint32_t *counts) {
    size_t row = thread_index() / kWarp;
    if (row > rows.count) {
        return;
    }
    size_t first = rows.starts[row] - rows.starts[0];
    bool is_padding = row == rows.count;
    size_t stored = is_padding ? 0 : rows.starts[row + 1] - rows.starts[row];
    size_t count = is_padding ? entries.count - first - row : stored + 1;
    for (size_t at = threadIdx.x % kWarp; at < count; at += kWarp) {
        uint32_t column = at < stored ? rows.columns[first + at] : uint32_t(rows.width);
        entries.rows[first + row + at] = uint32_t(row);
        entries.columns[first + row + at] = column;
        entries.values[first + row + at] = at < stored ? rows.values[first + at] : 1;
        if (!is_padding) {
            atomicAdd(counts + column, 1U);
        }
    }
}

__global__ void count_zeros(size_t rows, size_t columns, uint32_t *counts, uint32_t *numbers) {
    size_t column = thread_index();
    if (column < columns) {
        counts[column] = uint32_t(rows) - counts[column];
        numbers[column] = uint32_t(column);
    }
}

__global__ void find_ranks(size_t columns, const uint32_t *order, uint32_t *ranks) {
    size_t rank = thread_index();
    if (rank < columns) {
        ranks[order[rank]] = uint32_t(rank);
    }
}

__global__ void find_cell_columns(Bands bands, const uint32_t *order, uint32_t *columns) {
    size_t cell = thread_index();
    if (cell < bands.cold.end_cell()) {
        Band band = cell < bands.cold.first_cell ? bands.hot : bands.cold;
        columns[cell] = order[band.first_rank + (cell - band.first_cell) % band.columns];
    }
}

// Also centres the values, and notes whether any of them then needs float64.
__global__ void place_entries(Entries entries, size_t rows, Bands bands, const uint32_t *ranks,
                              const double *subtracted, uint32_t *cells, uint32_t *places,
                              uint32_t *has_wide) {
    size_t at = thread_index();
    if (at >= entries.count) {
        return;
    }
    uint32_t row = entries.rows[at];
    uint32_t column = entries.columns[at];
    double value = entries.values[at] -= subtracted[column];
    if (double(float(value)) != value && !*has_wide) {
        *has_wide = 1;
    }
    uint32_t rank = entries.columns[at] = ranks[column];
    Band band = rank < bands.cold.first_rank ? bands.hot : bands.cold;
    size_t cell = band.first_cell + row / band.tile_rows * band.columns + (rank - band.first_rank);
    cells[at] = uint32_t(row < rows ? cell : bands.cold.end_cell());
    places[at] = uint32_t(at);
}

class SparseProducts final : public Products {
  public:
    SparseProducts(Arena &arena, const gk_logreg_problem &problem, const double *units)
        : gpu_(problem.gpu), rows_(problem.rows.count), columns_(problem.rows.width + 1),
          lanes_(gk_lanes_for(gk_score_count(problem.classes))) {
        map_.units = units;
        Arena scratch(gpu_);
        if (!build(arena, scratch, problem)) {
            arena.exhaust();
        }
    }

    void multiply(const double *by_column, double *by_row) override {
        gather_columns(by_column, order_, columns_, lanes_, ranked_);
        by_rows_.multiply({}, ranked_, by_row);
    }

    void multiply_transposed(gk_entry_map map, const double *by_row, double *by_column) override {
        map_.map = map;
        by_cells_.multiply(map_, by_row, cells_);
        for (const Band &band : {bands_.hot, bands_.cold}) {
            if (band.columns > 0) {
                sum_parts(cells_ + band.first_cell * lanes_, band.tiles, band.columns * lanes_,
                          ranked_ + band.first_rank * lanes_);
            }
        }
        gather_columns(ranked_, ranks_, columns_, lanes_, by_column);
    }

    // An entry adds only its difference from a zero.
    double left_out(gk_entry_map map, size_t column, double unit) const override {
        return gk_map_entry(map, -folded[column], unit);
    }

  private:
    bool list(const gk_sparse_rows &host, const Entries &entries, uint32_t *counts) const {
        Arena arena(gpu_);
        gk_sparse_rows rows = host;
        rows.starts = arena.copy_of(host.starts, host.count + 1);
        rows.columns = arena.copy_of(host.columns + host.starts[0], gk_sparse_entries(&host));
        rows.values = arena.copy_of(host.values + host.starts[0], gk_sparse_entries(&host));
        if (!arena.exhausted()) {
            launch_for_items(list_entries, (rows_ + 1) * kWarp, rows, entries, counts);
        }
        return !arena.exhausted();
    }

    // A centre is subtracted only from a column that has no zeros.
    std::vector<double> split_centres(const double *centre, const std::vector<uint32_t> &counts) {
        std::vector<double> subtracted(columns_);
        for (size_t column = 0; column + 1 < columns_; column++) {
            if (counts[column] == rows_) {
                subtracted[column] = centre[column];
            } else if (centre[column] != 0) {
                folded.resize(columns_);
                folded[column] = centre[column];
            }
        }
        return subtracted;
    }

    Bands plan_bands(const std::vector<uint32_t> &counts) const {
        constexpr size_t kColdBytes = size_t(8) << 20;
        size_t least_cell = kLeastCell * lanes_;
        size_t tiles = ceil_div(rows_, kWindow);
        size_t hot = 0;
        size_t hot_entries = 0;
        size_t cold_entries = 0;
        for (uint32_t count : counts) {
            bool is_hot = count >= least_cell * tiles;
            hot += is_hot;
            (is_hot ? hot_entries : cold_entries) += count;
        }
        size_t cold = columns_ - hot;
        size_t tall_tiles = std::min(ceil_div(rows_ * lanes_ * sizeof(double), kColdBytes),
                                     cold_entries / (least_cell * cold + 1) + 1);
        return {{0, hot, 0, tiles, kWindow, hot_entries},
                {hot, cold, tiles * hot, tall_tiles, ceil_div(rows_, tall_tiles), cold_entries}};
    }

    // Overwrites the counts.
    bool rank_columns(Arena &arena, Arena &scratch, uint32_t *counts) {
        SortSpace zeros = {counts, scratch.take<uint32_t>(columns_)};
        SortSpace numbers = {arena.take<uint32_t>(columns_), arena.take<uint32_t>(columns_)};
        if (scratch.exhausted() || arena.exhausted()) {
            return false;
        }
        launch_for_items(count_zeros, columns_, rows_, columns_, zeros.first, numbers.first);
        bool is_sorted = sort_by_key(gpu_, zeros, numbers, columns_, rows_);
        order_ = numbers.first;
        ranks_ = numbers.second;
        launch_for_items(find_ranks, columns_, columns_, order_, ranks_);
        return is_sorted;
    }

    bool build(Arena &arena, Arena &scratch, const gk_logreg_problem &problem) {
        size_t count = round_up(gk_sparse_entries(problem.sparse) + rows_, kChunk);
        if (count + columns_ >= INT32_MAX) {
            return false;
        }
        Entries entries = {count, scratch.take<uint32_t>(count), scratch.take<uint32_t>(count),
                           scratch.take<double>(count)};
        auto *counts = take_zeros<uint32_t>(scratch, columns_);
        if (scratch.exhausted() || !list(*problem.sparse, entries, counts)) {
            return false;
        }
        std::vector<uint32_t> host_counts(columns_);
        download(gpu_, host_counts.data(), counts, columns_);
        bands_ = plan_bands(host_counts);
        size_t cell_count = bands_.cold.end_cell();
        double *subtracted =
            scratch.copy_of(split_centres(problem.centre, host_counts).data(), columns_);
        auto *has_wide = take_zeros<uint32_t>(scratch, 1);
        SortSpace cells = {scratch.take<uint32_t>(count + 1), scratch.take<uint32_t>(count + 1)};
        SortSpace places = {scratch.take<uint32_t>(count), scratch.take<uint32_t>(count)};
        ranked_ = arena.take<double>(columns_ * lanes_);
        cells_ = arena.take<double>(cell_count * lanes_);
        auto *cell_columns = arena.take<uint32_t>(cell_count);
        map_.columns = cell_columns;
        map_.folded = folded.empty() ? nullptr : arena.copy_of(folded.data(), columns_);
        if (!rank_columns(arena, scratch, counts)) {
            return false;
        }
        launch_for_items(find_cell_columns, cell_count, bands_, order_, cell_columns);
        launch_for_items(place_entries, count, entries, rows_, bands_, ranks_, subtracted,
                         cells.first, places.first, has_wide);
        bool are_float32 = download_one(gpu_, has_wide) == 0;
        if (!sort_by_key(gpu_, cells, places, count, cell_count)) {
            return false;
        }
        by_rows_ = {
            gpu_, rows_, columns_, lanes_, {gk_sparse_entries(problem.sparse) + rows_, rows_}};
        by_rows_.build(arena,
                       {count, entries.rows, nullptr, entries.columns, entries.values, are_float32},
                       cells.second);
        by_cells_ = {gpu_, cell_count, rows_, lanes_, {bands_.hot.entries, bands_.hot.columns}};
        by_cells_.build(
            arena, {count, cells.first, places.first, entries.rows, entries.values, are_float32},
            cells.second);
        return true;
    }

    gk_gpu *gpu_;
    size_t rows_;
    size_t columns_;
    size_t lanes_;
    Bands bands_ = {};
    EntryMap map_;
    SparseMatrix by_rows_ = {};
    SparseMatrix by_cells_ = {};
    uint32_t *order_ = nullptr; // the column of each rank
    uint32_t *ranks_ = nullptr;
    double *ranked_ = nullptr; // a vector by column, in that order
    double *cells_ = nullptr;
};

} // namespace

std::unique_ptr<Products> make_sparse_products(Arena &arena, const gk_logreg_problem &problem,
                                               const double *units) {
    return std::make_unique<SparseProducts>(arena, problem, units);
}

// An entry takes 32 bytes while it is sorted, under 2 of CUB's and of its chunk's, and 12 in each
// matrix. A cell or a piece has a sum and two numbers.
size_t sparse_products_bytes(const gk_logreg_problem &problem, size_t lanes) {
    constexpr size_t kEntryBytes = 58;
    constexpr size_t kColumnBytes = 32;
    size_t rows = problem.rows.count;
    size_t columns = problem.rows.width + 1;
    size_t entries = round_up(gk_sparse_entries(problem.sparse) + rows, kChunk);
    size_t cells = entries / (kLeastCell * lanes) + columns;
    size_t pieces = rows + cells + 2 * (entries / kChunk + 1);
    return entries * kEntryBytes + columns * kColumnBytes + rows * sizeof(uint32_t) +
           (columns + cells + pieces) * (lanes + 1) * sizeof(double);
}

} // namespace gk
