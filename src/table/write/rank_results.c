#include "table/write/rank_results.h"

#include "common/memory.h"
#include "common/sizes.h"
#include "io/buffer.h"
#include "rows/spread.h"
#include "runtime/region.h"

#include <stdint.h>
#include <stdlib.h>

enum { PIECE_BYTES = 1 << 20 };

void gk_write_in_rank_order(const char *bytes, size_t length,
                            void (*write)(void *context, const char *bytes, size_t length),
                            void *context) {
    gk_spread *spread = gk_spread_of(length);
    for (size_t done = 0; gk_rank() > 0 && done < length; done += PIECE_BYTES) {
        gk_rank_send(0, bytes + done, gk_least(length - done, PIECE_BYTES));
    }
    char *piece = gk_alloc(PIECE_BYTES, 1);
    for (size_t rank = 1; gk_rank() == 0 && rank < gk_rank_count(); rank++) {
        size_t end = spread->starts[rank + 1];
        for (size_t done = spread->starts[rank]; done < end; done += PIECE_BYTES) {
            gk_rank_receive(rank, piece, gk_least(end - done, PIECE_BYTES));
            write(context, piece, gk_least(end - done, PIECE_BYTES));
        }
    }
    free(piece);
    gk_spread_free(spread);
}

typedef struct {
    gk_result_type type;
    size_t length;
} heading;

// Texts travel end to end, each with its NUL.
static void send_part(size_t rank, const gk_result *result, size_t first, size_t count) {
    size_t size = result->type == GK_RESULT_UINT32 ? sizeof(uint32_t) : sizeof(double);
    heading head = {result->type, count * size};
    const char *bytes = (const char *)result->values + first * size;
    gk_buffer texts = {0};
    for (size_t row = first; result->type == GK_RESULT_TEXT && row < first + count; row++) {
        const char *text = ((const char *const *)result->values)[row];
        gk_will_touch(text);
        gk_buffer_add(&texts, text, strlen(text) + 1);
        bytes = texts.bytes;
        head.length = texts.length;
    }
    gk_rank_send(rank, &head, sizeof head);
    gk_rank_send(rank, bytes, head.length);
    gk_buffer_release(&texts);
}

static void *receive_part(size_t count, gk_result *result) {
    heading head;
    gk_rank_receive(0, &head, sizeof head);
    size_t pointers = head.type == GK_RESULT_TEXT ? count : 0;
    const char **memory = gk_alloc_big(pointers * sizeof *memory + head.length, 1);
    char *bytes = (char *)(memory + pointers);
    gk_rank_receive(0, bytes, head.length);
    for (size_t row = 0; row < pointers; row++) {
        memory[row] = bytes;
        bytes += strlen(bytes) + 1;
    }
    *result = (gk_result){head.type, memory, 1};
    return memory;
}

gk_dealt_results gk_deal_results(const gk_rows *rows, const gk_result *results, size_t count) {
    gk_dealt_results dealt = {gk_alloc(count, sizeof(gk_result)), count,
                              gk_alloc_zeroed(count, sizeof(void *))};
    const size_t *starts = rows->spread->starts;
    for (size_t column = 0; column < count; column++) {
        if (!results) {
            dealt.memory[column] = receive_part(rows->count, &dealt.columns[column]);
            continue;
        }
        dealt.columns[column] = results[column];
        for (size_t rank = 1; rank < gk_rank_count(); rank++) {
            send_part(rank, &results[column], starts[rank], starts[rank + 1] - starts[rank]);
        }
    }
    return dealt;
}

void gk_dealt_results_free(gk_dealt_results *dealt) {
    for (size_t column = 0; column < dealt->count; column++) {
        gk_free_big(dealt->memory[column]);
    }
    free(dealt->memory);
    free(dealt->columns);
}
