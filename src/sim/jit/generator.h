/* LLVM's code generator, as the plug-in offers it. */
#ifndef SIM_JIT_GENERATOR_H
#define SIM_JIT_GENERATOR_H

#include "sim/jit/plan.h"

#define GENERATOR_SYMBOL "ob_generator"

/* Plans hold raw offsets into our structs, so the plug-in has to come from the same build. */
#define GENERATOR_STAMP                                                                        \
    (sizeof(struct plan) << 40 ^ sizeof(struct plan_block) << 28 ^ sizeof(struct step) << 18 ^ \
     sizeof(struct hart))

struct generator {
    uint64_t stamp;
    void *(*open)(ob_error *error); /* NULL on failure */
    void (*close)(void *state);
    bool (*compile)(void *state, const struct plan *plan, struct native_code *code,
                    ob_error *error);
    void (*release)(struct native_code *code); /* safe while another thread compiles */
};

#endif
