#include "table/members/choice.h"

#include "common/memory.h"

#include <string.h>

enum { MOST_LISTED = 12 };

gk_member_choice gk_begin_choice(const gk_source *source, const char *kind) {
    if (source->inner || !S_ISREG(source->opened.st_mode)) {
        gk_fail(GK_EXIT_DATA, "%s is %s, which can be read only from a plain file, not %s",
                source->name, kind, source->inner ? "a compressed one" : "from a pipe");
    }
    return (gk_member_choice){.source = source};
}

bool gk_offer_member(gk_member_choice *choice, const char *name, size_t length) {
    if (++choice->members <= MOST_LISTED) {
        gk_buffer_add_text(&choice->names, choice->members > 1 ? ", " : "");
        gk_buffer_add_text(&choice->names, gk_quote_bytes(name, length).text);
    }
    const char *wanted = choice->source->member;
    bool matches = !wanted || (strlen(wanted) == length && memcmp(wanted, name, length) == 0);
    choice->matches += matches;
    return matches && choice->matches == 1;
}

void gk_end_choice(gk_member_choice *choice) {
    const gk_source *source = choice->source;
    gk_buffer_add_text(&choice->names, choice->members > MOST_LISTED ? ", ..." : "");
    gk_buffer_add_byte(&choice->names, '\0');
    if (choice->members == 0) {
        gk_fail(GK_EXIT_DATA, "%s holds no arrays", source->name);
    }
    if (choice->matches == 0) {
        gk_fail(GK_EXIT_USAGE, "%s: the file has no array of that name, only %s", source->name,
                choice->names.bytes);
    }
    if (choice->matches > 1 && source->member) {
        gk_fail(GK_EXIT_DATA, "%s: the file has %zu arrays of that name", source->name,
                choice->matches);
    }
    if (choice->matches > 1) {
        gk_fail(GK_EXIT_USAGE, "%s holds %zu arrays (%s); choose one as FILE:NAME", source->name,
                choice->members, choice->names.bytes);
    }
    gk_buffer_release(&choice->names);
}
