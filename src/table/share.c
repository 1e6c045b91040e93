#include "table/share.h"

#include "common/memory.h"
#include "common/sizes.h"
#include "runtime/ranks.h"
#include "table/text/notation.h"
#include "table/text/text_index.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

// A file goes to the rank in whose equal part of all the bytes its middle lies.
static gk_share share_of_files(const uint64_t *sizes, size_t files, size_t rank, size_t ranks) {
    double total = 0;
    for (size_t file = 0; file < files; file++) {
        total += (double)sizes[file] + 1;
    }
    gk_share share = {.pieces = 1};
    double passed = 0;
    for (size_t file = 0; file < files; file++) {
        double size = (double)sizes[file] + 1;
        size_t owner =
            files == ranks ? file : (size_t)((passed + size / 2) / total * (double)ranks);
        share.first_file += owner < rank;
        share.end_file += gk_least(owner, ranks - 1) <= rank;
        passed += size;
    }
    return share;
}

// Each spare rank goes to the file whose pieces are then the largest.
static gk_share piece_of_file(const uint64_t *sizes, size_t files, size_t rank, size_t ranks) {
    size_t *cuts = gk_alloc_zeroed(files, sizeof *cuts);
    for (size_t spare = ranks - files; spare > 0; spare--) {
        size_t largest = 0;
        for (size_t file = 1; file < files; file++) {
            if (sizes[file] / (cuts[file] + 1) > sizes[largest] / (cuts[largest] + 1)) {
                largest = file;
            }
        }
        cuts[largest]++;
    }
    size_t file = 0;
    for (; rank > cuts[file]; file++) {
        rank -= cuts[file] + 1;
    }
    gk_share share = {file, file + 1, rank, cuts[file] + 1};
    free(cuts);
    return share;
}

gk_share gk_share_of(const uint64_t *sizes, size_t files, size_t rank, size_t ranks) {
    return (files >= ranks ? share_of_files : piece_of_file)(sizes, files, rank, ranks);
}

void gk_refuse_unshared_file(const char *path) {
    bool is_standard = strcmp(path, "-") == 0;
    struct stat status;
    if (is_standard || (stat(path, &status) == 0 && !S_ISREG(status.st_mode))) {
        gk_fail(GK_EXIT_USAGE, "--mpi needs files that every rank can open, and %s is not one",
                is_standard ? "standard input" : path);
    }
}

gk_share gk_own_share(const char *const *paths, size_t count) {
    uint64_t *sizes = gk_alloc_zeroed(count, sizeof *sizes);
    for (size_t file = 0; gk_rank() == 0 && file < count; file++) {
        gk_refuse_unshared_file(paths[file]);
        struct stat status;
        if (stat(paths[file], &status) != 0) {
            gk_fail(GK_EXIT_IO, "cannot open %s: %s", paths[file], strerror(errno));
        }
        sizes[file] = (uint64_t)status.st_size;
    }
    gk_ranks_broadcast(sizes, count * sizeof *sizes, 0);
    gk_share share = gk_share_of(sizes, count, gk_rank(), gk_rank_count());
    free(sizes);
    return share;
}

static bool is_last(gk_share share) {
    return share.piece + 1 == share.pieces;
}

static uint64_t cut_at(uint64_t length, size_t piece, size_t pieces) {
    return length / pieces * piece + length % pieces * piece / pieces;
}

// The last piece has no limit, so that it meets whatever is wrong with the file's end.
static void narrow_array(gk_input *input, gk_share share) {
    gk_source *source = input->source;
    uint64_t start = gk_source_offset(source);
    size_t rows = gk_least(input->array.rows, (source->size - start) / input->row_bytes);
    input->rows_read = cut_at(rows, share.piece, share.pieces);
    input->line += input->rows_read;
    if (!is_last(share)) {
        input->array.rows = cut_at(rows, share.piece + 1, share.pieces);
        gk_source_end_at(source, start + input->array.rows * input->row_bytes);
    }
    gk_source_seek(source, start + input->rows_read * input->row_bytes);
}

typedef struct {
    uint64_t offset;
    size_t line;
} boundary;

