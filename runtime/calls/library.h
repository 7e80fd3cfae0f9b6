// The engine's side of the functions of <culprit/culprit.h>. culprit/detail/abi.h lists them.
#pragma once

#include "runtime/interface/binary.h"

namespace culprit::runtime::library {

const culprit_raised* check_device(const culprit_caller* caller);
const culprit_raised* check_stream(const culprit_caller* caller, void* stream);
const culprit_raised* check_code(const culprit_caller* caller, int code);
const culprit_raised* check_grid_size(const culprit_caller* caller, unsigned x, unsigned y, unsigned z);
const culprit_raised* check_block_size(const culprit_caller* caller, unsigned x, unsigned y, unsigned z);
const culprit_raised* check_memory(const culprit_caller* caller, size_t bytes);
const culprit_raised* check_on_gpu(const culprit_caller* caller, const void* pointer, culprit_text name);
const culprit_raised* check_on_cpu(const culprit_caller* caller, const void* pointer, culprit_text name);
const culprit_raised* reject_argument(const culprit_caller* caller, culprit_text message);
const culprit_raised* configure(const culprit_caller* caller, culprit_text options);
culprit_text describe_device(const culprit_binary* binary, int ordinal);
culprit_text describe_pointer(const culprit_binary* binary, const void* pointer);
void push_label(culprit_text label);
void pop_label();
culprit_text last_report();
culprit_text to_json(culprit_text report);
void on_failure(const culprit_callback* callback);
void on_log(const culprit_callback* callback);
/// For <culprit/opencl.h>, which throws for itself.
void note_failure(culprit_text report);
/// For <culprit/pool.h>.
void mark_block(const culprit_binary* binary, const void* pointer, size_t bytes, void* stream);
/// For the Python package.
const culprit_raised* check_contexts(const culprit_caller* caller);
culprit_text recall_report(std::uint64_t number, bool* is_this_threads);

} // namespace culprit::runtime::library
