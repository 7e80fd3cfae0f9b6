// From a compiler's command line to what instrument() is asked.
#pragma once

#include "tool/driver/toolchain.h"

namespace culprit::tool {

/// The part of a request that the command line alone decides: macros, search paths and language.
unit_request describe_parse(const compiler_command& command);

/// The whole request for one of the call's sources. An OpenCL source needs no toolkit.
llvm::Expected<unit_request> make_request(const invocation& call, const std::string& source,
                                          const rewrite_options& options);

bool is_opencl_source(llvm::StringRef path);

} // namespace culprit::tool
