#include "table/text/text_complaints.h"

#include "common/memory.h"
#include "common/sizes.h"
#include "table/storage.h"

#include <regex.h>
#include <stdlib.h>

enum { LONGEST_MATCH = 64 };

const char *gk_quote_hint(const char *text, size_t length) {
    return memmem(text, length, "\\\"", 2) ? "; if \\\" stands for a quote, say --escape '\\'"
                                           : "; if quotes are ordinary text, say --quote none";
}

const char *gk_ragged_hint(gk_dialect dialect, const char *text, size_t length) {
    if (!dialect.escape && memmem(text, length, "\\\"", 2)) {
        return gk_quote_hint(text, length);
    }
    return dialect.delimiter == '\t' && memmem(text, length, "\t\t", 2)
               ? "; if a run of tabs is one delimiter, say -d space"
               : "";
}

char *gk_ragged_complaint(const gk_input *input, size_t line, const char *record, const char *end) {
    const gk_text_layout *layout = gk_layout_of(input);
    size_t cells = gk_count_cells(layout->dialect, record, end);
    size_t lines = 0;
    end = gk_record_end(layout->dialect, record, end, &lines);
    const char *hint = end ? gk_ragged_hint(layout->dialect, record, (size_t)(end - record)) : "";
    if (!*hint && lines > 1) {
        hint = gk_quote_hint(record, (size_t)(end - record));
    } else if (!*hint && input->names.from_header) {
        hint = gk_ragged_hint(layout->dialect, layout->header.bytes, layout->header.length);
    }
    const char *model = gk_layout_of(input)->last_is_surplus ? "the first data row"
                        : input->names.from_header           ? "the header"
                                                             : "the first row";
    return gk_format_text(
        "%s: %zu cell%s, but %s has %zu; %s, or see --delimiter%s",
        gk_input_place(input, line).text, cells, cells == 1 ? "" : "s", model, input->names.count,
        cells > input->names.count ? "quote a cell that holds the delimiter"
                                   : "if the row is not cut off, write NA for each missing value",
        hint);
}

char *gk_with_title_hint(const gk_input *input, size_t line, char *complaint) {
    if (line > gk_most(input->names.later_header_line, gk_layout_of(input)->first_row_line)) {
        return complaint;
    }
    char *hinted = gk_format_text("%s%s", complaint, gk_title_hint_for(&input->names).text);
    free(complaint);
    return hinted;
}

