// NumPy's .npz: a zip archive of .npy files.
#include "table/members/members.h"

#include "common/memory.h"
#include "common/sizes.h"
#include "io/compression/checksum.h"
#include "io/compression/decompress.h"
#include "table/members/choice.h"
#include "table/members/zip_plugin.h"

#include <endian.h>
#include <stdlib.h>

enum { NAME_LENGTH_AT = 26, NAME_AT = 30, SUFFIX = sizeof ".npy" - 1 };

static bool is_npy_name(const char *name, size_t length) {
    return length >= SUFFIX && memcmp(name + length - SUFFIX, ".npy", SUFFIX) == 0;
}

// Spreadsheets are zip archives too, so it takes the first entry's name to tell.
bool gk_starts_like_npz(gk_source *source) {
    if (!gk_source_starts_with(source, "PK\x03\x04", 4) || !gk_source_want(source, NAME_AT)) {
        return false;
    }
    uint16_t length = 0;
    memcpy(&length, gk_source_bytes(source) + NAME_LENGTH_AT, sizeof length);
    return gk_source_want(source, NAME_AT + (size_t)le16toh(length)) &&
           is_npy_name(gk_source_bytes(source) + NAME_AT, le16toh(length));
}

typedef struct {
    gk_member_choice choice;
    bool has_format;
    bool has_shape;
} search;

static bool read_at(void *context, void *into, size_t length, uint64_t offset) {
    gk_fault fault = gk_source_read_at(((search *)context)->choice.source, into, length, offset);
    gk_fault_raise(&fault);
    return true;
}

static bool wants(void *context, const char *name) {
    search *found = context;
    found->has_format |= strcmp(name, "format.npy") == 0;
    found->has_shape |= strcmp(name, "shape.npy") == 0;
    return is_npy_name(name, strlen(name)) &&
           gk_offer_member(&found->choice, name, strlen(name) - SUFFIX);
}

static gk_zip_entry search_archive(const gk_source *source, search *found) {
    *found = (search){.choice = gk_begin_choice(source, "an .npz archive")};
    const gk_zip *zip = gk_plugin_for_file(GK_PLUGIN_ZIP, "gk_zip_1", source->name);
    gk_zip_archive archive = {found, (uint64_t)source->opened.st_size, read_at, wants, ""};
    gk_zip_entry entry = {0};
    if (!zip->find(&archive, &entry)) {
        gk_fail(GK_EXIT_DATA, "%s is cut off or damaged: %s", source->name, archive.problem);
    }
    return entry;
}

bool gk_is_sparse_npz(const gk_source *source) {
    if (source->member) {
        return false;
    }
    search found;
    search_archive(source, &found);
    gk_buffer_release(&found.choice.names);
    return found.has_format && found.has_shape;
}

static gk_zip_entry find_entry(const gk_source *source) {
    search found;
    gk_zip_entry entry = search_archive(source, &found);
    uint64_t size = (uint64_t)source->opened.st_size;
    gk_end_choice(&found.choice);
    if (entry.method == GK_ZIP_UNREADABLE) {
        gk_fail(GK_EXIT_DATA, "%s is encrypted, or compressed in a way that NumPy does not write",
                source->name);
    }
    if (entry.offset > size || entry.length > size - entry.offset) {
        gk_fail(GK_EXIT_DATA, "%s is damaged: the array runs past the end of the file",
                source->name);
    }
    return entry;
}

// Deflated bytes between gzip's header and trailer are a gzip file, whose reader checks the sum.
typedef struct {
    char header[10];
    uint32_t trailer[2];
} gzip_frame;

static size_t produce_gzip(gk_source *source, char *into, size_t room, bool wait) {
    (void)wait; // a regular file never makes anyone wait, and `room` is thousands of bytes
    const gzip_frame *frame = source->state;
    gk_source *inner = source->inner;
    if (source->produced == 0) {
        memcpy(into, frame->header, sizeof frame->header);
        return sizeof frame->header;
    }
    if (gk_source_want(inner, 1)) {
        size_t length = gk_least(room, gk_source_available(inner));
        memcpy(into, gk_source_bytes(inner), length);
        gk_source_consume(inner, length);
        return length;
    }
    gk_source_break(source, (gk_fault){0});
    memcpy(into, frame->trailer, sizeof frame->trailer);
    return sizeof frame->trailer;
}

gk_array gk_read_npz_header(gk_source *source, size_t width) {
    gk_zip_entry entry = find_entry(source);
    gk_source_narrow(source, entry.offset, entry.length);
    if (entry.method == GK_ZIP_DEFLATED) {
        gzip_frame *frame = gk_alloc(1, sizeof *frame);
        *frame = (gzip_frame){"\x1f\x8b\x08", {htole32(entry.crc), htole32((uint32_t)entry.size)}};
        gk_source *gzip = gk_source_filter(gk_source_move(source), produce_gzip, frame, free);
        gk_source_replace(source, gk_decompressed(gzip));
    } else if (gk_crc_of_rest(source) != entry.crc) {
        gk_fail(GK_EXIT_DATA, "%s is damaged: its checksum is wrong", source->name);
    }
    return gk_read_npy_header(source, width);
}
