#include "tool/plan/reach.h"

#include "llvm/ADT/STLExtras.h"

namespace culprit::tool {
namespace {

/// By function: whether it is among `pending`, or may be called by one that is.
std::vector<bool> called_from(const pass_facts& pass, std::vector<int> pending) {
  std::vector<bool> marked(pass.functions.size());
  while (!pending.empty()) {
    const int function = pending.back();
    pending.pop_back();
    if (marked[function]) continue;
    marked[function] = true;
    llvm::append_range(pending, pass.functions[function].callees);
    llvm::append_range(pending, pass.functions[function].host_callees);
  }
  return marked;
}

} // namespace

std::vector<kernel_reach> reach_of_kernels(const pass_facts& pass) {
  const std::vector<function_fact>& functions = pass.functions;
  std::vector<std::vector<size_t>> sites_in(functions.size());
  for (size_t site = 0; site < pass.sites.size(); ++site)
    if (!is_host_form(pass.sites[site].form))
      for (const int function : pass.sites[site].functions) sites_in[function].push_back(site);
  std::vector<int> indirect_targets;
  for (size_t function = 0; function < functions.size(); ++function)
    if (functions[function].called_indirectly) indirect_targets.push_back(static_cast<int>(function));

  std::vector<kernel_reach> all;
  std::vector<const kernel_fact*> last_visitor(functions.size());
  for (const kernel_fact& kernel : pass.kernels) {
    kernel_reach& reach = all.emplace_back();
    std::vector<int> queue;
    const auto enqueue = [&](llvm::ArrayRef<int> callees) {
      for (const int callee : callees)
        if (functions[callee].on_device && std::exchange(last_visitor[callee], &kernel) != &kernel)
          queue.push_back(callee);
    };
    enqueue(kernel.function);
    bool calls_indirectly = false;
    for (size_t next = 0; next < queue.size(); ++next) {
      const function_fact& function = functions[queue[next]];
      llvm::append_range(reach.sites, sites_in[queue[next]]);
      for (const listed_assembly& assembly : function.assembly) reach.assembly.push_back(&assembly);
      if (reach.hazard.empty()) reach.hazard = function.hazard;
      reach.is_open = reach.is_open || function.calls_unseen || function.calls_indirectly;
      reach.launches = reach.launches || function.launches;
      reach.may_linger = reach.may_linger || function.has_open_loop;
      enqueue(function.callees);
      if (function.calls_indirectly && !std::exchange(calls_indirectly, true)) enqueue(indirect_targets);
    }
    if (reach.hazard.empty() && calls_indirectly) reach.hazard = "it calls through a pointer or a virtual function";
  }
  return all;
}

std::vector<bool> functions_that_cannot_throw(const pass_facts& pass) {
  std::vector<int> roots;
  for (size_t function = 0; function < pass.functions.size(); ++function)
    if (pass.functions[function].forbids_throw) roots.push_back(static_cast<int>(function));
  return called_from(pass, std::move(roots));
}

std::vector<bool> functions_in_loops(const pass_facts& pass) {
  std::vector<int> roots;
  for (const function_fact& function : pass.functions) llvm::append_range(roots, function.looped_callees);
  return called_from(pass, std::move(roots));
}

} // namespace culprit::tool