static bool matches(const gk_cell *cell, const char *pattern) {
    gk_cell trimmed = gk_cell_trimmed(*cell);
    regex_t regex;
    if (trimmed.length > LONGEST_MATCH ||
        regcomp(&regex, pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0) {
        return false;
    }
    char *text = gk_copy_bytes(trimmed.text, trimmed.length);
    bool found = regexec(&regex, text, 0, NULL, 0) == 0;
    free(text);
    regfree(&regex);
    return found;
}

static bool is_date_or_time(const gk_cell *cell) {
    return matches(cell, "^([0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}([ T]|$)|[0-9]{4}-[01][0-9]$|"
                         "[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{2,4}( |$)|[0-9]{1,2}:[0-9]{2}|"
                         "([0-9]{1,2}[-. ]+)?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
                         "[a-z]*[-. ]+[0-9])");
}

static bool is_list_of_numbers(const gk_cell *cell) {
    gk_cell start = gk_cell_trimmed(*cell);
    start.length = gk_least(start.length, LONGEST_MATCH);
    return matches(&start, "^[[({] *[-+]?[.0-9][-+.0-9e]*(]|[,; ] *[-+.0-9])");
}

static bool repeats_header(const gk_input *input, size_t column, const gk_cell *cell) {
    const char *name = gk_name_at(&input->names, column);
    return input->names.from_header && cell->length == strlen(name) &&
           memcmp(cell->text, name, cell->length) == 0;
}

bool gk_row_repeats_header(const gk_input *input, size_t column, const gk_cell *cell,
                           const char *record, const char *end) {
    bool repeats = input->names.count > 1 && repeats_header(input, column, cell);
    for (size_t at = 0; repeats && at < input->names.count; at++) {
        gk_cell other;
        record = gk_next_cell(gk_layout_of(input)->dialect, record, end, &other);
        repeats = (other.length == 0 || repeats_header(input, at, &other)) &&
                  other.last == (at + 1 == input->names.count);
    }
    return repeats;
}

static char *text_column_problem(const gk_input *input, const gk_plan *plan, size_t column,
                                 const char *advice) {
    gk_name_list others = {0};
    for (size_t other = 0; other < input->names.count; other++) {
        if (other != column && gk_layout_of(input)->wordy[other] &&
            gk_role_is_numeric(&plan->roles[input->columns[other]])) {
            gk_name_list_add(&others, gk_name_at(&input->names, other));
        }
    }
    char *problem =
        gk_format_text("is not a number%s%s%s%s", advice, others.count > 0 ? " (also " : "",
                       gk_name_list_finish(&others), others.count > 0 ? ")" : "");
    gk_buffer_release(&others.text);
    return problem;
}

char *gk_text_problem(const gk_input *input, const gk_plan *plan, size_t line, size_t column,
                      const gk_cell *cell) {
    if (repeats_header(input, column, cell)) {
        return gk_copy_text("is not a number; " GK_REPEATED_HEADER);
    }
    if (is_list_of_numbers(cell)) {
        if (memmem(cell->text, cell->length, "...", 3)) {
            return gk_copy_text("is a list that was printed with \"...\" for most of its numbers; "
                                "save the table as Parquet");
        }
        return gk_copy_text("is not a number but a list; give each of its numbers a column, or "
                            "give the column to --ignore");
    }
    if (matches(cell, "^(\\([0-9][0-9.,]*%?\\)|[0-9][0-9.,]*-)$")) {
        return gk_copy_text("is not a number; if it is negative, put a minus sign before it");
    }
    bool is_text_column =
        gk_layout_of(input)->wordy[column] && !plan->roles[input->columns[column]].weight;
    bool is_date = is_date_or_time(cell);
    if (!is_text_column && input->names.from_header &&
        line == gk_layout_of(input)->first_row_line && !matches(cell, "[0-9#]")) {
        return gk_format_text("is not a number; if this row holds units or more of the header, "
                              "delete it, or say --skip %zu --no-header",
                              line);
    }
    if (!is_text_column) {
        return gk_copy_text(
            is_date ? "is not a number but a date or a time"
            : matches(cell, "[0-9]")
                ? "is not a number"
                : "is not a number; if it stands for a missing value, see --na-values");
    }
    // As categories, quantities would lose their order, and no new one would be known.
    if (!is_date && matches(cell, "^[<>~]?[-+]?[0-9][0-9.,]* *[^0-9-]*$")) {
        return text_column_problem(
            input, plan, column,
            "; if it is a quantity, leave only its number, or give the column to --ignore");
    }
    return text_column_problem(input, plan, column,
                               is_date
                                   ? " but a date or a time; give the column to --ignore or --id"
                                   : "; give a text column to --id, --ignore or --label, or say "
                                     "--categorical auto");
}

char *gk_mark_problem(gk_cell_value number) {
    if (number.like_a_group) {
        return gk_format_text("is not a number for certain; say --decimal %c if it is a fraction, "
                              "or --decimal %c if it is thousands",
                              number.mark, number.mark == ',' ? '.' : ',');
    }
    return gk_copy_text(number.mark == ','
                            ? "is not a number; if the comma is a decimal mark, say --decimal ,"
                            : "is not a number where the decimal mark is a comma; see --decimal");
}

char *gk_unit_problem(uint32_t known, bool has_schema) {
    gk_buffer sign = {0};
    gk_add_character(&sign, known);
    char *problem = gk_format_text(
        "is not in the unit of the %s, which have %s; write them all alike%s",
        has_schema ? "model's or reference's numbers, or those above it" : "numbers before it",
        known ? gk_quote(gk_buffer_text(&sign)).text : "none",
        has_schema ? "" : ", or give the column to --ignore");
    gk_buffer_release(&sign);
    return problem;
}
