#include "table/text/text_reader.h"

#include "common/memory.h"
#include "table/text/cells/notation.h"
#include "table/text/layout/header.h"
#include "table/text/layout/text_layout.h"
#include "table/text/record_reader.h"
#include "table/text/text_parser.h"

#include <stdlib.h>

static void parse_block(const gk_decoding *decoding, const char *text, gk_block *block,
                        gk_scratch *scratch) {
    if (!block->findings) {
        block->findings = gk_alloc_zeroed(1, sizeof(gk_text_findings));
    }
    gk_parse_text_block(decoding->storage, decoding->input, text, block, scratch);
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
    if (!found) {
        return; // its text could not be read
    }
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

static void survey_marks(gk_input *input, const gk_plan *plan, size_t length) {
    gk_survey_marks(input, plan, length);
    gk_survey_pass(&gk_text_of(input)->survey, length);
}

static void preview_batch(gk_input *input, const gk_plan *plan, size_t length) {
    gk_text_input *text = gk_text_of(input);
    if (text->owes_header_check) {
        gk_buffer_add(&text->first_records, gk_source_bytes(input->source), length);
    }
    survey_marks(input, plan, length);
}

static void check_header_late(const gk_read_options *options, gk_input *input) {
    gk_text_input *text = gk_text_of(input);
    gk_source passed = {.name = input->name, .window = text->first_records, .ended = true};
    gk_sample sample = {.source = &passed, .ending = text->layout.ending};
    if (gk_sample_extend(&sample, text->layout.dialect, GK_SAMPLE_RECORDS)) {
        gk_sample_split(&sample, text->layout.dialect);
        gk_refuse_numeric_header(&sample, options);
    }
    gk_sample_release(&sample);
    gk_buffer_release(&text->first_records);
    text->owes_header_check = false;
}

static gk_record_parsing parsing_of(const gk_input *input) {
    return (gk_record_parsing){gk_records_of(input), parse_block, settle_block, preview_batch};
}

// The writer's thread may not look at the input's mark, which a stream goes on to change.
static void note_decimal(gk_table_storage *storage, const gk_input *input) {
    for (size_t at = storage->kept_count; at > 0 && storage->kept[at - 1].input == input; at--) {
        storage->kept[at - 1].decimal = gk_text_of(input)->decimal;
    }
}

void gk_read_all_text(gk_table_storage *storage, gk_input *input) {
    gk_record_parsing parsing = parsing_of(input);
    gk_read_all_records(storage, input, &parsing);
    gk_layout_of(input)->decimal = gk_text_of(input)->decimal;
    note_decimal(storage, input);
}

bool gk_read_text_batch(gk_table_storage *storage, gk_input *input, size_t max_rows) {
    gk_record_parsing parsing = parsing_of(input);
    bool has_rows = gk_read_record_batch(storage, input, &parsing, max_rows);
    note_decimal(storage, input);
    const gk_text_input *text = gk_text_of(input);
    if (text->owes_header_check && (!has_rows || input->rows_read >= GK_SAMPLE_RECORDS ||
                                    text->first_records.length >= GK_SAMPLE_BYTES)) {
        check_header_late(storage->options, input);
    }
    return has_rows;
}
