// Lets this version's code read an error that a library of version 0.1 has thrown, whose report has fewer members. It is the last
// part of error.h.
#pragma once

// NOLINTBEGIN(modernize-*): this header is C++11.
namespace culprit {
inline namespace CULPRIT_ABI {

/// The deleter of a report that has all of this version's members. No report of version 0.1 has it.
struct error::whole_report {
  std::shared_ptr<const failure_report> owner;
  /// The report that it was copied from, to which older code may still refer.
  std::shared_ptr<const failure_report> original;

  void operator()(const failure_report*) const {}

  template <class... Member>
  static void copy(failure_report& to, const failure_report& from, Member failure_report::*... members) {
    const int in_order[] = {(to.*members = from.*members, 0)...};
    static_cast<void>(in_order);
  }
};

inline error::error(std::shared_ptr<const failure_report> report)
    : std::runtime_error(report->message.c_str()), report_(report.get(), whole_report{report, nullptr}) {}

inline const failure_report& error::report() const noexcept {
  // Without RTTI no deleter can be recognised.
#if defined(CULPRIT_ABI_IS_DEFAULT) && defined(__GXX_RTTI)
  if (std::get_deleter<whole_report>(report_)) return *report_;
  typedef failure_report r;
  const std::shared_ptr<r> whole = std::make_shared<r>();
  whole_report::copy(*whole, *report_, &r::type, &r::message, &r::file, &r::function, &r::line, &r::expression,
                     &r::values, &r::kernel, &r::device, &r::block, &r::thread, &r::launch, &r::candidates,
                     &r::failed_blocks, &r::failed_threads, &r::counts_exact, &r::blocks, &r::callers, &r::context,
                     &r::host, &r::rank, &r::context_alive, &r::code, &r::code_name, &r::backend, &r::requested,
                     &r::max, &r::available, &r::direction, &r::func, &r::index, &r::extent, &r::log);
  for (caller& call : whole->callers) call.side = call.address.empty() ? call_side::device : call_side::host;
  report_ = std::shared_ptr<const r>(whole.get(), whole_report{whole, report_});
#endif
  return *report_;
}

} // namespace CULPRIT_ABI
} // namespace culprit
// NOLINTEND(modernize-*)
