// What a process can tell, without MPI, of an mpirun or srun that started it.
#ifndef GK_RUNTIME_HOST_LAUNCHER_H
#define GK_RUNTIME_HOST_LAUNCHER_H

#include <stdbool.h>
#include <stddef.h>

// How many processes it started; 1 where there is no launcher.
size_t gk_launched_count(void);

// Whether standard output is the launcher's, where it mixes that of all its processes, and not a
// file or a pipe that a script on this rank chose.
bool gk_output_goes_to_launcher(void);

#endif
