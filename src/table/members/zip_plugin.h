// What libgk-zip.so exports: the directory of a zip archive, as libzip reads it.
#ifndef GK_TABLE_MEMBERS_ZIP_PLUGIN_H
#define GK_TABLE_MEMBERS_ZIP_PLUGIN_H

#include "runtime/plugin.h"

#include <stddef.h>
#include <stdint.h>

typedef enum { GK_ZIP_STORED, GK_ZIP_DEFLATED, GK_ZIP_UNREADABLE } gk_zip_method;

typedef struct {
    gk_zip_method method;
    uint64_t offset; // of its bytes in the archive
    uint64_t length; // there
    uint64_t size;   // once inflated
    uint32_t crc;
} gk_zip_entry;

typedef struct {
    void *context;
    uint64_t size;
    bool (*read_at)(void *context, void *into, size_t length, uint64_t offset);
    bool (*wants)(void *context, const char *name); // called for every entry
    char problem[256];
} gk_zip_archive;

typedef struct {
    // Describes the last entry that is wanted, if any is. Returns false after setting `problem`.
    bool (*find)(gk_zip_archive *archive, gk_zip_entry *entry);
} gk_zip;

extern GK_PLUGIN_EXPORT const gk_zip gk_zip_1;

#endif
