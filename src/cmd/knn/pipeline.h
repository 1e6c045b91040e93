// Searches one batch of queries while the next is read and the answers to the last are written.
#ifndef GK_CMD_KNN_PIPELINE_H
#define GK_CMD_KNN_PIPELINE_H

#include "algo/knn/search_verify.h"
#include "cmd/knn/distance_plot.h"
#include "cmd/knn/query_feed.h"
#include "cmd/knn/writer.h"

typedef struct {
    gk_search_totals search;
    size_t skipped;         // queries
    gk_stage_times seconds; // spent waiting for queries, and writing beside the search
} gk_pipeline_totals;

typedef struct {
    gk_search *search;
    const gk_search_options *options;
    const gk_feature_space *space;
    gk_query_feed *feed;       // NULL when the queries are the reference
    const gk_table *reference; // its ids and labels, from gk_table_directory
    const bool *left_out;      // the same array as in gk_search_reference
    gk_answer_writer *writer;
    gk_output *output;
    gk_verifier *verifier;
    gk_distance_plot *plot; // may be NULL
    bool verbose;

    // Totals up to the answers being written. Until the end only the writing thread touches them,
    // as that is the thread that meets a closed pipe and must then write the report.
    gk_pipeline_totals totals;
} gk_pipeline;

// Returns when every answer has been given to the writer.
void gk_pipeline_run(gk_pipeline *pipeline);

// What the other ranks do meanwhile: they search their shares for the same queries. Those are the
// reference's rows or, if that is NULL, what rank 0 reads.
void gk_pipeline_follow(gk_search *search, const gk_rows *own_queries);

#endif
