#include "table/text/text_reader.h"

#include "common/memory.h"
#include "common/sizes.h"
#include "runtime/budget.h"
#include "runtime/parallel.h"
#include "table/text/layout/sample.h"
#include "table/text/layout/text_layout.h"
#include "table/text/notation.h"
#include "table/text/text_index.h"
#include "table/text/text_parser.h"

#include <stdlib.h>

// A pipe is read in rounds, each while the one before is parsed.
enum { ROUND_BYTES = 8 << 20, BATCH_BYTES = 32 << 20, MOST_SHARES = 32 };

typedef struct {
    gk_input *input;
    gk_block_list list; // offsets count from the source's first available byte
} text_round;

static void decode_block(const gk_decoding *decoding, gk_block *block, gk_scratch *scratch) {
    gk_table_storage *storage = decoding->storage;
    if (!block->findings) {
        block->findings = gk_alloc_zeroed(1, sizeof(gk_text_findings));
    }
    if (!decoding->bytes) {
        block->fault = gk_load_text(gk_records_of(decoding->input), block->offset, block->length,
                                    &scratch->bytes);
        if (block->fault.message) {
            return;
        }
    }
    const char *text = decoding->bytes ? decoding->bytes + block->offset : scratch->bytes.bytes;
    gk_parse_text_block(storage, decoding->input, text, block, scratch);
    if (storage->options->keep_text) {
        memcpy((char *)storage->kept_text.start + block->kept_offset, text, block->length);
    }
}

static bool keeps_to_notation(const gk_input *input, const gk_text_findings *found) {
    bool agrees = !found->decimal ||
                  (gk_text_of(input)->decimal ? found->decimal == gk_text_of(input)->decimal
                                              : !found->decimal_is_doubtful);
    for (size_t i = 0; agrees && i < found->unit_count; i++) {
        agrees =
            gk_units_agree(gk_text_of(input)->units[found->units[i].column], found->units[i].unit);
    }
    return agrees;
}

// Knowing now what came before the block, a second decoding finds its first fault.
static void raise_first_fault(const gk_decoding *decoding, const gk_block *block) {
    gk_block again = {
        .offset = block->offset,
        .length = block->length,
        .rows = block->rows,
        .first_row = block->first_row,
        .first_line = block->first_line,
        .kept_offset = block->kept_offset,
        .findings = &(gk_text_findings){.is_next = true},
        .slots = block->slots,
    };
    decoding->decode(decoding, &again, &(gk_scratch){0});
    gk_fault fault = again.fault.message ? again.fault : gk_source_changed(decoding->input->name);
    gk_fault_raise(&fault);
}

static void settle_block(const gk_decoding *decoding, gk_block *block) {
    gk_input *input = decoding->input;
    gk_text_findings *found = block->findings;
    if (!keeps_to_notation(input, found)) {
        raise_first_fault(decoding, block);
    }
    if (found->decimal) {
        gk_text_of(input)->decimal = found->decimal;
    }
    for (size_t i = 0; i < found->unit_count; i++) {
        uint32_t *known = &gk_text_of(input)->units[found->units[i].column];
        *known = gk_unit_after(*known, found->units[i].unit);
    }
    if (found->empty_row_line > 0 && !block->fault.message) {
        gk_note_empty_row(input, decoding->storage->options, found->empty_row_line, false);
    }
    free(found->units);
    free(found);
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
    decoding.settle = settle_block;
    gk_decode_blocks(&decoding);
    for (size_t i = 0; keep_text && i < list->count; i++) {
        const gk_block *block = &list->blocks[i];
        storage->kept[storage->kept_count++] = (gk_kept_block){
            block->kept_offset, block->length, block->first_row, block->rows, decoding.input};
    }
    free(list->blocks);
}

// Lists the records that have arrived, waiting for more until it has `min_rows` or `max_bytes`.
static void gather(text_round *round, size_t min_rows, size_t max_rows, size_t max_bytes) {
    gk_source *source = round->input->source;
    const gk_text_layout *layout = gk_layout_of(round->input);
    gk_block_list *list = &round->list;
    *list = (gk_block_list){0};
    // A batch of few rows, each with many results to format, is still shared among the threads.
    size_t block_rows = gk_ceil_div(max_rows, gk_least(2 * gk_thread_count(), MOST_SHARES));
    while (list->rows < max_rows && list->bytes < max_bytes) {
        size_t left = gk_source_available(source) - list->bytes;
        const char *text = gk_source_bytes(source) + list->bytes;
        const char *stop = text + (left < GK_TEXT_BLOCK_BYTES ? left : GK_TEXT_BLOCK_BYTES);
        gk_block block = gk_scan_records(layout->dialect, text, stop, text + left,
                                         gk_least(block_rows, max_rows - list->rows));
        block.offset = list->bytes;
        if (block.length > 0) {
            gk_block_list_add(list, block);
        } else if (list->rows < min_rows
                       ? !gk_await_more_text(source, layout->ending, left)
                       : left > GK_TEXT_BLOCK_BYTES || !gk_source_fill(source, false)) {
            break;
        }
    }
}

static void gather_round(void *round) {
    gather(round, SIZE_MAX, SIZE_MAX, gk_budget_share(ROUND_BYTES, GK_ROUNDS_IN_BUDGET));
}

static void read_in_rounds(gk_table_storage *storage, gk_input *input) {
    text_round next = {.input = input};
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

static void read_in_place(gk_table_storage *storage, gk_input *input) {
    gk_source *source = input->source;
    uint64_t start = gk_source_offset(source);
    gk_storage_expect(storage, (source->size - gk_least(start, source->size)) / input->row_bytes);
    gk_block_list list = gk_index_text(gk_records_of(input), start, UINT64_MAX);
    parse_blocks((gk_decoding){storage, input, &list, .bytes = NULL});
    // Anything short of the size is an unfinished record; anything beyond it was added meanwhile.
    gk_source_seek(source, start + list.bytes);
    if (start + list.bytes < source->size) {
        gk_source_fill(source, true);
    }
}

void gk_read_all_text(gk_table_storage *storage, gk_input *input) {
    if (input->source->random_access) {
        read_in_place(storage, input);
    } else {
        read_in_rounds(storage, input);
    }
    gk_check_text_end(input);
    gk_layout_of(input)->decimal = gk_text_of(input)->decimal;
}

bool gk_read_text_batch(gk_table_storage *storage, gk_input *input, size_t max_rows) {
    size_t max_bytes = gk_batch_bytes(storage, BATCH_BYTES);
    while (storage->count == 0) {
        text_round round = {.input = input};
        gather(&round, 1, max_rows, max_bytes);
        if (round.list.count == 0) {
            gk_check_text_end(input);
            return false;
        }
        gk_survey_marks(input, storage->plan, round.list.bytes);
        gk_survey_pass(&gk_text_of(input)->survey, round.list.bytes);
        parse_blocks(
            (gk_decoding){storage, input, &round.list, .bytes = gk_source_bytes(input->source)});
        gk_source_consume(input->source, round.list.bytes);
    }
    return true;
}
