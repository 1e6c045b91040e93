#include "runtime/host/launcher.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// The variable in which Open MPI, MPICH and its kin, or srun gives the count; NULL if none is set.
// srun comes last, since the others use it to start their own daemons.
static const char *count_variable(void) {
    static const char *const names[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
    for (size_t at = 0; at < sizeof names / sizeof *names; at++) {
        if (getenv(names[at])) {
            return names[at];
        }
    }
    return NULL;
}

size_t gk_launched_count(void) {
    const char *variable = count_variable();
    const char *value = variable ? getenv(variable) : NULL;
    long count = value ? strtol(value, NULL, 10) : 1;
    return count > 1 ? (size_t)count : 1;
}

// What follows `key` in the first record of /proc/PROCESS/FILE that begins with it, as a number; 0
// if there is none.
static long number_in_proc(long process, const char *file, int record_end, const char *key) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%ld/%s", process, file);
    FILE *records = fopen(path, "re");
    if (!records) {
        return 0;
    }
    long number = 0;
    char *record = NULL;
    size_t capacity = 0;
    while (number == 0 && getdelim(&record, &capacity, record_end, records) > 0) {
        if (strncmp(record, key, strlen(key)) == 0) {
            number = strtol(record + strlen(key), NULL, 10);
        }
    }
    free(record);
    fclose(records);
    return number;
}

// The process that the launcher started is the earliest ancestor that was given the count.
static long launched_process(const char *variable) {
    char key[32];
    snprintf(key, sizeof key, "%s=", variable);
    long process = getpid();
    for (long parent = getppid(); number_in_proc(parent, "environ", '\0', key) > 0;) {
        process = parent;
        parent = number_in_proc(process, "status", '\n', "PPid:");
    }
    return process;
}

bool gk_output_goes_to_launcher(void) {
    const char *variable = count_variable();
    struct stat own;
    // A terminal for input means a person at a shell, as under srun --pty.
    if (!variable || isatty(STDIN_FILENO) || fstat(STDOUT_FILENO, &own) != 0 ||
        !(S_ISFIFO(own.st_mode) || S_ISSOCK(own.st_mode) || isatty(STDOUT_FILENO))) {
        return false;
    }
    char path[64];
    snprintf(path, sizeof path, "/proc/%ld/fd/1", launched_process(variable));
    struct stat given;
    return stat(path, &given) == 0 && given.st_dev == own.st_dev && given.st_ino == own.st_ino;
}
