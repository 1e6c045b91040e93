#include "cmd/cli/launch.h"

#include "common/error.h"
#include "io/output.h"
#include "runtime/host/launcher.h"
#include "runtime/ranks.h"

#include <string.h>

void gk_check_launch(const gk_options *options, const gk_tool *tool) {
    size_t launched = gk_launched_count();
    if (gk_ranks_have_joined() && options->no_mpi) {
        gk_fail_usage("give --mpi or --no-mpi, not both");
    }
    bool prints = gk_output_is_standard(options->output) || gk_output_is_stream(options->output);
    if (!gk_ranks_have_joined() && !options->no_mpi && launched > 1 && prints &&
        gk_output_goes_to_launcher()) {
        gk_fail(GK_EXIT_USAGE,
                "%zu processes were started, and their results would be mixed in one output; %s, "
                "or say --no-mpi if that is meant",
                launched,
                tool->shared_flags & GK_FLAGS_RANKS ? "say --mpi and -o to make them one job"
                                                    : "this tool has no --mpi, so start one");
    }
}

void gk_check_output_of_ranks(gk_argument output) {
    if (gk_ranks_have_joined() && gk_output_is_stream(output.text)) {
        gk_fail(GK_EXIT_USAGE,
                "under --mpi, give %s a file, since mpirun does not report a failure to write its "
                "own output",
                strcmp(output.flag, "--output") == 0 ? "-o" : output.flag);
    }
}
