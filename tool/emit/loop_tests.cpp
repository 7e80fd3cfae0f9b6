#include "tool/emit/loop_tests.h"

#include "tool/emit/bounds_sites.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace culprit::tool {
namespace {

struct tested_access {
  const loop_test* test;
  /// Its base, wrapped in its check.
  std::string checked;
};

/// A block that tests `accesses`, which are all in the same loops.
std::string test_of(llvm::ArrayRef<tested_access> accesses) {
  std::string ends, at_ends, at_turns, are_certain = "true", is_empty = "false";
  for (const auto& [depth, loop] : llvm::enumerate(accesses.front().test->loops)) {
    const std::string name = "culprit_ends_" + std::to_string(depth);
    ends += llvm::formatv("const auto {0} = culprit::detail::ends_of<{1}>(({2}), +({3}), {4}, ({5})); ", name,
                          loop.type, loop.first, loop.bound, loop.is_inclusive, loop.step);
    are_certain += " & " + name + ".are_certain";
    is_empty += " | " + name + ".is_empty()";
    at_ends += "CULPRIT_AT_BOTH_ENDS(" + loop.variable + ", " + name + ") ";
    at_turns += llvm::formatv("CULPRIT_AT_EACH_TURN ({0} {1} = ({2}); {1} {3} ({4}); {1} += ({5})) ", loop.type,
                              loop.variable, loop.first, loop.is_inclusive ? "<=" : "<", loop.bound, loop.step);
  }
  std::string tests, checks;
  for (const auto& [test, checked] : accesses) {
    tests += llvm::formatv("culprit_doubt |= culprit::detail::may_fail<{0}>({1}, ({2})); ", test->index_type, checked,
                           test->index);
    checks += "static_cast<void>(" + checked + " + (" + test->index + ")); ";
  }
  return "{ " + ends + "bool culprit_doubt = false; " + at_ends + "{ " + tests + "} if (!(" + are_certain +
         ") | (culprit_doubt & !(" + is_empty + "))) " + at_turns + "{ " + checks + "} } ";
}

} // namespace

void add_loop_tests(const unit_plan& plan, site_editor& editor, edit_set& edits) {
  std::map<place, std::vector<tested_access>> by_loop;
  for (const planned_site& site : plan.sites) {
    const auto* facts = std::get_if<bounds_facts>(&site.fact.details);
    if (const loop_test* test = facts && site.status == site_status::instrumented ? facts->common_loop_test() : nullptr)
      by_loop[test->at].push_back({test, check_opening(site, *facts) + test->base + ")"});
  }
  for (auto& [at, accesses] : by_loop) {
    llvm::stable_sort(accesses,
                      [](const tested_access& a, const tested_access& b) { return a.test->order < b.test->order; });
    std::string blocks;
    for (llvm::ArrayRef<tested_access> rest = accesses; !rest.empty();) {
      const auto same =
          rest.take_while([&](const tested_access& one) { return one.test->loops == rest.front().test->loops; });
      blocks += test_of(same);
      rest = rest.drop_front(same.size());
    }
    const std::string macro =
        editor.define({"loop", "(...) (__extension__({ " + blocks + "}), __VA_ARGS__)", "(...) __VA_ARGS__"});
    edits.file(at.file).wrap(at.begin, at.end, macro + "(", ")");
  }
}

} // namespace culprit::tool
