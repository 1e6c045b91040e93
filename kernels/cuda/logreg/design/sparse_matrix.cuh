// A sparse matrix on the card, and its product with a vector.
//
// An output may have one entry or millions, so work is dealt out in chunks of so many entries,
// whatever outputs they belong to (as in CSR5: Liu and Vinter, 2015). The entries that an output
// has in one chunk are a piece. One kernel sums each piece and another each output's pieces, so no
// sum depends on the order in which blocks run.
#pragma once

#include "kernels/cuda/logreg/design/products.cuh"

namespace gk {

constexpr int kLaneEntries = 4;
constexpr size_t kChunk = kLaneEntries * kWarp;
constexpr size_t kWindow = 16384;

// Entry e has outputs[e], and the input and the value at places[e], or at e if that is null. The
// outputs rise, and the last chunk is filled up with entries for the output after the last.
struct SortedEntries {
    size_t count;
    const uint32_t *outputs;
    const uint32_t *places;
    const uint32_t *inputs;
    const double *values;
    bool are_float32; // it holds every value exactly
};

// The first so many entries are in tiles of so many outputs each. Tile t reads mostly from the t-th
// run of kWindow inputs, which is then kept in shared memory.
struct Tiles {
    size_t entries;
    size_t outputs;
};

// What to take in place of an entry. The arrays have a value for each column of the design.
struct EntryMap {
    gk_entry_map map = GK_VALUES;
    const uint32_t *columns = nullptr; // of each output
    const double *folded = nullptr;    // may be null
    const double *units = nullptr;
};

struct SparseMatrix {
    gk_gpu *gpu;
    size_t output_count;
    size_t input_count;
    size_t lanes; // of both vectors
    Tiles tiles;

    size_t chunks = 0;
    size_t pieces = 0;
    uint32_t *inputs = nullptr; // with the top bit set in the last of each piece
    float *narrow_values = nullptr;
    double *wide_values = nullptr;     // one of these two is null
    uint32_t *chunk_pieces = nullptr;  // the first of each
    uint32_t *output_pieces = nullptr; // the same, and then one more
    uint32_t *piece_starts = nullptr;  // their entries, likewise
    uint32_t *piece_outputs = nullptr;
    double *piece_sums = nullptr;

    // Sets all but the first paragraph, or leaves the arena exhausted. `scratch` has room for one
    // more number than there are entries.
    void build(Arena &arena, const SortedEntries &entries, uint32_t *scratch);

    void multiply(const EntryMap &map, const double *in, double *out) const;
};

// Two arrays of the same length, between which a sort moves its items. The first holds them.
using SortSpace = std::pair<uint32_t *, uint32_t *>;

// A stable sort by keys that are at most `most_key`. False if the card is full.
bool sort_by_key(gk_gpu *gpu, SortSpace &keys, SortSpace &items, size_t count, size_t most_key);

} // namespace gk
