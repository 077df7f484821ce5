#include "plugin/initialise.h"

#include "base/util.h"
#include <llvm-c/Core.h>
#include <llvm-c/Support.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <pthread.h>

static void initialise(void)
{
    const char *options[] = {
        "outboard",
        /* The guest's compiler has done these, and doing them again only spends registers. */
        "-disable-lsr",
        "-disable-constant-hoisting",
        "-enable-misched=false",
        /* An interpreter's dispatch predicts better with a copy at the end of each case. */
        "-tail-dup-size=12",
        "-tail-dup-placement-threshold=8",
        /* Last, since it is only for Skylake, which decodes a jump on such a boundary afresh. */
        "-x86-branches-within-32B-boundaries",
    };
    char *cpu = LLVMGetHostCPUName();
    bool is_skylake =
        strstr(cpu, "skylake") || strstr(cpu, "cascadelake") || strstr(cpu, "cooperlake");
    LLVMDisposeMessage(cpu);
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
    LLVMInitializeRISCVTargetInfo();
    LLVMInitializeRISCVTargetMC();
    LLVMInitializeRISCVDisassembler();
    LLVMInitializeARMTargetInfo();
    LLVMInitializeARMTargetMC();
    LLVMInitializeARMDisassembler();
    LLVMInitializeMipsTargetInfo();
    LLVMInitializeMipsTargetMC();
    LLVMInitializeMipsDisassembler();
    LLVMParseCommandLineOptions((int)COUNT_OF(options) - !is_skylake, options, NULL);
}

void llvm_initialise(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT; /* LLVM's registry is global; we have no say */
    pthread_once(&once, initialise);
}
