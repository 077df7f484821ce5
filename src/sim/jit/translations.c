/* The native code that there is: how it is found, and when it is freed. */
#include "sim/jit/internal.h"

#include "sim/board.h"
#include <stdlib.h>

bool translation_begin(struct jit *jit, struct plan *plan)
{
    struct translation *translation = plan->translation = calloc(1, sizeof *translation);
    if (!translation)
        return false;
    translation->root = code_find(&jit->engine->code, plan->blocks[0].pc);
    translation->quick = plan->quick;
    translation->cautious = plan->cautious;
    translation->fingerprint = plan_fingerprint(plan);
    plan->helpers = &native_helpers;
    plan->entry_points = jit->entry_points;
    return true;
}

void translation_install(struct jit *jit, const struct plan *plan)
{
    struct translation *translation = plan->translation;
    const struct native_code *code = &translation->code;
    struct site *root = translation->root;
    translation->longest_reach = plan->longest_reach;
    translation->next = jit->translations;
    jit->translations = translation;
    jit->optimised_bytes += translation->quick ? 0 : code->size;
    jit->bytes_compiled += code->size;
    jit->regions_compiled++;

    jit->has_garbage |= root->translation != NULL;
    root->translation = translation;
    root->optimised = !translation->quick;
    root->native = code->entry;
    root->hot_at = 0;
    jit->entry_points[entry_point_index(root->pc)] =
        (struct entry_point){root->pc + 1, root->native};
    if (jit->options.compiled)
        jit->options.compiled(jit->options.context, root->pc, (uintptr_t)code->entry, code->length);
}

void translation_unlink(struct jit *jit, struct site *root)
{
    struct entry_point *entry = &jit->entry_points[entry_point_index(root->pc)];
    if (entry->native == root->native)
        *entry = (struct entry_point){0};
    jit->has_garbage = true;
    root->translation = NULL;
    root->optimised = false;
    root->native = code_not_compiled;
}

bool translations_have_room(const struct jit *jit)
{
    size_t quick_bytes = jit->quick_pages.used;
    return quick_bytes < QUICK_CAPACITY / 2 &&
           quick_bytes + jit->optimised_bytes < jit->options.code_limit;
}

/* Frees what has been replaced, and what is still in use of the tiers named. */
static void drop(struct jit *jit, bool quick, bool optimised)
{
    for (struct translation **link = &jit->translations, *translation; (translation = *link);) {
        struct site *root = translation->root;
        if (root->translation == translation && !(translation->quick ? quick : optimised)) {
            link = &translation->next;
            continue;
        }
        if (root->translation == translation) {
            translation_unlink(jit, root);
            site_cool(root, jit->engine->code.hot_at);
        }
        if (!translation->quick) {
            jit->optimised_bytes -= translation->code.size;
            worker_release(jit->worker, &translation->code);
        }
        *link = translation->next;
        free(translation);
    }
    if (quick)
        quick_release(&jit->quick_pages);
    jit->has_garbage = false;
}

void jit_tidy(struct jit *jit)
{
    bool full = !translations_have_room(jit);
    if (full || jit->has_garbage)
        drop(jit, full, false);
    if (full && jit->optimised_bytes > jit->options.code_limit / 2)
        drop(jit, true, true);
}

void jit_forget(struct jit *jit)
{
    drop(jit, true, true);
    jit->queued = 0;
    jit->in_flight_is_stale = true;
}
