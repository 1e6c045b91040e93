// runtime/transport.h on MPI. It calls nothing of gk's, so that it can be a library of its own.
#include "runtime/transport.h"

#include <fcntl.h>
#include <mpi.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DATA_TAG, NOTICE_TAG };

static int own_rank;

static void find_place(MPI_Comm ranks, size_t *rank, size_t *count) {
    int value = 0;
    MPI_Comm_rank(ranks, &value);
    *rank = (size_t)value;
    MPI_Comm_size(ranks, &value);
    *count = (size_t)value;
}

static const char *start(gk_rank_place *place) {
    // Open MPI 4 would bury gk's one line of error under a page about aborting. In Open MPI 5 that
    // page is the launcher's, and no rank can stop it.
    setenv("OMPI_MCA_orte_execute_quiet", "1", 0);
    int threads = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &threads);
    if (threads < MPI_THREAD_MULTIPLE) {
        return "this MPI library lacks MPI_THREAD_MULTIPLE";
    }
    MPI_Comm node;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    find_place(MPI_COMM_WORLD, &place->rank, &place->count);
    find_place(node, &(size_t){0}, &place->count_on_node);
    MPI_Comm_free(&node);
    own_rank = (int)place->rank;
    return NULL;
}

static void finish(int status) {
    MPI_Finalize();
#ifdef MPICH
    // It takes leave of its launcher in an exit handler. A rank that ends without that is taken to
    // have crashed, and the others are killed.
    exit(status);
#endif
    (void)status;
}

// MPICH's launcher drops whatever it has not read when a job aborts, which would be the reason.
static void wait_until_read(int descriptor) {
    enum { PAUSE_MICROSECONDS = 1000, MOST_PAUSES = 5000 };
    struct stat file;
    if (fstat(descriptor, &file) != 0 || !S_ISFIFO(file.st_mode)) {
        return;
    }
    for (int pauses = 0, unread = 0;
         pauses < MOST_PAUSES && ioctl(descriptor, FIONREAD, &unread) == 0 && unread > 0;
         pauses++) {
        usleep(PAUSE_MICROSECONDS);
    }
}

static void abort_job(int status) {
    wait_until_read(STDERR_FILENO);
    // gk has said why, and MPICH would add a line of its own.
    dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
    MPI_Abort(MPI_COMM_WORLD, status);
}

static void broadcast(void *bytes, size_t length, size_t from) {
    MPI_Bcast(bytes, (int)length, MPI_BYTE, (int)from, MPI_COMM_WORLD);
}

// MPI_Allreduce may round a sum differently on each rank.
static void add_numbers(double *values, int count) {
    MPI_Reduce(own_rank == 0 ? MPI_IN_PLACE : values, values, count, MPI_DOUBLE, MPI_SUM, 0,
               MPI_COMM_WORLD);
    MPI_Bcast(values, count, MPI_DOUBLE, 0, MPI_COMM_WORLD);
}

static void reduce(void *values, size_t count, gk_reduction how) {
    if (how == GK_ADD_NUMBERS) {
        add_numbers(values, (int)count);
    } else if (how == GK_ADD_INTEGERS) {
        MPI_Allreduce(MPI_IN_PLACE, values, (int)count, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    } else if (how == GK_MERGE_BYTES) {
        MPI_Allreduce(MPI_IN_PLACE, values, (int)count, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD);
    } else {
        MPI_Allreduce(MPI_IN_PLACE, values, (int)count, MPI_DOUBLE,
                      how == GK_LEAST_NUMBER ? MPI_MIN : MPI_MAX, MPI_COMM_WORLD);
    }
}

// Synchronous, so that what many ranks send cannot pile up in the memory of one.
static void send_to(size_t to, const void *bytes, size_t length) {
    MPI_Ssend(bytes, (int)length, MPI_BYTE, (int)to, DATA_TAG, MPI_COMM_WORLD);
}

static void receive_from(size_t from, void *bytes, size_t length) {
    MPI_Recv(bytes, (int)length, MPI_BYTE, (int)from, DATA_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void post_notice(const void *bytes, size_t length) {
    MPI_Send(bytes, (int)length, MPI_BYTE, 0, NOTICE_TAG, MPI_COMM_WORLD);
}

static bool take_notice(void *bytes, size_t room) {
    int arrived = 0;
    MPI_Message notice;
    MPI_Improbe(MPI_ANY_SOURCE, NOTICE_TAG, MPI_COMM_WORLD, &arrived, &notice, MPI_STATUS_IGNORE);
    if (arrived) {
        MPI_Mrecv(bytes, (int)room, MPI_BYTE, &notice, MPI_STATUS_IGNORE);
    }
    return arrived;
}

const gk_transport gk_transport_2 = {
#ifdef MPICH
    .fatal_launcher = "OMPI_COMM_WORLD_SIZE",
#endif
    .start = start,
    .finish = finish,
    .abort = abort_job,
    .broadcast = broadcast,
    .reduce = reduce,
    .send = send_to,
    .receive = receive_from,
    .post_notice = post_notice,
    .take_notice = take_notice,
};
