/* The plug-in holds all that needs LLVM: this folder, and sim/jit/llvm. */
#ifndef PLUGIN_INITIALISE_H
#define PLUGIN_INITIALISE_H

/* Any thread may call it, any number of times. */
void llvm_initialise(void);

#endif
