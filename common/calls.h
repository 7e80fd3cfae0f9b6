// The table of cudart's calls as C++, for the tool and the runtime.
#pragma once

#include <cstdint>
#include <string_view>

namespace culprit {

enum class call_effect : std::uint8_t {
#define CULPRIT_EFFECT(name, role, covers) name,
#include "common/effects.def"
#undef CULPRIT_EFFECT
};

/// Whether a kernel's failure can be delivered at a call, and how. See effects.def.
enum class call_role : std::uint8_t { other, launch, wait, last_error };

inline constexpr call_role role_by_effect[] = {
#define CULPRIT_EFFECT(name, role, covers) call_role::role,
#include "common/effects.def"
#undef CULPRIT_EFFECT
};

constexpr call_role role_of(call_effect effect) { return role_by_effect[static_cast<int>(effect)]; }

/// `name` has no suffix such as `_ptsz`. A call that is not in the table is `other`.
constexpr call_role role_of_call(std::string_view name) {
#define CULPRIT_CALL(call, suffix, effect, ...)                                                                        \
  if (name == #call) return role_of(call_effect::effect);
#include "common/calls.def"
#undef CULPRIT_CALL
  return call_role::other;
}

} // namespace culprit
