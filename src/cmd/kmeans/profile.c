#include "cmd/kmeans/profile.h"

#include "common/memory.h"
#include "common/number.h"
#include "io/output.h"
#include "rows/row_access.h"
#include "rows/spread.h"
#include "runtime/parallel.h"
#include "table/write/cell_writer.h"

#include <stdlib.h>

typedef struct {
    gk_rows rows; // unscaled
    const double *weights;
    const gk_kmeans_result *result;
    size_t tasks;
    gk_wide *sums; // for each cluster and then for all: each feature's, and last the weight's
} profile;

static gk_wide *sums_of(const profile *job, size_t cluster) {
    return job->sums + cluster * (job->rows.width + 1);
}

// A cluster's rows are added by one task and in order, so no digit depends on threads or ranks.
static void sum_clusters(void *context, size_t task, size_t worker) {
    (void)worker;
    const profile *job = context;
    size_t width = job->rows.width;
    double *scratch = gk_alloc(width, sizeof *scratch);
    for (size_t row = 0; row < job->rows.count; row++) {
        if (job->result->labels[row] % job->tasks != task) {
            continue;
        }
        gk_wide *sums = sums_of(job, job->result->labels[row]);
        const double *values = gk_rows_view(&job->rows, row, 1, scratch);
        double weight = job->weights ? job->weights[row] : 1;
        for (size_t column = 0; column < width; column++) {
            sums[column] = gk_wide_add(sums[column], weight * values[column]);
        }
        sums[width] = gk_wide_add(sums[width], weight);
    }
    free(scratch);
}

static void sum_rows(profile *job) {
    size_t k = job->result->k;
    size_t bytes = k * (job->rows.width + 1) * sizeof(gk_wide);
    gk_take_turn(job->rows.spread, job->sums, bytes);
    gk_parallel_for(job->tasks, sum_clusters, job);
    gk_pass_turn(job->rows.spread, job->sums, bytes);
    gk_wide *all = sums_of(job, k);
    for (size_t cluster = 0; cluster < k; cluster++) {
        const gk_wide *own = sums_of(job, cluster);
        for (size_t at = 0; at <= job->rows.width; at++) {
            all[at] = gk_wide_add(gk_wide_add(all[at], own[at].high), own[at].low);
        }
    }
}

typedef struct {
    size_t feature;
    double mean;
    double overall;
    double z;
} trait;

static int most_distinctive_first(const void *left, const void *right) {
    const trait *a = left;
    const trait *b = right;
    if (fabs(a->z) != fabs(b->z)) {
        return fabs(a->z) > fabs(b->z) ? -1 : 1;
    }
    return (a->feature > b->feature) - (a->feature < b->feature);
}

static void list_traits(const profile *job, size_t cluster, const gk_column_stats *columns,
                        trait *traits) {
    size_t width = job->rows.width;
    const gk_wide *own = sums_of(job, cluster);
    const gk_wide *all = sums_of(job, job->result->k);
    for (size_t at = 0; at < width; at++) {
        double mean = gk_wide_divide(own[at], own[width]);
        double overall = gk_wide_divide(all[at], all[width]);
        double z = (mean - overall) / columns[at].deviation;
        traits[at] = (trait){at, mean, overall, isfinite(z) ? z : 0};
    }
    qsort(traits, width, sizeof *traits, most_distinctive_first);
}

static void add_number(gk_buffer *line, double value) {
    gk_buffer_add_byte(line, ',');
    gk_add_number_cell(line, &GK_PLAIN_STYLE, value);
}

void gk_write_profile(const char *path, const gk_kmeans_input *input,
                      const gk_kmeans_result *result, bool escape_formulas) {
    size_t width = input->space.rows.width;
    profile job = {input->space.rows, input->weights, result, gk_thread_count(),
                   gk_alloc_zeroed(result->k + 1, (width + 1) * sizeof(gk_wide))};
    job.rows.shift = job.rows.scale = job.rows.norms = NULL;
    gk_column_stats *columns = gk_column_stats_of(&job.rows);
    sum_rows(&job);

    gk_style style = GK_PLAIN_STYLE;
    style.escape_formulas = escape_formulas;
    trait *traits = gk_alloc(width, sizeof *traits);
    gk_buffer line = {0};
    gk_output *output = gk_output_open(path);
    gk_output_text(output, "cluster,size,share,feature,mean,overall,z\n");
    for (size_t cluster = 0; cluster < result->k; cluster++) {
        gk_wide weight = sums_of(&job, cluster)[width];
        char share[GK_NUMBER_SIZE];
        gk_format_result(share, gk_wide_divide(weight, sums_of(&job, result->k)[width]));
        list_traits(&job, cluster, columns, traits);
        for (size_t at = 0; weight.high > 0 && at < width; at++) {
            const char *name = input->names[traits[at].feature];
            line.length = 0;
            gk_add_text_cell(&line, &style, name, strlen(name));
            add_number(&line, traits[at].mean);
            add_number(&line, traits[at].overall);
            add_number(&line, traits[at].z);
            gk_output_printf(output, "%zu,%zu,%s,%s\n", cluster, result->sizes[cluster], share,
                             gk_buffer_text(&line));
        }
    }
    gk_output_close(output);
    gk_buffer_release(&line);
    free(traits);
    free(columns);
    free(job.sums);
}
