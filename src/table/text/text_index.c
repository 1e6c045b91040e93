#include "table/text/text_index.h"

#include "common/memory.h"
#include "common/sizes.h"
#include "runtime/parallel.h"
#include "table/text/text_limits.h"

#include <stdlib.h>

// Each range guesses that its first line break ends a record. The guess is wrong only inside a
// quoted cell; the range before then shows it, and the range is scanned again from the right place.
typedef struct {
    gk_record_file file;
    uint64_t start;
    uint64_t stop;
    uint64_t end;
    size_t range_bytes;
    size_t overhang; // how far beyond a range to read, for its last record
    gk_block *guesses;
    gk_buffer *buffers;
} indexer;

gk_block gk_scan_records(gk_dialect dialect, const char *text, const char *stop, const char *end,
                         size_t max_rows) {
    gk_block block = {0};
    const char *at = text;
    stop = stop < end ? stop : end;
    // One search shows that the lines before `quote` are records, which spares each a search.
    const char *quote =
        dialect.quote && at < stop ? memchr(at, dialect.quote, (size_t)(stop - at)) : NULL;
    const char *plain_end = quote ? quote : stop;
    for (const char *next; at < stop && block.rows < max_rows; at = next) {
        next = at < plain_end ? memchr(at, dialect.line_end,
                                       gk_least((size_t)(plain_end - at), GK_MOST_ROW_BYTES))
                              : NULL;
        block.lines += next != NULL;
        next = next ? next + 1 : gk_record_end(dialect, at, end, &block.lines);
        if (!next) {
            break;
        }
        block.rows += !gk_blank_line_end(dialect, at);
    }
    block.length = (size_t)(at - text);
    return block;
}

// What the file's last line lacks of its ending.
static gk_fault find_missing_ending(gk_record_file file, const char **missing) {
    const char *ending = file.ending;
    char last = 0;
    gk_fault fault = gk_source_read_at(file.input->source, &last, 1, file.input->source->size - 1);
    *missing = last == file.dialect.line_end ? "" : ending + (last == ending[0]);
    return fault;
}

gk_fault gk_load_text(gk_record_file file, uint64_t offset, size_t length, gk_buffer *into) {
    uint64_t size = file.input->source->size;
    size_t stored = offset >= size ? 0 : length < size - offset ? length : (size_t)(size - offset);
    into->length = 0;
    char *text = gk_buffer_room(into, length);
    into->length = length;
    if (stored < length) {
        const char *missing = NULL;
        gk_fault fault = find_missing_ending(file, &missing);
        if (fault.message || strlen(missing) < offset + length - size) {
            return fault.message ? fault : gk_source_changed(file.input->name);
        }
        memcpy(text + stored, missing + (offset + stored - size), length - stored);
    }
    return gk_source_read_at(file.input->source, text, stored, offset);
}

static uint64_t range_end(const indexer *index, size_t range) {
    return gk_least(index->start + (range + 1) * index->range_bytes, index->stop);
}

static void guess_range(void *context, size_t range, size_t worker) {
    indexer *index = context;
    gk_dialect dialect = index->file.dialect;
    gk_buffer *buffer = &index->buffers[worker];
    uint64_t from = index->start + range * index->range_bytes - (range > 0);
    uint64_t stop = range_end(index, range);
    gk_fault fault = gk_load_text(index->file, from,
                                  gk_least(stop + index->overhang, index->end) - from, buffer);
    if (fault.message) { // the second scan will meet it again, in its turn
        free(fault.message);
        return;
    }
    const char *first = buffer->bytes;
    if (range > 0) {
        first = memchr(first, dialect.line_end, buffer->length);
        if (!first) {
            return;
        }
        first++;
    }
    index->guesses[range] = gk_scan_records(dialect, first, buffer->bytes + (stop - from),
                                            buffer->bytes + buffer->length, SIZE_MAX);
    index->guesses[range].offset = from + (uint64_t)(first - buffer->bytes);
}

static gk_block scan_from(indexer *index, uint64_t from, uint64_t stop) {
    gk_buffer *buffer = &index->buffers[0];
    for (uint64_t overhang = index->overhang;; overhang *= 2) {
        uint64_t end = gk_least(stop + overhang, index->end);
        gk_fault fault = gk_load_text(index->file, from, end - from, buffer);
        gk_fault_raise(&fault);
        gk_block block =
            gk_scan_records(index->file.dialect, buffer->bytes, buffer->bytes + (stop - from),
                            buffer->bytes + buffer->length, SIZE_MAX);
        block.offset = from;
        uint64_t reached = from + block.length;
        if (reached >= stop || end == index->end || end - reached >= GK_MOST_ROW_BYTES) {
            return block;
        }
    }
}

uint64_t gk_next_line_start(gk_record_file file, uint64_t offset) {
    char text[4096];
    uint64_t size = file.input->source->size;
    for (uint64_t from = gk_most(offset, 1) - 1; from < size; from += sizeof text) {
        size_t length = gk_least(sizeof text, size - from);
        gk_fault fault = gk_source_read_at(file.input->source, text, length, from);
        gk_fault_raise(&fault);
        const char *line_end = memchr(text, file.dialect.line_end, length);
        if (line_end) {
            return from + (uint64_t)(line_end + 1 - text);
        }
    }
    return size;
}

gk_block_list gk_index_text(gk_record_file file, uint64_t start, uint64_t stop_before) {
    const char *missing = NULL;
    gk_fault fault = find_missing_ending(file, &missing);
    gk_fault_raise(&fault);
    size_t overhang = 4096 + 2 * file.input->row_bytes;
    indexer index = {
        .file = file,
        .end = file.input->source->size + strlen(missing),
        .range_bytes = overhang > GK_TEXT_BLOCK_BYTES ? overhang : GK_TEXT_BLOCK_BYTES,
        .overhang = overhang,
        .buffers = gk_alloc_zeroed(gk_thread_count(), sizeof(gk_buffer)),
    };
    index.stop = gk_least(stop_before, index.end);
    index.start = gk_least(start, index.stop);
    size_t ranges = gk_ceil_div(index.stop - index.start, index.range_bytes);
    index.guesses = gk_alloc_zeroed(ranges, sizeof(gk_block));
    gk_parallel_for(ranges, guess_range, &index);

    gk_block_list list = {0};
    for (size_t range = 0; range < ranges; range++) {
        uint64_t from = index.start + list.bytes;
        uint64_t stop = range_end(&index, range);
        gk_block block = index.guesses[range];
        if (from >= stop) {
            continue;
        }
        if (block.offset != from || from + block.length < stop) {
            block = scan_from(&index, from, stop);
        }
        if (block.length > 0) {
            gk_block_list_add(&list, block);
        }
        if (from + block.length < stop) { // a quote that is never closed, or too long a row
            break;
        }
    }
    for (size_t worker = 0; worker < gk_thread_count(); worker++) {
        gk_buffer_release(&index.buffers[worker]);
    }
    free(index.buffers);
    free(index.guesses);
    return list;
}
