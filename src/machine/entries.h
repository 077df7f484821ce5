/*
 * A machine file as text: its keys and values, after `extends` and --set have had their say, each
 * remembering where it was written. What they mean is keys.c's business.
 */
#ifndef MACHINE_ENTRIES_H
#define MACHINE_ENTRIES_H

#include "base/text.h"
#include "machine/machine.h"

enum { MAX_ENTRIES = 256 };

struct entry {
    char section[MAX_NAME], key[MAX_NAME]; /* in lower case */
    char value[MAX_VALUE];
    const char *source; /* a file, or a --set option */
    int line;           /* 0 for an option */
    unsigned age;       /* higher for entries that were written later */
};

struct entries {
    struct entry items[MAX_ENTRIES];
    size_t count;
    unsigned age;
    struct strings sources;
    struct strings files; /* those that were read, but for the built-in ones */
    bool is_recorded;     /* in a program, which must not make us read other files */
};

/* `name` is a built-in machine or a path. */
ob_status entries_read(struct entries *entries, const char *name, ob_error *error);
ob_status entries_parse(struct entries *entries, const char *text, const char *origin,
                        ob_error *error);
ob_status entries_set(struct entries *entries, const char *setting, ob_error *error);
void entries_free(struct entries *entries);

/* NULL if it is absent. A NULL key finds the section's first entry. */
const struct entry *entries_find(const struct entries *entries, const char *section,
                                 const char *key);

/* The entries as one file. NULL if memory runs out. */
char *entries_format(const struct entries *entries);

/* Puts the entry's file and line in front of the error's message. */
ob_status entry_blame(const struct entry *entry, ob_error *error);

void builtin_machine_names(struct strings *names);

/* Checks the entries and fills in a machine that is all zeros. This one is in keys.c. */
ob_status entries_interpret(ob_machine *machine, const struct entries *entries, ob_error *error);

#endif
