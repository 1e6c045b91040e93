#include "table/columns/strings/folding.h"

#include "common/error.h"
#include "common/utf8.h"

#include <stdlib.h>

static void add_mapped(gk_buffer *buffer, const char *text, size_t length, bool folds) {
    if (gk_charset_of(text, length) != GK_UTF8) {
        char *into = gk_buffer_room(buffer, length);
        for (size_t at = 0; at < length; at++) {
            bool lowers = folds && text[at] >= 'A' && text[at] <= 'Z';
            into[at] = (char)(lowers ? text[at] - 'A' + 'a' : text[at]);
        }
        buffer->length += length;
        return;
    }
    uint8_t *mapped = NULL;
    utf8proc_ssize_t size = utf8proc_map((const uint8_t *)text, (utf8proc_ssize_t)length, &mapped,
                                         UTF8PROC_STABLE | UTF8PROC_COMPOSE |
                                             (folds ? UTF8PROC_COMPAT | UTF8PROC_CASEFOLD : 0));
    if (size < 0) {
        gk_fail(GK_EXIT_DEVICE, "out of memory");
    }
    gk_buffer_add(buffer, mapped, (size_t)size);
    free(mapped);
}

void gk_add_normalised(gk_buffer *buffer, const char *text, size_t length) {
    add_mapped(buffer, text, length, false);
}

void gk_add_folded(gk_buffer *buffer, const char *text, size_t length) {
    add_mapped(buffer, text, length, true);
}
