/* A profile from rings that someone else has fetched: with a debugger, or through a UART. */
#include "base/error.h"
#include "base/text.h"
#include "profile/profile.h"
#include "profile/ring.h"
#include "run/profiler/side_files.h"
#include <outboard/report.h>
#include <stdlib.h>

enum { MAX_DUMP_SIZE = 512 << 20, MAX_DAMAGED_RINGS = 1 << 16 };

struct dump {
    const char *path;
    struct bytes file;
    ob_image program; /* a shallow copy, which has the caller's folders */
    struct ring_reader reader;
    struct side_files side_files;
    size_t reread; /* the bytes of damaged rings, inside which the search goes on */
    ob_notice_fn *notice;
    void *context;
};

static void place_module(void *context, const ob_image_event *event, uint64_t time)
{
    struct dump *dump = context;
    side_files_record(&dump->side_files, dump->reader.recorder, &dump->program, event, time);
}

/* The first ring says what the period is. */
static ob_status begin(struct dump *dump, const ob_ring *header, ob_error *error)
{
    const ob_image *program = &dump->program;
    const struct recording recording = {image_architecture_name(program), program->name,
                                        ring_events, header->period, header->hertz};
    dump->reader = (struct ring_reader){NULL, program, place_module, NULL, dump};
    TRY(recorder_open(&dump->reader.recorder, &recording, error));
    recorder_load(dump->reader.recorder, &(struct placement){program}, 0);
    return OB_OK;
}

/* Moves `offset` past the ring that is there. Messages go on from "the ring". */
static ob_status read_ring(struct dump *dump, size_t *offset, ob_error *error)
{
    const uint8_t *slots = dump->file.data + *offset + sizeof(ob_ring);
    size_t left = dump->file.size - *offset;
    ob_ring header;
    ob_range parts[2];
    if (left >= sizeof header)
        TRY(ring_header_from(&header, slots - sizeof header, &dump->program, error));
    if (left < sizeof header || left - sizeof header < header.size)
        return FAIL(error, OB_ERROR_FORMAT, "is truncated; dump all of its memory");
    if (!dump->reader.recorder)
        TRY(begin(dump, &header, error));

    ring_parts(parts, &header);
    uint8_t *records = malloc(header.size + 1);
    if (!records)
        return FAIL(error, OB_ERROR_SYSTEM, "is too large to read");
    memcpy(mempcpy(records, slots + parts[0].address, parts[0].size), slots, parts[1].size);
    ob_status status =
        ring_read(&dump->reader, &header, records, parts[0].size + parts[1].size, error);
    free(records);
    if (status == OB_OK)
        *offset += sizeof header + header.size;
    else
        dump->reread += header.size;
    return status;
}

/*
 * Whatever is between rings, such as a console's text, is passed over. A capture may be cut off or
 * drop bytes, so one good ring is enough.
 */
static ob_status read_rings(struct dump *dump, ob_error *error)
{
    ob_error first = {OB_OK}, latest;
    uint64_t good = 0, bad = 0;
    for (size_t offset = 0; offset + 4 <= dump->file.size;) {
        if (!ring_starts_at(dump->file.data + offset, &dump->program)) {
            offset++;
        } else if (read_ring(dump, &offset, &latest) == OB_OK) {
            good++;
        } else {
            if (!bad++)
                error_set(&first, latest.status, "%s: the ring at byte %s %s", dump->path,
                          grouped(offset).text, latest.message);
            if (bad > MAX_DAMAGED_RINGS || dump->reread > MAX_DUMP_SIZE)
                return FAIL(error, OB_ERROR_FIT,
                            "%s has more damaged rings than the limit of %s, or of %s bytes in "
                            "all; capture it again",
                            dump->path, grouped(MAX_DAMAGED_RINGS).text,
                            grouped(MAX_DUMP_SIZE).text);
            offset++;
        }
    }
    if (!good && bad)
        return FAIL(error, first.status, "%s", first.message);
    if (!good)
        return FAIL(error, OB_ERROR_FORMAT,
                    "%s holds no ring of samples; dump the memory that was given to "
                    "ob_sampler_setup, in binary",
                    dump->path);
    error_append(&first, ". Of %s rings, %s could not be read to the end", grouped(good + bad).text,
                 grouped(bad).text);
    if (bad && dump->notice)
        dump->notice(dump->context, first.message);
    ring_warn(&dump->reader, dump->notice, dump->context);
    return OB_OK;
}

ob_status ob_profile_open_ring(ob_profile **profile, const char *path, const ob_image *program,
                               const char *const *folders, ob_notice_fn *notice, void *context,
                               ob_error *error)
{
    struct dump dump = {path, .program = *program, .notice = notice, .context = context};
    *profile = NULL;
    TRY(file_read(&dump.file, path, MAX_DUMP_SIZE, error));
    dump.program.side_folders = (struct strings){0};
    strings_add_all(&dump.program.side_folders, folders);
    ob_status status = read_rings(&dump, error);
    if (status == OB_OK)
        status = profile_adopt(profile, dump.reader.recorder, &(struct ending){dump.reader.horizon},
                               path, error);
    recorder_free(dump.reader.recorder);
    side_files_free(&dump.side_files);
    strings_free(&dump.program.side_folders);
    free(dump.file.data);
    return status;
}
