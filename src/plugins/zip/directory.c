#include "table/members/zip_plugin.h"

#include <errno.h>
#include <stdio.h>
#include <zip.h>

typedef struct {
    gk_zip_archive *archive;
    uint64_t position;
    uint64_t last_read; // where it began
    zip_error_t error;
} cursor;

static zip_int64_t read_next(cursor *at, void *into, uint64_t length) {
    uint64_t left = at->archive->size - at->position;
    length = length < left ? length : left;
    if (!at->archive->read_at(at->archive->context, into, length, at->position)) {
        zip_error_set(&at->error, ZIP_ER_READ, EIO);
        return -1;
    }
    at->last_read = at->position;
    at->position += length;
    return (zip_int64_t)length;
}

static zip_int64_t serve(void *context, void *data, zip_uint64_t length, zip_source_cmd_t command) {
    cursor *at = context;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_SEEKABLE;
    case ZIP_SOURCE_READ:
        return read_next(at, data, length);
    case ZIP_SOURCE_SEEK: {
        zip_int64_t position = zip_source_seek_compute_offset(at->position, at->archive->size, data,
                                                              length, &at->error);
        at->position = position < 0 ? at->position : (uint64_t)position;
        return position < 0 ? -1 : 0;
    }
    case ZIP_SOURCE_TELL:
        return (zip_int64_t)at->position;
    case ZIP_SOURCE_STAT:
        ((zip_stat_t *)data)->size = at->archive->size;
        ((zip_stat_t *)data)->valid |= ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
    case ZIP_SOURCE_ERROR:
        return zip_error_to_data(&at->error, data, length);
    default: // opening, closing and freeing need nothing
        return 0;
    }
}

static bool describe(zip_t *zip, zip_uint64_t index, const cursor *at, gk_zip_entry *entry) {
    zip_stat_t status;
    if (zip_stat_index(zip, index, 0, &status) != 0) {
        return false;
    }
    *entry = (gk_zip_entry){GK_ZIP_UNREADABLE, 0, status.comp_size, status.size, status.crc};
    if (status.encryption_method != ZIP_EM_NONE ||
        (status.comp_method != ZIP_CM_STORE && status.comp_method != ZIP_CM_DEFLATE)) {
        return true;
    }
    entry->method = status.comp_method == ZIP_CM_STORE ? GK_ZIP_STORED : GK_ZIP_DEFLATED;
    // libzip has no call for an entry's offset, but it shows in where the first byte is read from.
    zip_file_t *file = zip_fopen_index(zip, index, ZIP_FL_COMPRESSED);
    char byte = 0;
    bool is_read = file && zip_fread(file, &byte, 1) >= 0;
    entry->offset = at->last_read;
    if (file) {
        zip_fclose(file);
    }
    return is_read;
}

static bool find(gk_zip_archive *archive, gk_zip_entry *entry) {
    cursor at = {.archive = archive};
    zip_error_t error;
    zip_error_init(&error);
    zip_source_t *source = zip_source_function_create(serve, &at, &error);
    zip_t *zip = source ? zip_open_from_source(source, ZIP_RDONLY, &error) : NULL;
    bool is_sound = zip != NULL;
    for (zip_int64_t index = 0; is_sound && index < zip_get_num_entries(zip, 0); index++) {
        const char *name = zip_get_name(zip, (zip_uint64_t)index, ZIP_FL_ENC_RAW);
        is_sound = name && (!archive->wants(archive->context, name) ||
                            describe(zip, (zip_uint64_t)index, &at, entry));
    }
    snprintf(archive->problem, sizeof archive->problem, "%s",
             zip ? zip_strerror(zip) : zip_error_strerror(&error));
    if (zip) {
        zip_discard(zip);
    } else {
        zip_source_free(source);
    }
    zip_error_fini(&error);
    return is_sound;
}

const gk_zip gk_zip_1 = {find};
