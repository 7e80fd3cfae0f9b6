#include "runtime/process/contexts.h"

#include "runtime/process/describe.h"
#include "runtime/process/holds.h"
#include "runtime/process/libraries.h"
#include "runtime/process/lifetime.h"
#include "runtime/process/memory_watch.h"
#include "runtime/process/watchdog.h"
#include "runtime/report/error_class.h"
#include "runtime/support/log.h"

namespace culprit::runtime {
namespace {

using context_pointer = std::shared_ptr<context_state>;

std::vector<context_pointer> all_contexts() {
  const std::lock_guard lock(state().ledger_mutex);
  return state().contexts;
}

context_pointer find_or_add(const culprit_context& name, const culprit_cudart& cudart) {
  ledger_lock lock(state().ledger_mutex);
  if (context_pointer known = state().find_context(name.id)) return known;
  lock.unlock();
  // The driver API destroys and resets contexts out of sight. A new one is the occasion to notice.
  for (const context_pointer& old : all_contexts())
    if (old->name.id != name.id && (old->name.handle == name.handle || old->is_gone())) retire_context(*old);
  auto made = std::make_shared<context_state>(name, cudart);
  lock.lock();
  if (context_pointer known = state().find_context(name.id)) return known;
  return state().contexts.emplace_back(std::move(made));
}

context_pointer latest_where(const auto& test) {
  const std::vector<context_pointer> contexts = all_contexts();
  const auto found =
      std::find_if(contexts.rbegin(), contexts.rend(), [&](const context_pointer& one) { return test(*one); });
  return found == contexts.rend() ? nullptr : *found;
}

context_pointer look_up_context(const culprit_cudart& cudart) {
  const culprit_backend& backend = backend_of(cudart);
  culprit_context name{};
  if (!backend.describe_current(&name)) {
    // Where these fail, so does the program's own call, with the same error.
    int device = 0;
    if (cudart.cudaGetDevice(&device) == cudaSuccess) cudart.cudaSetDevice(device);
    // A reset does not bring back a context that has died, and no new one can be made.
    if (!backend.describe_current(&name))
      return latest_where([&](const context_state& one) { return one.is_primary && one.name.device == device; });
  }
  if (name.id) return find_or_add(name, cudart);
  if (context_pointer died = latest_where([&](const context_state& one) { return one.name.handle == name.handle; }))
    return died;
  // It died before the engine saw it. No id that a driver gives is as high as an address.
  name.id = reinterpret_cast<std::uintptr_t>(name.handle);
  return find_or_add(name, cudart);
}

void set_symbol(const bindable_unit& unit, const void* symbol, const void* const& value, cudaStream_t stream) {
  const quiet_calls quiet(*unit.cudart);
  unit.cudart->cudaMemcpyToSymbolAsync(symbol, &value, sizeof value, 0, cudaMemcpyHostToDevice, stream);
}

} // namespace

void change_context(thread_state& thread, const culprit_cudart& cudart) { thread.context = look_up_context(cudart); }

void bind_units(context_state& context) {
  redirect_new_libraries();
  if (any_unit_checks_bounds) watch_driver_frees();
  const std::lock_guard gpu_lock(context.gpu_mutex);
  const size_t generation = binding_generation;
  if (context.bound_generation == generation) return;
  const own_calls own(context);
  const std::vector<bindable_unit> units = bindable_units(context.units_bound);
  const std::string device = "device " + std::to_string(context.name.device);
  const bool has_findings = context.backend.send_findings_through && simulator_has_detected;
  if (is_on(option_id::detect) && !has_findings && !context.is_watched)
    log(log_level::errors, "the option detect does nothing on a GPU; build with `culprit sim` to use it");
  const cudaError_t status =
      (units.empty() && !has_findings) || context.pinned() ? cudaSuccess : context.create_state();
  if (status != cudaSuccess && !is_sticky(status) && status != cudaErrorCudartUnloading)
    log(log_level::errors,
        "cannot set up the checks on " + device +
            ", so one that fails will trap, without its text or line: " + code_text(context.cudart, status));
  if (status == cudaSuccess && has_findings) context.backend.send_findings_through(context.state());
  if (status == cudaSuccess && !units.empty()) {
    const void* const spans = any_unit_checks_bounds ? state().allocations.span_directory(context) : nullptr;
    // A unit with no image for this device cannot be bound, and cannot run either.
    for (const bindable_unit& unit : units) {
      set_symbol(unit, unit.info->state_symbol, context.state(), context.private_stream());
      if (unit.info->spans_symbol) set_symbol(unit, unit.info->spans_symbol, spans, context.private_stream());
      if (unit.info->call_notes_symbol)
        set_symbol(unit, unit.info->call_notes_symbol, context.call_notes(), context.private_stream());
    }
    context.cudart.cudaStreamSynchronize(context.private_stream());
    context.units_bound += units.size();
    log(log_level::info, "checking " + std::to_string(context.units_bound) + " units on " + device);
  }
  const std::lock_guard lock(state().ledger_mutex);
  context.is_watched = state().has_launched = true;
  install_drain_handler();
  start_watchdog();
  context.bound_generation.store(generation, std::memory_order_release);
}

void retire_context(const context_state& context) {
  {
    // The prober must not be using its handles.
    const std::lock_guard handles(state().handles_mutex);
    const std::lock_guard ledger(state().ledger_mutex);
    forget_context(context);
  }
  state().allocations.forget_context(context.name.id);
}

void publish_stop_mode() {
  for (const context_pointer& context : all_contexts()) {
    if (!context->pinned() || context->is_gone()) continue;
    const std::lock_guard lock(context->gpu_mutex);
    const own_calls own(*context);
    const u32 always_trap = always_traps();
    context->queue_write(&context->state()->control.always_trap, &always_trap, sizeof always_trap);
    // A dead context has no more use for it.
    (void)context->finish();
  }
}

} // namespace culprit::runtime