// The end of the records that start from `from` up to `stop`. After one that never ends, that is
// the end of the file.
static boundary end_of_records(const gk_input *input, uint64_t from, uint64_t stop) {
    gk_block_list list = gk_index_text(input, from, stop);
    boundary end = {gk_least(from + list.bytes, input->source->size), 0};
    for (size_t at = 0; at < list.count; at++) {
        end.line += list.blocks[at].lines;
    }
    free(list.blocks);
    end.offset = end.offset < stop ? input->source->size : end.offset;
    return end;
}

// All count their lines at once, each guessing that its first line break ends a record. Word of the
// true place then goes from piece to piece, and one that began inside a quoted cell counts again.
static void narrow_text(gk_input *input, gk_share share) {
    gk_source *source = input->source;
    boundary start = {gk_source_offset(source), input->line};
    uint64_t length = source->size - gk_least(start.offset, source->size);
    uint64_t stop = start.offset + cut_at(length, share.piece + 1, share.pieces);
    uint64_t guess = start.offset + cut_at(length, share.piece, share.pieces);
    guess = share.piece > 0 ? gk_next_line_start(input, guess) : guess;
    boundary end = is_last(share) ? start : end_of_records(input, guess, stop);
    if (share.piece > 0) {
        gk_rank_receive(gk_rank() - 1, &start, sizeof start);
    }
    if (!is_last(share)) {
        end = start.offset == guess ? end : end_of_records(input, start.offset, stop);
        end.line += start.line;
        gk_rank_send(gk_rank() + 1, &end, sizeof end);
        gk_source_end_at(source, end.offset);
    }
    input->line = start.line;
    gk_source_seek(source, start.offset);
}

bool gk_narrow_to_piece(gk_input *input, gk_share share) {
    if (share.pieces == 1 || !input->source->random_access || input->array.by_column) {
        return share.piece == 0;
    }
    input->is_piece = true;
    if (input->is_libsvm) {
        input->text = (gk_text_layout){.dialect = {'\n', '\n'}, .ending = "\n"};
    }
    (input->is_text || input->is_libsvm ? narrow_text : narrow_array)(input, share);
    input->first_line = input->line;
    return true;
}

static void follow_earlier_piece(gk_input *input) {
    size_t columns = input->names.count;
    char decimal = 0;
    uint32_t *units = gk_alloc(columns, sizeof *units);
    gk_rank_receive(gk_rank() - 1, &decimal, 1);
    gk_rank_receive(gk_rank() - 1, units, columns * sizeof *units);
    if (decimal && input->decimal && decimal != input->decimal) {
        gk_fail(GK_EXIT_DATA,
                "%s: the decimal mark is '%c' before line %zu, and '%c' from there on", input->name,
                decimal, input->first_line, input->decimal);
    }
    input->decimal = (char)(decimal ? decimal : input->decimal);
    for (size_t column = 0; column < columns; column++) {
        uint32_t own = input->units[column];
        if (own != GK_UNIT_UNKNOWN && !gk_units_agree(units[column], own)) {
            gk_fail(GK_EXIT_DATA,
                    "%s: column %s: its numbers have one unit before line %zu, and another from "
                    "there on",
                    input->name, gk_quote(gk_name_at(&input->names, column)).text,
                    input->first_line);
        }
        input->units[column] =
            own == GK_UNIT_UNKNOWN ? units[column] : gk_unit_after(units[column], own);
    }
    free(units);
}

void gk_reconcile_pieces(gk_input *input, gk_share share) {
    if (!input->is_piece || !input->is_text) {
        return;
    }
    if (share.piece > 0) {
        follow_earlier_piece(input);
    }
    if (!is_last(share)) {
        gk_rank_send(gk_rank() + 1, &input->decimal, 1);
        gk_rank_send(gk_rank() + 1, input->units, input->names.count * sizeof *input->units);
        gk_rank_receive(gk_rank() + 1, &input->decimal, 1);
    }
    if (share.piece > 0) {
        gk_rank_send(gk_rank() - 1, &input->decimal, 1);
    }
    input->text.decimal = input->decimal;
}
