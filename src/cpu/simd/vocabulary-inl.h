// The formulas for one target, and the words that they are written in. Floating formulas run on
// packs. Integers, and predicates of any dtype, run on plain numbers in loops that the compiler
// vectorises, so a word that such a formula uses needs a form in `kernel/numbers-inl.h`.

#if defined(RETAPE_CPU_SIMD_VOCABULARY_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RETAPE_CPU_SIMD_VOCABULARY_INL_H
#undef RETAPE_CPU_SIMD_VOCABULARY_INL_H
#else
#define RETAPE_CPU_SIMD_VOCABULARY_INL_H
#endif

#include <concepts>
#include <limits>

#include "cpu/simd/exponentials-inl.h"
#include "cpu/simd/rounding-inl.h"
#include "cpu/simd/special-inl.h"
#include "cpu/simd/trigonometry-inl.h"
#include "kernel/formula.h"

HWY_BEFORE_NAMESPACE();
namespace retape::kernel::cpu::HWY_NAMESPACE {

#include "kernel/numbers-inl.h"
// The words come first.
#include "kernel/formulas-inl.h"

}  // namespace retape::kernel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
