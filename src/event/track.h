/*
 * One row of a timeline, in bounded memory. When it is full, short spans that are near each other
 * and have the same label become one, so sums stay exact while detail fades. The first and the last
 * few are never merged, since that is where a pipeline fills and drains.
 */
#ifndef EVENT_TRACK_H
#define EVENT_TRACK_H

#include "base/util.h"

enum { MAX_TRACK_SPANS = 4096, MIN_TRACK_SPANS = 128 };

struct interval {
    uint64_t start, end;
    uint64_t busy; /* less than its length, if it stands for several with gaps between them */
    uint64_t count, bytes;
    uint32_t label; /* 0 for a mixture, when a track has too many labels to keep apart */
};

struct track {
    struct interval *spans; /* from malloc */
    size_t count, capacity;
    uint64_t grain; /* what counts as short, and near; 0 while nothing has been merged */
};

/* False if memory ran out. */
bool track_add(struct track *track, uint64_t start, uint64_t end, uint32_t label, uint64_t bytes);

/* Sorts the spans by their start, and merges them down to `most`, which is MIN_TRACK_SPANS or more.
 */
void track_reduce(struct track *track, size_t most);

#endif
