#include "event/track.h"

#include <stdlib.h>

static int by_start(const void *left, const void *right)
{
    const struct interval *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->label > b->label) - (a->label < b->label);
}

static void absorb(struct interval *into, const struct interval *span)
{
    into->end = MAX(into->end, span->end);
    into->busy += span->busy;
    into->count += span->count;
    into->bytes += span->bytes;
}

/* Merges within each cell of the grain, leaving `spared` spans alone at either end. */
static void merge(struct track *track, size_t spared)
{
    enum { MAX_LABELS = MIN_TRACK_SPANS / 4 }; /* in one cell */
    struct interval *spans = track->spans;
    size_t kept = spared, cell = spared, end = track->count - spared;
    for (size_t i = spared; i < end; i++) {
        struct interval span = spans[i];
        if (cell < kept && spans[cell].start / track->grain != span.start / track->grain)
            cell = kept;
        if (kept - cell >= MAX_LABELS) {
            size_t known = cell;
            while (known < kept && spans[known].label != span.label)
                known++;
            span.label = known < kept ? span.label : 0;
        }
        size_t same = cell;
        while (same < kept && (spans[same].label != span.label || span.busy > track->grain))
            same++;
        if (same < kept)
            absorb(&spans[same], &span);
        else
            spans[kept++] = span;
    }
    memmove(spans + kept, spans + end, spared * sizeof *spans);
    track->count = kept + spared;
}

void track_reduce(struct track *track, size_t most)
{
    if (track->count)
        qsort(track->spans, track->count, sizeof *track->spans, by_start);
    for (bool first = true; track->count > most; first = false) {
        track->grain = first ? MAX(track->grain, 1) : add_saturating(track->grain, track->grain);
        merge(track, most / 16);
    }
}

bool track_add(struct track *track, uint64_t start, uint64_t end, uint32_t label, uint64_t bytes)
{
    if (track->count == MAX_TRACK_SPANS)
        track_reduce(track, MAX_TRACK_SPANS / 2);
    if (track->count == track->capacity) {
        size_t capacity = MAX(2 * track->capacity, 16);
        struct interval *spans = reallocarray(track->spans, capacity, sizeof *spans);
        if (!spans)
            return false;
        track->spans = spans;
        track->capacity = capacity;
    }
    end = MAX(start, end);
    track->spans[track->count++] = (struct interval){start, end, end - start, 1, bytes, label};
    return true;
}
