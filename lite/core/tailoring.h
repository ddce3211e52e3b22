#pragma once

// Which registrations a source file makes. OARLOCK_KEEPS_OP and OARLOCK_KEEPS_KERNEL are constant
// expressions. A registration that they deny compiles to nothing, and the linker drops its code.

#ifdef OARLOCK_TAILOR_HEADER  // Generated for a tailored build, from the list of what it needs.
#include OARLOCK_TAILOR_HEADER
#else
#define OARLOCK_LISTS(line) true
#endif

// A plugin's vector code is compiled again for each further instruction set. All but its vector
// kernels have been registered by the first compilation.
#ifdef OARLOCK_FURTHER_ISA
#define OARLOCK_KEEPS_OP(op) false
#define OARLOCK_KEEPS_KERNEL(op, target_precision_layout_alias) false
#else
#define OARLOCK_KEEPS_OP(op) OARLOCK_LISTS(op)
#define OARLOCK_KEEPS_KERNEL OARLOCK_KEEPS_VECTOR_KERNEL
#endif

#ifdef OARLOCK_BUILTIN
#define LITE_IS_BUILTIN true
#define OARLOCK_KEEPS_VECTOR_KERNEL(op, place_and_alias) OARLOCK_LISTS(op " " place_and_alias)
#else
#define LITE_IS_BUILTIN false
#define OARLOCK_KEEPS_VECTOR_KERNEL(op, place_and_alias) OARLOCK_LISTS(op)
#endif

// No list has these lines: a tailored runtime reads only .oar files, and checks no kernels.
#define OARLOCK_KEEPS_MAPPINGS OARLOCK_KEEPS_OP("mappings *")
#define OARLOCK_KEEPS_CASES OARLOCK_KEEPS_OP("cases *")

// Only a runtime that is tailored with a target from outside has the code for devices.
#define OARLOCK_KEEPS_DEVICES OARLOCK_LISTS("io_copy")
