#include "table/text/notation.h"

#include "common/error.h"
#include "common/memory.h"
#include "common/sizes.h"

void gk_find_units(gk_input *input, const gk_sample *sample) {
    gk_text_of(input)->units = gk_alloc(input->names.count, sizeof *gk_text_of(input)->units);
    for (size_t column = 0; column < input->names.count; column++) {
        uint32_t unit = GK_UNIT_UNKNOWN;
        for (size_t row = input->names.from_header;
             row < sample->rows && unit == GK_UNIT_UNKNOWN && column < gk_sample_width(sample, row);
             row++) {
            gk_cell_value value = gk_cell_value_of(gk_sample_cell(sample, row, column));
            unit = value.kind == GK_CELL_NUMBER ? value.unit : unit;
        }
        gk_text_of(input)->units[column] = unit;
    }
}

void gk_compare_units(const gk_input *first, const gk_input *input, const gk_plan *plan) {
    for (size_t own = 0; own < input->names.count; own++) {
        size_t column = input->columns[own];
        if (gk_role_is_numeric(&plan->roles[column]) &&
            gk_text_of(input)->units[own] != GK_UNIT_UNKNOWN &&
            !gk_units_agree(gk_text_of(first)->units[column], gk_text_of(input)->units[own])) {
            gk_warn("%s: column %s: its currency or percent sign is not that of %s", input->name,
                    gk_quote(gk_name_at(&input->names, own)).text, first->name);
            return;
        }
    }
}

typedef struct {
    size_t points; // numbers that can be read in no other way
    size_t commas;
    char likely; // the mark of a number that could be thousands, but seldom is with this delimiter
    bool doubtful;
} row_marks;

static row_marks marks_of(const gk_input *input, const gk_plan *plan, const char *record,
                          const char *end) {
    gk_dialect dialect = gk_layout_of(input)->dialect;
    row_marks marks = {0};
    size_t length = (size_t)(end - record);
    // Where commas delimit, only a quoted cell can hold one.
    if (!memchr(record, '.', length) &&
        !memchr(record, dialect.delimiter == ',' ? '"' : ',', length)) {
        return marks;
    }
    gk_cell cell = {0};
    size_t column = 0;
    for (; !cell.last && column < input->names.count; column++) {
        record = gk_next_cell(dialect, record, end, &cell);
        if (!gk_role_is_numeric(&plan->roles[input->columns[column]])) {
            continue;
        }
        gk_cell_value value = gk_cell_value_of(&cell);
        if (gk_mark_is_doubtful(value, dialect.delimiter)) {
            marks.doubtful = true;
        } else if (value.like_a_group) {
            marks.likely = value.mark;
        } else {
            marks.points += value.mark == '.';
            marks.commas += value.mark == ',';
        }
    }
    return cell.last && column == input->names.count ? marks : (row_marks){0};
}

static void weigh(gk_mark_survey *survey, row_marks marks) {
    survey->in_doubt |= marks.doubtful;
    if (!survey->mark && marks.points + marks.commas > 0) {
        survey->mark = marks.commas >= marks.points ? ',' : '.';
    } else if (!survey->mark && !survey->in_doubt) {
        survey->mark = marks.likely;
    }
    survey->is_certain = survey->mark && (survey->mark == ',' ? marks.commas : marks.points) > 0;
}

static bool is_over(const gk_mark_survey *survey) {
    return survey->is_certain || survey->rows == GK_SAMPLE_RECORDS ||
           (survey->rows > 1 && survey->bytes >= GK_SAMPLE_BYTES);
}

void gk_survey_marks(gk_input *input, const gk_plan *plan, size_t length) {
    gk_mark_survey *survey = &gk_text_of(input)->survey;
    gk_dialect dialect = gk_layout_of(input)->dialect;
    while (!is_over(survey) && (survey->offset < length || survey->rows == 0 || survey->in_doubt)) {
        size_t lines = 0;
        size_t end = gk_await_record(input->source, dialect, gk_layout_of(input)->ending,
                                     survey->offset, &lines);
        if (end == 0) {
            break;
        }
        const char *text = gk_source_bytes(input->source);
        if (!gk_blank_line_end(dialect, text + survey->offset)) {
            weigh(survey, marks_of(input, plan, text + survey->offset, text + end));
            survey->rows++;
        }
        survey->bytes += end - survey->offset;
        survey->offset = end;
    }
    if (survey->mark) {
        gk_text_of(input)->decimal = survey->mark;
    } else if (dialect.delimiter == ',') {
        gk_text_of(input)->decimal = '.';
    }
}

void gk_survey_pass(gk_mark_survey *survey, size_t length) {
    survey->offset -= gk_least(survey->offset, length);
}
