// Values from the device, as text.
#pragma once

#include "culprit/detail/record.h"

#include <span>
#include <string>

namespace culprit::runtime {

/// `kind` is a detail::value_kind. `enumerators` has lines of "value name", and may be empty.
std::string value_text(detail::u32 kind, detail::u64 bits, std::string_view enumerators);

/// Formats as printf would. `packed` is a detail::argument_pack's bytes. A conversion with no argument, or with one of another
/// kind, prints what there is and never reads beyond it.
std::string format_message(std::string_view format, std::span<const detail::u8> packed);

/// Such as "4.0 TiB (4398046511104 bytes)".
std::string bytes_text(detail::u64 bytes);

} // namespace culprit::runtime
