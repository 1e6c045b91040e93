#include "table/text/cells/notation.h"

#include "common/memory.h"
#include "common/sizes.h"

static uint32_t first_unit(const gk_sample *sample, size_t first_row, size_t column) {
    for (size_t row = first_row; row < sample->rows && column < gk_sample_width(sample, row);
         row++) {
        gk_cell_value value = gk_cell_value_of(gk_sample_cell(sample, row, column));
        if (value.kind == GK_CELL_NUMBER) {
            return value.unit;
        }
    }
    return GK_UNIT_UNKNOWN;
}

void gk_find_units(gk_reader *reader, gk_input *input, const gk_sample *sample) {
    const gk_input *first = reader->inputs;
    const gk_schema *schema = reader->options.schema;
    uint32_t *units = gk_text_of(input)->units = gk_alloc(input->names.count, sizeof *units);
    for (size_t own = 0; own < input->names.count; own++) {
        size_t column = input->columns[own];
        const gk_role *role = &reader->plan.roles[column];
        bool is_feature = role->feature != GK_NONE && gk_role_is_numeric(role);
        units[own] = input != first ? gk_text_of(first)->units[gk_text_of(input)->order[own]]
                     : schema && is_feature ? schema->columns[role->feature].unit
                                            : GK_UNIT_UNKNOWN;
        if (units[own] == GK_UNIT_UNKNOWN) {
            units[own] = first_unit(sample, input->names.from_header, own);
        }
        if (input == first && is_feature) {
            reader->fitted.columns[role->feature].unit = units[own];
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
    char inherited = gk_text_of(input)->survey.inherited;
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
        if (gk_mark_is_doubtful(value, dialect.delimiter) ||
            (value.like_a_group && inherited && value.mark != inherited)) {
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
    // Only the end of the sample or of the file leaves a doubt standing.
    if (survey->inherited && !survey->is_certain && (survey->in_doubt || is_over(survey))) {
        survey->mark = survey->inherited;
        survey->is_certain = true;
    }
    if (survey->mark) {
        gk_text_of(input)->decimal = survey->mark;
    } else if (dialect.delimiter == ',') {
        gk_text_of(input)->decimal = '.';
    }
}

void gk_find_decimal(const gk_reader *reader, gk_input *input) {
    const gk_read_options *options = &reader->options;
    gk_text_input *text = gk_text_of(input);
    char of_first_file = gk_text_of(reader->inputs)->survey.mark;
    char of_schema = (char)(options->schema ? options->schema->decimal : 0);
    text->survey = (gk_mark_survey){.mark = options->decimal,
                                    .is_certain = options->decimal != 0,
                                    .inherited = (char)(of_first_file ? of_first_file : of_schema)};
    gk_survey_marks(input, &reader->plan, 0);
    text->layout.first_mark = text->survey.mark;
    if (!reader->streaming) {
        gk_survey_marks(input, &reader->plan, SIZE_MAX);
    }
    text->layout.decimal = text->decimal;
}

void gk_survey_pass(gk_mark_survey *survey, size_t length) {
    survey->offset -= gk_least(survey->offset, length);
}
