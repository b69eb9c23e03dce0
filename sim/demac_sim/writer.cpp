// Verilator's writer for the format that recorder.h uses.
#ifdef WAVES_FST

// One of its debugging checks is of the position in the file, and would abort the process on a full disk.
#if __has_include("fstcpp/fstcpp_assertion.h")
#include "fstcpp/fstcpp_assertion.h"
#undef FST_DCHECK_EQ
#define FST_DCHECK_EQ(a, b)
#endif

#include "verilated_fst_c.cpp"
#else
#include "verilated_vcd_c.cpp"
#endif
