/*
 * Compiling the runtime takes longer than compiling most programs, so its objects are kept in the
 * user's cache folder. A build never depends on that: what cannot be read is compiled again.
 */
#include "toolchain/toolchain.h"

#include <fts.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static uint64_t mix_file(uint64_t hash, const struct stat *about)
{
    hash = hash_mix(hash_mix(hash, about->st_ino), (uint64_t)about->st_size);
    return hash_mix(hash_mix(hash, (uint64_t)about->st_ctim.tv_sec),
                    (uint64_t)about->st_ctim.tv_nsec);
}

uint64_t cache_key(const struct strings *command, const char *sources)
{
    uint64_t key = 0;
    struct stat about;
    for (size_t i = 0; i < command->count; i++) {
        const char *word = command->items[i], *path = strchr(word, '/');
        for (size_t at = 0; at == 0 || word[at - 1]; at++)
            key = hash_mix(key, (uint8_t)word[at]);
        if (path && stat(path, &about) == 0) /* the compiler, or a folder of headers */
            key = mix_file(key, &about);
    }
    FTS *tree = fts_open((char *[]){(char *)sources, NULL}, FTS_LOGICAL, NULL);
    for (const FTSENT *entry; tree && (entry = fts_read(tree));)
        if (entry->fts_info == FTS_F)
            key += mix_file(0, entry->fts_statp);
    if (tree)
        fts_close(tree);
    return key;
}

/* Empty if the user has none. */
static struct path user_cache(void)
{
    const char *named = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    return named && *named == '/' ? path_format("%s", named)
           : home && *home == '/' ? path_format("%s/.cache", home)
                                  : (struct path){0};
}

static struct path cache_path(uint64_t key, const char *name)
{
    struct path cache = user_cache();
    return *cache.text ? path_format("%s/outboard/%016" PRIx64 "-%s", cache.text, key, name)
                       : cache;
}

struct path cache_prepare(uint64_t key, const char *name)
{
    struct path cache = user_cache(), ours = path_format("%s/outboard", cache.text);
    if (!*cache.text)
        return cache;
    mkdir(cache.text, 0700);
    mkdir(ours.text, 0700);
    return access(ours.text, W_OK) == 0 ? cache_path(key, name) : (struct path){0};
}

/* A power cut may leave a new file empty, and the linker would take that for a script. */
bool cache_fetch(uint64_t key, const char *object)
{
    struct path kept = cache_path(key, basename(object));
    char first;
    return file_peek(&first, 1, kept.text) && file_copy(kept.text, object, 0666, NULL) == OB_OK;
}

void cache_store(uint64_t key, const char *object)
{
    file_copy(object, cache_prepare(key, basename(object)).text, 0666, NULL);
}
