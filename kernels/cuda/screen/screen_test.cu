// Measures the tensor-core screen's error on the card, against long double on the host.
#include "kernels/cuda/screen/screen.cuh"
#include "testing/card.h"
#include "testing/hard_data.h"
#include "testing/testing.h"

using namespace gk;

namespace {

// With one column in each group, GroupMinima gives every score.
constexpr size_t kColumns = GroupMinima::kGroups;
constexpr size_t kRows = 300;

gk_gpu *gpu;

template <typename T>
std::vector<T> fetch(const T *device, size_t count) {
    std::vector<T> host(count);
    download(gpu, host.data(), device, count);
    return host;
}

// [row][column]
std::vector<float> all_scores(Arena &arena, TensorCores cores, const Sweep &sweep) {
    GroupMinima selection = {arena.take<float>(kRows * kColumns)};
    fill_bytes(selection.minima, kRows * kColumns, 0xff);
    run_screen(gpu, cores, sweep, selection);
    std::vector<float> by_group = fetch(selection.minima, kRows * kColumns);
    std::vector<float> scores(by_group.size());
    for (size_t at = 0; at < scores.size(); at++) {
        unsigned group = at % kColumns;
        scores[at - group + column_of_element(group / 8, group % 8)] = by_group[at];
    }
    return scores;
}

// The first kColumns of `host` are the columns and the rest the rows. Returns the largest error as
// a share of its bound.
double check_bound(TensorCores cores, const gk_rows &host, Ranking ranking, bool in_int8) {
    Arena arena(gpu);
    gk_rows device = arena.copy_of(host);
    bool by_distance = ranking == Ranking::kDistance;
    double *centre = arena.take<double>(host.width);
    Frame frame = fit_frame(gpu, host, by_distance, centre);
    if (in_int8) {
        // As for a search, the rows may lie outside the range of the columns.
        gk_rows reference = host;
        reference.count = kColumns;
        gk_column_stats *stats = gk_column_stats_of(&reference);
        std::optional<Frame> fitted = fit_int8_frame(gpu, stats, host.width, centre);
        free(stats);
        if (!fitted) {
            return 0;
        }
        frame = *fitted;
    }
    auto room_for = [&](size_t count) {
        return in_format_of(frame, allocate_screen_copy(arena, count, host.width, true),
                            host.width);
    };
    Sweep sweep = {room_for(kRows), room_for(kColumns), nullptr, 1};
    sweep.bias = sweep.columns.floor;
    make_screen_copy(device, {kColumns, 1}, frame, ranking, sweep.rows);
    make_screen_copy(device, {}, frame, ranking, sweep.columns);
    std::vector<float> scores = all_scores(arena, cores, sweep);
    std::vector<float> floors = fetch(sweep.rows.floor, round_up(kRows, kTileColumns));
    std::vector<float> row_slacks = fetch(sweep.rows.slack, kRows);
    std::vector<float> column_slacks = fetch(sweep.columns.slack, kColumns);

    double worst = 0;
    for (size_t at = 0; at < scores.size(); at++) {
        size_t row = at / kColumns;
        size_t column = at % kColumns;
        long double truth = 0;
        for (size_t feature = 0; feature < host.width; feature++) {
            long double a = gk_rows_value(&host, kColumns + row, feature);
            long double b = gk_rows_value(&host, column, feature);
            truth += by_distance ? (a - b) * (a - b) / 2 : -a * b;
        }
        truth = truth * frame.scale * frame.scale;
        float bias = floors[bias_slot(row)];
        int whole = 0;
        memcpy(&whole, &bias, sizeof whole);
        long double lower = (in_int8 ? (long double)whole : bias) + scores[at];
        long double slack = (long double)row_slacks[row] + column_slacks[column];
        bool bounded = slack < (in_int8 ? kLargestInt8Bias / 4 : kUnboundedSlack);
        if (bounded || by_distance) {
            GK_CHECK_THAT(lower <= truth, "row %zu, column %zu: %Lg is below its floor %Lg", row,
                          column, truth, lower);
        }
        if (bounded) {
            GK_CHECK_THAT(truth <= lower + 2 * slack, "row %zu, column %zu: %Lg is above %Lg", row,
                          column, truth, lower + 2 * slack);
            worst = std::max(worst, double(fabsl(truth - lower - slack) / slack));
        }
    }
    return worst;
}

void error_stays_within_the_bound(TensorCores cores) {
    double worst = 0;
    double worst_in_int8 = 0;
    uint64_t seed = 0;
    for (int kind = 0; kind < GK_HARD_KINDS; kind++) {
        for (size_t width : {1, 3, 17, 64, 130, 256, 777}) {
            gk_hard_data data = {gk_hard_kind(kind), ++seed % 3 ? GK_FLOAT32 : GK_FLOAT64, seed};
            std::vector<double> values((kColumns + kRows) * width);
            gk_hard_fill(data, 0, kColumns + kRows, width, values.data());
            gk_rows host = {values.data(), data.type, kColumns + kRows, width,
                            nullptr,       nullptr,   nullptr};
            gk_test_context("%s, width %zu, seed %llu", gk_hard_name(data.kind), width,
                            static_cast<unsigned long long>(seed));
            worst = std::max({worst, check_bound(cores, host, Ranking::kDistance, false),
                              check_bound(cores, host, Ranking::kDotProduct, false)});
            worst_in_int8 =
                std::max(worst_in_int8, check_bound(cores, host, Ranking::kDistance, true));
        }
    }
    printf("# largest error: %.3f of the bound, and %.3f in int8\n", worst, worst_in_int8);
    GK_CHECK_THAT(std::min(worst, worst_in_int8) > 0.1,
                  "a bound this loose would make the screen useless");
}

// Truncation is at its worst when all products have one sign and a large one comes first, so that
// each later one loses its last bits. The values are exact in float16, which leaves only that
// error.
void accumulation_stays_within_half_its_allowance(TensorCores cores) {
    gk_test_random random = {7};
    double worst = 0;
    for (size_t width : {16, 128, 1024, 4096}) {
        std::vector<__half> values((kRows + kColumns) * width);
        for (size_t at = 0; at < values.size(); at++) {
            int exponent = at % width == 0 ? 10 : 10 - int(at / width % 16);
            double mantissa = at % width == 0 ? 1 : 2 - gk_test_uniform(&random) / 8;
            values[at] = __float2half(float(ldexp(mantissa, exponent)));
        }
        Arena arena(gpu);
        __half *device = arena.copy_of(values.data(), values.size());
        std::vector<float> bias(kTileColumns, kNeverNearest);
        std::fill_n(bias.begin(), kColumns, 0.0F);
        Sweep sweep = {{device + kColumns * width, nullptr, nullptr, kRows, width},
                       {device, nullptr, nullptr, kColumns, width},
                       arena.copy_of(bias.data(), bias.size()),
                       1};
        std::vector<float> scores = all_scores(arena, cores, sweep);
        std::vector<float> exact(values.size());
        std::transform(values.begin(), values.end(), exact.begin(),
                       [](__half value) { return __half2float(value); });
        for (size_t at = 0; at < scores.size(); at++) {
            long double product = 0;
            for (size_t feature = 0; feature < width; feature++) {
                product += (long double)exact[(kColumns + at / kColumns) * width + feature] *
                           exact[at % kColumns * width + feature];
            }
            auto share =
                double(fabsl(product + scores[at]) / (product * accumulation_error(width)));
            GK_CHECK_THAT(share <= 0.5, "width %zu, pair %zu: %g of the allowance", width, at,
                          share);
            worst = std::max(worst, share);
        }
    }
    printf("# largest accumulation error: %.3f of the allowance\n", worst);
}

void run(void (*test)(TensorCores), const char *name) {
    for (TensorCores cores : {TensorCores::kPortable, TensorCores::kHopper}) {
        bool hopper = cores == TensorCores::kHopper;
        gk_test_begin();
        bool has_card = gk_test_has_card(gpu);
        if (has_card && hopper && !gk_gpu_is_hopper(gpu)) {
            gk_test_skip("the card is not a Hopper");
        } else if (has_card) {
            use(gpu);
            test(cores);
        }
        gk_test_end("%s on %s", name, hopper ? "cuda-sm90" : "cuda-mma");
    }
}

} // namespace

int main() {
    gpu = gk_gpu_start(0);
    run(error_stays_within_the_bound, "error_stays_within_the_bound");
    run(accumulation_stays_within_half_its_allowance,
        "accumulation_stays_within_half_its_allowance");
    gk_gpu_stop(gpu);
    return gk_test_finish();
}
