/* The plug-in: takes a plan through LLVM to native code. */
#include "sim/jit/llvm/lifter.h"

#include "plugin/initialise.h"
#include "sim/jit/generator.h"
#include <inttypes.h>
#include <llvm-c/Analysis.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Target.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <stdio.h>
#include <stdlib.h>

/* The lifter has done the rest. More passes cost more in warm-up than they give back. */
#define PASSES "early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg"

enum { PAGE_SIZE = 4096 };

struct llvm {
    LLVMTargetMachineRef target;
    LLVMOrcLLJITRef linker;
    unsigned vector_bits;
    uint64_t serial;
    bool dump; /* OUTBOARD_JIT_DUMP: verify each region's IR, and print it and its assembly */
};

/* Takes the error, if there is one. */
static bool succeeded(LLVMErrorRef failure, ob_error *error)
{
    if (!failure)
        return true;
    char *message = LLVMGetErrorMessage(failure);
    snprintf(error->message, sizeof error->message, "LLVM: %s", message);
    LLVMDisposeErrorMessage(message);
    return false;
}

static LLVMErrorRef error_from(char *message)
{
    LLVMErrorRef failure = LLVMCreateStringError(message);
    LLVMDisposeMessage(message);
    return failure;
}

static LLVMErrorRef open_host_target(struct llvm *llvm, const char *triple)
{
    LLVMTargetRef target;
    char *message;
    if (LLVMGetTargetFromTriple(triple, &target, &message))
        return error_from(message);
    char *cpu = LLVMGetHostCPUName(), *features = LLVMGetHostCPUFeatures();
    llvm->vector_bits = strstr(features, "+avx2") ? 256 : 128;
    llvm->target = LLVMCreateTargetMachine(target, triple, cpu, features, LLVMCodeGenLevelLess,
                                           LLVMRelocPIC, LLVMCodeModelSmall);
    LLVMDisposeMessage(features);
    LLVMDisposeMessage(cpu);
    return NULL;
}

static void close_generator(void *state)
{
    struct llvm *llvm = state;
    if (llvm->linker)
        LLVMConsumeError(LLVMOrcDisposeLLJIT(llvm->linker));
    LLVMDisposeTargetMachine(llvm->target);
    free(llvm);
}

static void *open_generator(ob_error *error)
{
    llvm_initialise();
    struct llvm *llvm = calloc(1, sizeof *llvm);
    if (!llvm)
        return NULL;
    llvm->dump = getenv("OUTBOARD_JIT_DUMP");
    if (succeeded(LLVMOrcCreateLLJIT(&llvm->linker, NULL), error) &&
        succeeded(open_host_target(llvm, LLVMOrcLLJITGetTripleString(llvm->linker)), error))
        return llvm;
    close_generator(llvm);
    return NULL;
}

static void add_attribute(const struct ir *ir, LLVMAttributeIndex index, const char *name)
{
    LLVMAddAttributeAtIndex(
        ir->function, index,
        LLVMCreateEnumAttribute(ir->context, LLVMGetEnumAttributeKindForName(name, strlen(name)),
                                0));
}

static bool build_function(struct lifter *l, const char *name)
{
    struct ir *ir = &l->ir;
    ir->i1 = integer_type(ir, 1);
    ir->i8 = integer_type(ir, 8);
    ir->i32 = integer_type(ir, 32);
    ir->i64 = integer_type(ir, 64);
    ir->pointer = LLVMPointerTypeInContext(ir->context, 0);
    l->xlen = l->plan->isa.xlen;
    l->vlenb = l->plan->isa.vlen / 8;
    l->x_type = integer_type(ir, l->xlen);
    l->result_type = LLVMStructTypeInContext(ir->context, (type[]){ir->i64, ir->i64}, 2, false);

    /* A native_fn. */
    ir->function = LLVMAddFunction(
        ir->module, name,
        LLVMFunctionType(l->result_type, (type[]){ir->pointer, ir->i64, ir->i64}, 3, false));
    l->hart = LLVMGetParam(ir->function, 0);
    add_attribute(ir, 1, "noalias");
    LLVMAddAttributeAtIndex(ir->function, LLVMAttributeFunctionIndex, preserves_nothing(ir));
    add_attribute(ir, LLVMAttributeFunctionIndex, "nounwind");
    if (l->plan->needs & READY_FLOAT)
        add_attribute(ir, LLVMAttributeFunctionIndex, "strictfp");

    ir->builder = LLVMCreateBuilderInContext(ir->context);
    bool ok = lift_plan(l);
    LLVMDisposeBuilder(ir->builder);
    return ok;
}

