// No code that a sanitizer has instrumented is ever suspended on a fiber (see CMakeLists.txt), so the switches need no
// annotations.
#include "runtime/sim/fiber.h"

#include "runtime/sim/hardware.h"
#include "runtime/sim/memory.h"

// boost::context::fiber would unwind a dropped stack with an exception, which translated code cannot pass.
#include <boost/context/detail/fcontext.hpp>

#include <sys/mman.h>
#include <ucontext.h>

#include <csignal>
#include <vector>

namespace culprit::sim {
namespace {

namespace context = boost::context::detail;

/// Stacks at the same offset in their pages would compete for the same few cache lines.
constexpr u64 stagger_step = 320, stagger_range = 64 << 10;
/// Between the two stacks, so that a short underrun of a local array does not reach a return address.
constexpr u64 cushion = 256;
constexpr u64 mapping_size = host_stack_size + local_memory_size + stagger_range;

thread_local fiber* running = nullptr;
struct sigaction earlier_handler;

[[noreturn]] void land(fiber* faulted) { faulted->end(stop_reason::page_fault); }

/// Makes the interrupted code go on in land(), so that the handler returns as usual and the signal mask is restored.
void divert(mcontext_t& registers, fiber& faulted) {
#if defined(__x86_64__)
  registers.gregs[REG_RIP] = reinterpret_cast<greg_t>(&land);
  registers.gregs[REG_RSP] = static_cast<greg_t>(faulted.local - cushion - sizeof(void*));
  registers.gregs[REG_RDI] = reinterpret_cast<greg_t>(&faulted);
#elif defined(__aarch64__)
  registers.pc = reinterpret_cast<u64>(&land);
  registers.sp = faulted.local - cushion;
  registers.regs[0] = address_of(&faulted);
#else
#error "The simulator runs on x86-64 and AArch64, as CUDA does."
#endif
}

void on_fault(int signal, siginfo_t* info, void* interrupted) {
  const bool from_processor = info->si_code > 0;
  if (running && from_processor) {
    running->asked = {.address = address_of(info->si_addr)};
    divert(static_cast<ucontext_t*>(interrupted)->uc_mcontext, *running);
  } else if (earlier_handler.sa_handler == SIG_DFL || earlier_handler.sa_handler == SIG_IGN) {
    // The faulting instruction runs again, and now ends the process as it would have.
    sigaction(signal, &earlier_handler, nullptr);
    if (!from_processor) raise(signal);
  } else if (earlier_handler.sa_flags & SA_SIGINFO) {
    earlier_handler.sa_sigaction(signal, info, interrupted);
  } else {
    earlier_handler.sa_handler(signal);
  }
}

bool catch_faults() {
  struct sigaction handler = {};
  handler.sa_sigaction = on_fault;
  handler.sa_flags = SA_SIGINFO | SA_ONSTACK;
  return sigaction(SIGSEGV, &handler, &earlier_handler) == 0;
}

std::vector<std::unique_ptr<fiber>>& spare_fibers() {
  static auto* spare = new std::vector<std::unique_ptr<fiber>>;
  return *spare;
}

} // namespace

struct fiber::entry {
  static void run(context::transfer_t from) {
    fiber& self = *static_cast<fiber*>(from.data);
    self.scheduler_ = from.fctx;
    self.code_(self);
    self.end(stop_reason::exit);
  }
};

fiber::fiber() : thread_context{}, pages_(reserve_pages(mapping_size, true)) {
  [[maybe_unused]] static const bool is_catching = catch_faults();
  static u64 made = 0;
  madvise(pointer_to(pages_), mapping_size, MADV_NOHUGEPAGE);
  local = pages_ + host_stack_size + made++ * stagger_step % stagger_range / 64 * 64;
}

fiber::~fiber() { munmap(pointer_to(pages_), mapping_size); }

void fiber::start(void (*kernel_code)(thread_context&)) {
  code_ = kernel_code;
  local_peak = local;
  caller = nullptr;
  call_path = 0;
  laps = laps_per_turn;
  impatient = device_error_of = nullptr;
  waits_in_vain_for = nullptr;
  polls = states = {};
  context_ = context::make_fcontext(pointer_to(local - cushion), host_stack_size - cushion, entry::run);
}

void fiber::resume() {
  running = this;
  context_ = context::jump_fcontext(context_, this).fctx;
  running = nullptr;
}

u32 fiber::stop(const request& what) {
  asked = what;
  if (!asked.where) asked.where = caller;
  scheduler_ = context::jump_fcontext(scheduler_, nullptr).fctx;
  return answer;
}

void fiber::end(stop_reason reason) {
  asked.reason = reason;
  context::jump_fcontext(scheduler_, nullptr);
  __builtin_unreachable();
}

u64 fiber::state_hash() const {
  // A context is its stack pointer, with the registers saved just above it.
  return fingerprint(context_, local_peak - address_of(context_));
}

std::unique_ptr<fiber> take_fiber() {
  std::vector<std::unique_ptr<fiber>>& spare = spare_fibers();
  if (spare.empty()) return std::make_unique<fiber>();
  std::unique_ptr<fiber> taken = std::move(spare.back());
  spare.pop_back();
  return taken;
}

void give_back(std::unique_ptr<fiber> spare) {
  constexpr u32 most_kept = hardware::multiprocessors * hardware::threads_per_multiprocessor;
  if (spare_fibers().size() < most_kept) spare_fibers().push_back(std::move(spare));
}

} // namespace culprit::sim
