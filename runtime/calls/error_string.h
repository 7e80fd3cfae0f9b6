// Gets a kernel's report into the exception that Thrust throws for its code.
//
// thrust::system_error keeps only the code. Its what() asks cudaGetErrorString for the text, when it is first called.
#pragma once

namespace culprit::runtime {

/// Returns `text`, which is cudart's for `code`. If the caller is Thrust, and the last failure whose code this thread was given has
/// that code, the report is added.
const char* error_string(int code, const char* text, const void* return_address);

} // namespace culprit::runtime