static LLVMErrorRef emit(const struct llvm *llvm, LLVMModuleRef module, LLVMCodeGenFileType kind,
                         LLVMMemoryBufferRef *output)
{
    char *message;
    return LLVMTargetMachineEmitToMemoryBuffer(llvm->target, module, kind, &message, output)
               ? error_from(message)
               : NULL;
}

static void dump(const struct llvm *llvm, LLVMModuleRef module)
{
    LLVMModuleRef copy = LLVMCloneModule(module);
    LLVMMemoryBufferRef assembly;
    LLVMDumpModule(module);
    if (succeeded(emit(llvm, copy, LLVMAssemblyFile, &assembly), &(ob_error){0})) {
        fwrite(LLVMGetBufferStart(assembly), 1, LLVMGetBufferSize(assembly), stderr);
        LLVMDisposeMemoryBuffer(assembly);
    }
    LLVMDisposeModule(copy);
}

static LLVMErrorRef optimise(const struct llvm *llvm, LLVMModuleRef module)
{
    char *message = NULL;
    if (llvm->dump && LLVMVerifyModule(module, LLVMReturnStatusAction, &message))
        return error_from(message);
    LLVMDisposeMessage(message);

    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef failure = LLVMRunPasses(module, PASSES, llvm->target, options);
    LLVMDisposePassBuilderOptions(options);
    if (llvm->dump)
        dump(llvm, module);
    return failure;
}

static void release(struct native_code *code)
{
    LLVMConsumeError(LLVMOrcResourceTrackerRemove(code->handle));
    LLVMOrcReleaseResourceTracker(code->handle);
}

/* Takes the object. */
static bool link_object(struct llvm *llvm, LLVMMemoryBufferRef object, const char *name,
                        struct native_code *code, ob_error *error)
{
    LLVMOrcExecutorAddress address = 0;
    /* Code and constants get pages of their own. */
    code->length = LLVMGetBufferSize(object);
    code->size = (code->length / PAGE_SIZE + 2) * PAGE_SIZE;
    code->handle = LLVMOrcJITDylibCreateResourceTracker(LLVMOrcLLJITGetMainJITDylib(llvm->linker));
    bool ok =
        succeeded(LLVMOrcLLJITAddObjectFileWithRT(llvm->linker, code->handle, object), error) &&
        succeeded(LLVMOrcLLJITLookup(llvm->linker, &address, name), error);
    code->entry = (native_fn *)address;
    if (!ok)
        release(code);
    return ok;
}

static bool compile(void *state, const struct plan *plan, struct native_code *code, ob_error *error)
{
    struct llvm *llvm = state;
    char name[64];
    snprintf(name, sizeof name, "guest_%" PRIx64 "_%" PRIu64, plan->blocks[0].pc, llvm->serial++);

    /* The linker would keep the names of released code for ever. */
    LLVMOrcSymbolStringPoolClearDeadEntries(
        LLVMOrcExecutionSessionGetSymbolStringPool(LLVMOrcLLJITGetExecutionSession(llvm->linker)));

    /* A context never frees its types and constants, so each region gets a new one. */
    struct lifter lifter = {
        .plan = plan, .ir = {.context = LLVMContextCreate(), .vector_bits = llvm->vector_bits}};
    LLVMContextSetDiscardValueNames(lifter.ir.context, true);
    LLVMModuleRef module = lifter.ir.module =
        LLVMModuleCreateWithNameInContext(name, lifter.ir.context);
    LLVMSetTarget(module, LLVMOrcLLJITGetTripleString(llvm->linker));
    LLVMSetDataLayout(module, LLVMOrcLLJITGetDataLayoutStr(llvm->linker));

    LLVMMemoryBufferRef object = NULL;
    bool ok = build_function(&lifter, name) && succeeded(optimise(llvm, module), error) &&
              succeeded(emit(llvm, module, LLVMObjectFile, &object), error) &&
              link_object(llvm, object, name, code, error);
    LLVMDisposeModule(module);
    LLVMContextDispose(lifter.ir.context);
    return ok;
}

OB_API const struct generator ob_generator;
const struct generator ob_generator = {GENERATOR_STAMP, open_generator, close_generator, compile,
                                       release};
