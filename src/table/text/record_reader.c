#include "table/text/record_reader.h"

#include "common/memory.h"
#include "common/sizes.h"
#include "runtime/budget.h"
#include "runtime/parallel.h"
#include "table/text/layout/sample.h"
#include "table/text/layout/text_layout.h"

#include <stdlib.h>

// A pipe is read in rounds, each while the one before is parsed.
enum { ROUND_BYTES = 8 << 20, BATCH_BYTES = 32 << 20, MOST_SHARES = 32 };

// It is also the context of every decoding.
typedef struct {
    gk_input *input;
    const gk_record_parsing *parsing;
    gk_block_list list; // offsets count from the source's first available byte
} text_round;

static void decode_block(const gk_decoding *decoding, gk_block *block, gk_scratch *scratch) {
    const gk_record_parsing *parsing = ((const text_round *)decoding->context)->parsing;
    gk_table_storage *storage = decoding->storage;
    if (!decoding->bytes) {
        block->fault = gk_load_text(parsing->file, block->offset, block->length, &scratch->bytes);
        if (block->fault.message) {
            return;
        }
    }
    const char *text = decoding->bytes ? decoding->bytes + block->offset : scratch->bytes.bytes;
    parsing->parse(decoding, text, block, scratch);
    if (storage->options->keep_text) {
        memcpy((char *)storage->kept_text.start + block->kept_offset, text, block->length);
    }
}

static void parse_blocks(gk_decoding decoding) {
    gk_table_storage *storage = decoding.storage;
    const gk_block_list *list = decoding.list;
    bool keep_text = storage->options->keep_text;
    if (keep_text) {
        gk_region_reserve(&storage->kept_text, storage->kept_bytes + list->bytes);
        storage->kept = gk_grow(storage->kept, &storage->kept_capacity,
                                storage->kept_count + list->count, sizeof(gk_kept_block));
    }
    for (size_t i = 0; keep_text && i < list->count; i++) {
        list->blocks[i].kept_offset = storage->kept_bytes;
        storage->kept_bytes += list->blocks[i].length;
    }
    decoding.decode = decode_block;
    decoding.settle = ((const text_round *)decoding.context)->parsing->settle;
    gk_decode_blocks(&decoding);
    for (size_t i = 0; keep_text && i < list->count; i++) {
        const gk_block *block = &list->blocks[i];
        storage->kept[storage->kept_count++] = (gk_kept_block){
            block->kept_offset, block->length, block->first_row, block->rows, decoding.input, 0};
    }
    free(list->blocks);
}

// Lists the records that have arrived, waiting for more until it has `min_rows` or `max_bytes`.
static void gather(text_round *round, size_t min_rows, size_t max_rows, size_t max_bytes) {
    gk_source *source = round->input->source;
    const gk_record_file *file = &round->parsing->file;
    gk_block_list *list = &round->list;
    *list = (gk_block_list){0};
    // A batch of few rows, each with many results to format, is still shared among the threads.
    size_t block_rows = gk_ceil_div(max_rows, gk_least(2 * gk_thread_count(), MOST_SHARES));
    while (list->rows < max_rows && list->bytes < max_bytes) {
        size_t left = gk_source_available(source) - list->bytes;
        const char *text = gk_source_bytes(source) + list->bytes;
        const char *stop = text + (left < GK_TEXT_BLOCK_BYTES ? left : GK_TEXT_BLOCK_BYTES);
        gk_block block = gk_scan_records(file->dialect, text, stop, text + left,
                                         gk_least(block_rows, max_rows - list->rows));
        block.offset = list->bytes;
        if (block.length > 0) {
            gk_block_list_add(list, block);
        } else if (list->rows < min_rows
                       ? !gk_await_more_text(source, file->ending, left)
                       : left > GK_TEXT_BLOCK_BYTES || !gk_source_fill(source, false)) {
            break;
        }
    }
}

static void gather_round(void *round) {
    gather(round, SIZE_MAX, SIZE_MAX, gk_budget_share(ROUND_BYTES, GK_ROUNDS_IN_BUDGET));
}

static void read_in_rounds(gk_table_storage *storage, gk_input *input,
                           const gk_record_parsing *parsing) {
    text_round next = {.input = input, .parsing = parsing};
    gk_buffer held = {0};
    for (gather_round(&next); next.list.count > 0;) {
        gk_block_list list = next.list;
        const char *text = gk_source_detach(input->source, list.bytes, &held);
        bool last = input->source->ended && gk_source_available(input->source) == 0;
        next.list = (gk_block_list){0};
        parse_blocks((gk_decoding){storage, input, &list, text,
                                   .meanwhile = last ? NULL : gather_round, .context = &next});
    }
    gk_buffer_release(&held);
}

static void read_in_place(gk_table_storage *storage, gk_input *input,
                          const gk_record_parsing *parsing) {
    gk_source *source = input->source;
    uint64_t start = gk_source_offset(source);
    gk_storage_expect(storage, (source->size - gk_least(start, source->size)) / input->row_bytes);
    gk_block_list list = gk_index_text(parsing->file, start, UINT64_MAX);
    parse_blocks(
        (gk_decoding){storage, input, &list, .context = &(text_round){.parsing = parsing}});
    // Anything short of the size is an unfinished record; anything beyond it was added meanwhile.
    gk_source_seek(source, start + list.bytes);
    if (start + list.bytes < source->size) {
        gk_source_fill(source, true);
    }
}

void gk_read_all_records(gk_table_storage *storage, gk_input *input,
                         const gk_record_parsing *parsing) {
    (input->source->random_access ? read_in_place : read_in_rounds)(storage, input, parsing);
    gk_check_text_end(input);
}

bool gk_read_record_batch(gk_table_storage *storage, gk_input *input,
                          const gk_record_parsing *parsing, size_t max_rows) {
    size_t max_bytes = gk_batch_bytes(storage, BATCH_BYTES);
    while (storage->count == 0) {
        text_round round = {.input = input, .parsing = parsing};
        gather(&round, 1, max_rows, max_bytes);
        if (round.list.count == 0) {
            gk_check_text_end(input);
            return false;
        }
        if (parsing->preview) {
            parsing->preview(input, storage->plan, round.list.bytes);
        }
        parse_blocks((gk_decoding){storage, input, &round.list, gk_source_bytes(input->source),
                                   .context = &round});
        gk_source_consume(input->source, round.list.bytes);
    }
    return true;
}
