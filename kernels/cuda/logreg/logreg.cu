// The CUDA back ends for logistic regression: which passes each is made of.
#include "kernels/cuda/logreg/logreg.cuh"

#include "kernels/cuda/back_ends.h"
#include "kernels/cuda/logreg/product_f64.cuh"
#include "kernels/cuda/logreg/vectors.cuh"

namespace gk {

Examples copy_rows(Arena &arena, const gk_logreg_problem &problem) {
    Examples examples = {problem, nullptr, gk_score_count(problem.classes),
                         gk_logreg_pitch(&problem)};
    std::vector<double> centre(problem.centre, problem.centre + problem.rows.width);
    centre.push_back(-1);
    centre.resize(padded_centre_size(problem.rows.width));
    examples.rows = arena.copy_of(problem.rows);
    examples.stored_centre = examples.centre = arena.copy_of(centre.data(), centre.size());
    return examples;
}

Parts::Parts(Arena &arena, const Examples &examples, size_t gradient_parts, size_t fit_parts)
    : gradients(take_zeros<double>(arena, gradient_parts * examples.length())),
      fits(arena.take<gk_fit>(fit_parts + 1)), gradient_count(gradient_parts),
      fit_count(fit_parts) {}

gk_fit Parts::sum(const Examples &examples, double *gradient) const {
    static_assert(sizeof(gk_fit) == 2 * sizeof(double), "a fit is summed as two numbers");
    if (gradient) {
        sum_parts(gradients, gradient_count, examples.length(), gradient);
    }
    sum_parts(&fits->loss, fit_count, 2, &fits[fit_count].loss);
    return download_one(examples.gpu, fits + fit_count);
}

namespace {

enum class Kind { kNarrow, kTf32, kDirect, kPortable, kHopper };

struct Trainer {
    Arena arena;
    Examples examples;
    std::unique_ptr<Pass> exact;
    std::unique_ptr<Pass> inexact; // may be null
    EpochSpace epoch_space;

    explicit Trainer(gk_gpu *gpu) : arena(gpu) {}
};

Examples copy_examples(Arena &arena, const gk_logreg_problem &problem) {
    Examples examples = copy_rows(arena, problem);
    examples.labels = arena.copy_of(problem.labels, problem.rows.count);
    examples.weights = arena.copy_of(problem.weights, problem.rows.count);
    return examples;
}

template <Kind kKind>
void *open(const gk_logreg_problem *problem) {
    use(problem->gpu);
    auto trainer = std::make_unique<Trainer>(problem->gpu);
    Arena &arena = trainer->arena;
    const Examples &examples = trainer->examples = copy_examples(arena, *problem);
    auto centred = [&](PassMaker *make) {
        return gk_fits_float32(examples.rows.type)
                   ? make_recentred_pass(arena, examples, problem->centre, make)
                   : make(arena, examples);
    };
    bool is_fused = kKind == Kind::kNarrow || kKind == Kind::kTf32;
    trainer->exact = centred(!is_fused               ? make_direct_pass
                             : examples.classes == 2 ? make_binary_pass
                                                     : make_few_class_pass);
    if (problem->replicas > 0) {
        trainer->epoch_space = EpochSpace(arena, examples);
    } else if (kKind == Kind::kTf32) {
        trainer->inexact = centred(make_tf32_pass);
    } else if (kKind == Kind::kPortable || kKind == Kind::kHopper) {
        trainer->inexact = make_tensor_pass(arena, examples,
                                            kKind == Kind::kHopper ? TensorCores::kHopper
                                                                   : TensorCores::kPortable);
    }
    GK_CUDA(cudaStreamSynchronize(nullptr));
    return arena.exhausted() ? nullptr : trainer.release();
}

void close(void *state) {
    delete static_cast<Trainer *>(state);
}

gk_fit evaluate(void *state, gk_precision precision, const double *parameters, double *gradient) {
    auto &trainer = *static_cast<Trainer *>(state);
    use(trainer.examples.gpu);
    Pass &pass = precision == GK_EXACT || !trainer.inexact ? *trainer.exact : *trainer.inexact;
    return pass.evaluate(precision, parameters, gradient);
}

void epoch(void *state, const gk_epoch *epoch, double *parameters) {
    auto &trainer = *static_cast<Trainer *>(state);
    use(trainer.examples.gpu);
    run_epoch(trainer.examples, trainer.epoch_space, *epoch, parameters);
}

bool fused_pass_takes(const gk_logreg_problem &problem) {
    return problem.classes == 2 ? problem.rows.width <= kFusedMostWidth
                                : few_class_pass_takes(problem);
}

// SGD is float64 throughout, and on a small problem a float64 pass takes no longer than its
// launches.
bool gains_from_low_precision(const gk_logreg_problem &problem) {
    constexpr double kLeastTensorWork = 2e9;
    double work = double(problem.rows.count) * double(problem.rows.width) *
                  double(round_up(problem.classes, 64));
    return problem.replicas == 0 && work >= kLeastTensorWork;
}

template <Kind kKind>
gk_suitability suits(const gk_logreg_problem *problem) {
    auto verdict = [](bool is_able, bool pays) {
        return !is_able ? GK_UNABLE : pays ? GK_PREFERRED : GK_ABLE;
    };
    bool gains = gains_from_low_precision(*problem);
    switch (kKind) {
    case Kind::kNarrow:
        return verdict(fused_pass_takes(*problem), true);
    case Kind::kTf32:
        return verdict(tf32_pass_takes(*problem), gains && fused_pass_takes(*problem));
    case Kind::kPortable:
    case Kind::kHopper:
        return verdict(problem->classes > 2, gains && problem->classes > product::kFewM);
    case Kind::kDirect:
        break;
    }
    return GK_PREFERRED;
}

template <Kind kKind, gk_precision kRoughest>
constexpr gk_logreg_kernel kKernel = {suits<kKind>, &kCardVectors, kRoughest, open<kKind>,
                                      close,        evaluate,      epoch};

} // namespace
} // namespace gk

const gk_logreg_kernel gk_logreg_narrow_kernel = gk::kKernel<gk::Kind::kNarrow, GK_EXACT>;
const gk_logreg_kernel gk_logreg_tf32_kernel = gk::kKernel<gk::Kind::kTf32, GK_FINE>;
const gk_logreg_kernel gk_logreg_direct_kernel = gk::kKernel<gk::Kind::kDirect, GK_EXACT>;
const gk_logreg_kernel gk_logreg_mma_kernel = gk::kKernel<gk::Kind::kPortable, GK_ROUGH>;
const gk_logreg_kernel gk_logreg_sm90_kernel = gk::kKernel<gk::Kind::kHopper, GK_ROUGH>;
