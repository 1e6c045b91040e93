#include "table/libsvm/libsvm_detection.h"

#include "table/libsvm/libsvm_line.h"
#include "table/text/text_limits.h"

#include <string.h>

// A line with only a number may be a LIBSVM row of zeros or a CSV file's one column. After this
// many it is taken to be the latter.
enum { MOST_LONE_NUMBERS = 1000 };

// Where the line at `start` of the window ends: at a CR, an LF, a NUL, the end of the source, or
// the limit of a row, for its reader to refuse.
static size_t await_line_end(gk_source *source, size_t start) {
    size_t end = start;
    while (end - start < GK_MOST_ROW_BYTES && gk_source_want(source, end + 1) &&
           !strchr("\r\n", gk_source_bytes(source)[end])) {
        end++;
    }
    return end;
}

bool gk_starts_like_libsvm(gk_source *source, const gk_read_options *options, bool streaming) {
    size_t start = gk_source_starts_with(source, "\xef\xbb\xbf", 3) ? 3 : 0;
    bool follows_return = false;
    for (size_t line = 0, rows = 0;
         rows < MOST_LONE_NUMBERS && gk_source_want(source, start + 1);) {
        size_t end = await_line_end(source, start);
        const char *bytes = gk_source_bytes(source);
        int ending = end < gk_source_available(source) ? (unsigned char)bytes[end] : 0;
        line += !(follows_return && end == start && ending == '\n');
        if (line > options->skip && gk_libsvm_has_row(bytes + start, bytes + end)) {
            if (!gk_is_lone_number(bytes + start, bytes + end)) {
                return gk_is_libsvm_line(bytes + start, bytes + end);
            }
            if (options->schema && options->schema->libsvm && options->schema->column_count > 1) {
                return true;
            }
            if (streaming) {
                return false;
            }
            rows++;
        }
        if (!ending || end - start == GK_MOST_ROW_BYTES) {
            return false;
        }
        follows_return = ending == '\r';
        start = end + 1;
    }
    return false;
}

void gk_refuse_libsvm(const char *name) {
    gk_fail(GK_EXIT_DATA, "%s looks like LIBSVM text; give --format libsvm, or --format csv", name);
}
