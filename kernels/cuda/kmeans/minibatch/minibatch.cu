// A step is a few kernels that need nothing from the host, so the card runs a round without a
// pause.
#include "kernels/cuda/kmeans/minibatch/minibatch.cuh"

#include "kernels/cuda/kmeans/minibatch/steps.cuh"

#include <memory>

namespace gk {
namespace {

using minibatch::Job;

// Hands out a loan's room while it lasts, which keeps the start from raising the job's peak.
class Room {
  public:
    Room(gk_gpu *gpu, const gk_card_loan *loan)
        : gpu_(gpu), arena_(gpu), next_(loan ? static_cast<char *>(loan->room) : nullptr),
          left_(loan ? loan->room_bytes : 0) {}

    template <typename T>
    T *take(size_t count) {
        constexpr size_t kAlignment = 256;
        size_t bytes = round_up(count * sizeof(T), kAlignment);
        if (bytes > left_) {
            return arena_.take<T>(count);
        }
        next_ += bytes;
        left_ -= bytes;
        return reinterpret_cast<T *>(next_ - bytes);
    }

    template <typename T>
    T *take_filled(size_t count, int byte) {
        T *values = take<T>(count);
        if (values) {
            fill_bytes(values, count, byte);
        }
        return values;
    }

    // Null for null.
    template <typename T>
    T *copy_of(const T *host, size_t count) {
        T *values = host ? take<T>(count) : nullptr;
        if (values) {
            upload(gpu_, values, host, count);
        }
        return values;
    }

    bool exhausted() const {
        return arena_.exhausted();
    }

  private:
    gk_gpu *gpu_;
    Arena arena_;
    char *next_;
    size_t left_;
};

struct State {
    gk_gpu *gpu;
    TensorCores cores;
    Room room;
    Job job = {};
    gk_relocation *relocations;
    gk_cluster_summary *taken_summaries;

    State(const gk_minibatch_problem &problem, TensorCores cores)
        : gpu(problem.gpu), cores(cores), room(gpu, problem.loan) {
        gk_coreset coreset = problem.coreset;
        size_t k = problem.k;
        size_t pitch = gk_point_pitch(&problem.format);
        size_t bytes = gk_point_bytes(&problem.format);
        size_t batch = coreset.count - gk_batch_start(&coreset, coreset.batches - 1);
        job.format = problem.format;
        job.pitch = unsigned(pitch);
        job.k = unsigned(k);
        job.spherical = problem.spherical;
        job.key = coreset.key;
        job.format.centre = room.copy_of(problem.format.centre, problem.format.width);

        job.points = room.take<char>(coreset.count * bytes);
        job.weights = room.copy_of(coreset.weights, coreset.count);
        job.candidates = room.take<uint32_t>(coreset.count * GK_CANDIDATES);

        job.clusters = room.take_filled<gk_minibatch_cluster>(k, 0);
        job.summaries = room.take_filled<gk_cluster_summary>(k, 0);
        job.means = room.take_filled<float>(k * pitch, 0);
        job.centroids = room.take<char>(k * bytes);
        job.covariances = room.take<float>(k * pitch);
        job.axes = room.take_filled<int8_t>(k * pitch, 0);
        relocations = room.take<gk_relocation>(k);
        taken_summaries = room.take<gk_cluster_summary>(k);

        job.order = room.take<uint32_t>(k);
        job.dealt = room.take_filled<char>(round_up(k, minibatch::kFloat32Tile) * bytes, 0);
        job.biases = room.take<int>(round_up(k, kTileColumns));
        job.swept.keys = room.take_filled<unsigned long long>(batch * GK_CANDIDATES, 0xff);
        job.visits = room.take<gk_visit_record>(batch);
        job.counts = room.take_filled<uint32_t>(k, 0);
        job.starts = room.take<uint32_t>(k);
        job.ends = room.take<uint32_t>(k);
        job.listed = room.take_filled<uint32_t>(1, 0);
        job.members = room.take<uint32_t>(2 * batch);

        coreset.rows = problem.points ? nullptr : room.copy_of(coreset.rows, coreset.count);
        if (room.exhausted()) {
            return;
        }
        if (problem.points) {
            upload_bytes(gpu, job.points, problem.points, coreset.count * bytes);
        } else {
            make_points(job, problem.loan->rows, coreset);
        }
    }
};

State &enter(void *state) {
    auto &entered = *static_cast<State *>(state);
    use(entered.gpu);
    return entered;
}

template <TensorCores kCores>
void *open(const gk_minibatch_problem *problem) {
    use(problem->gpu);
    auto state = std::make_unique<State>(*problem, kCores);
    return state->room.exhausted() ? nullptr : state.release();
}

void close(void *state) {
    delete &enter(state);
}

void relocate(void *opaque, const gk_relocation *relocations, size_t count) {
    State &state = enter(opaque);
    if (count > 0) {
        upload(state.gpu, state.relocations, relocations, count);
        relocate_clusters(state.job, state.relocations, count);
    }
}

void step(void *opaque, const gk_minibatch_step *step) {
    State &state = enter(opaque);
    if (step->sweeps) {
        sweep(state.gpu, state.cores, state.job, *step);
    }
    find_members(state.job, *step);
    update_clusters(state.job, *step);
}

void summarise(void *opaque, gk_cluster_summary *summaries) {
    State &state = enter(opaque);
    take_summaries(state.job, state.taken_summaries);
    download(state.gpu, summaries, state.taken_summaries, state.job.k);
}

void get_means(void *opaque, float *means) {
    State &state = enter(opaque);
    download(state.gpu, means, state.job.means, size_t(state.job.k) * state.job.pitch);
}

template <TensorCores kCores>
constexpr gk_minibatch_kernel kKernel = {open<kCores>, close, relocate, step, summarise, get_means};

} // namespace

const gk_minibatch_kernel kMinibatchOnHopper = kKernel<TensorCores::kHopper>;
const gk_minibatch_kernel kMinibatchAnywhere = kKernel<TensorCores::kPortable>;

} // namespace gk
