#include "table/text/text_pieces.h"

#include "common/memory.h"
#include "common/sizes.h"
#include "runtime/ranks.h"
#include "table/text/cells/notation.h"

#include <stdlib.h>

typedef struct {
    uint64_t offset;
    size_t line;
} boundary;

// The end of the records that start from `from` up to `stop`. After one that never ends, that is
// the end of the file.
static boundary end_of_records(gk_record_file file, uint64_t from, uint64_t stop) {
    gk_block_list list = gk_index_text(file, from, stop);
    boundary end = {gk_least(from + list.bytes, file.input->source->size), 0};
    for (size_t at = 0; at < list.count; at++) {
        end.line += list.blocks[at].lines;
    }
    free(list.blocks);
    end.offset = end.offset < stop ? file.input->source->size : end.offset;
    return end;
}

// All ranks count their lines at once, each guessing that its first line break ends a record. Each
// then tells the next where its own records really end, and a rank whose guess lay inside a quoted
// cell counts again.
void gk_narrow_to_records(gk_input *input, gk_record_file file, gk_share share) {
    gk_source *source = input->source;
    boundary start = {gk_source_offset(source), input->line};
    uint64_t length = source->size - gk_least(start.offset, source->size);
    uint64_t stop = start.offset + gk_piece_end(share, length);
    uint64_t guess = start.offset + gk_piece_start(share, length);
    guess = share.piece > 0 ? gk_next_line_start(file, guess) : guess;
    boundary end = gk_is_last_piece(share) ? start : end_of_records(file, guess, stop);
    if (share.piece > 0) {
        gk_rank_receive(gk_rank() - 1, &start, sizeof start);
    }
    if (!gk_is_last_piece(share)) {
        end = start.offset == guess ? end : end_of_records(file, start.offset, stop);
        end.line += start.line;
        gk_rank_send(gk_rank() + 1, &end, sizeof end);
        gk_source_end_at(source, end.offset);
    }
    input->line = start.line;
    gk_source_seek(source, start.offset);
}

static void follow_earlier_piece(gk_input *input) {
    size_t columns = input->names.count;
    char decimal = 0;
    uint32_t *units = gk_alloc(columns, sizeof *units);
    gk_rank_receive(gk_rank() - 1, &decimal, 1);
    gk_rank_receive(gk_rank() - 1, units, columns * sizeof *units);
    if (decimal && gk_text_of(input)->decimal && decimal != gk_text_of(input)->decimal) {
        gk_fail(GK_EXIT_DATA,
                "%s: the decimal mark is '%c' before line %zu, and '%c' from there on", input->name,
                decimal, input->first_line, gk_text_of(input)->decimal);
    }
    gk_text_of(input)->decimal = (char)(decimal ? decimal : gk_text_of(input)->decimal);
    for (size_t column = 0; column < columns; column++) {
        uint32_t own = gk_text_of(input)->units[column];
        if (own != GK_UNIT_UNKNOWN && !gk_units_agree(units[column], own)) {
            gk_fail(GK_EXIT_DATA,
                    "%s: column %s: its numbers have one unit before line %zu, and another from "
                    "there on",
                    input->name, gk_quote(gk_name_at(&input->names, column)).text,
                    input->first_line);
        }
        gk_text_of(input)->units[column] =
            own == GK_UNIT_UNKNOWN ? units[column] : gk_unit_after(units[column], own);
    }
    free(units);
}

void gk_reconcile_pieces(gk_input *input, gk_share share) {
    if (!input->is_piece) {
        return;
    }
    if (share.piece > 0) {
        follow_earlier_piece(input);
    }
    if (!gk_is_last_piece(share)) {
        gk_rank_send(gk_rank() + 1, &gk_text_of(input)->decimal, 1);
        gk_rank_send(gk_rank() + 1, gk_text_of(input)->units,
                     input->names.count * sizeof *gk_text_of(input)->units);
        gk_rank_receive(gk_rank() + 1, &gk_text_of(input)->decimal, 1);
    }
    if (share.piece > 0) {
        gk_rank_send(gk_rank() - 1, &gk_text_of(input)->decimal, 1);
    }
    gk_layout_of(input)->decimal = gk_text_of(input)->decimal;
}
