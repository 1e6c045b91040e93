// Chooses the member that a source's path names, or else the file's only one.
#ifndef GK_TABLE_MEMBERS_CHOICE_H
#define GK_TABLE_MEMBERS_CHOICE_H

#include "io/source.h"

typedef struct {
    const gk_source *source;
    size_t members;
    size_t matches;
    gk_buffer names; // the first few, for messages
} gk_member_choice;

// Fails unless the source is a plain file, as members are found by seeking.
gk_member_choice gk_begin_choice(const gk_source *source, const char *kind);

// Call it for every member. Returns whether this is the one, provided that the choice stands.
bool gk_offer_member(gk_member_choice *choice, const char *name, size_t length);

// Fails, listing the members, unless exactly one was chosen.
void gk_end_choice(gk_member_choice *choice);

#endif
