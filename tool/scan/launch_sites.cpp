// `<<<>>>` on the host and on the device, and OpenCL's enqueue_kernel.
#include "tool/scan/context.h"

#include "culprit/detail/site.h"

namespace culprit::tool {

using namespace clang;

namespace {

/// Anchors `expression`, or adds an anchor with no file if it cannot be edited.
void add_part(scan_context& context, site_fact& site, const Expr& expression) {
  anchor part;
  // Clang makes up the omitted arguments of a launch on the device, and puts them at its chevrons.
  if (!isa<CXXDefaultArgExpr>(expression) && !context.accounted.contains(expression.getBeginLoc())) {
    if (llvm::Expected<anchor> found = context.anchor_of(expression.getSourceRange()))
      part = std::move(*found);
    else
      llvm::consumeError(found.takeError());
  }
  site.parts.push_back(std::move(part));
}

/// Null if the statement is not a `<<<>>>`.
const CUDAKernelCallExpr* as_launch(const visit& at) {
  const auto* launch = dyn_cast<CUDAKernelCallExpr>(&at.statement);
  return launch && launch->getConfig() && at.is_users_code ? launch : nullptr;
}

/// Only relocatable code can launch on the device.
bool may_launch_on_device(const scan_context& context, const visit& at) {
  return at.sides.device && context.request.relocatable;
}

site_fact* add_launch(scan_context& context, const visit& at, const CUDAKernelCallExpr& launch, site_details details) {
  const SourceLocation chevrons = launch.getConfig()->getBeginLoc();
  const SourceRange range = launch.getSourceRange();
  site_fact* site = context.site_at(std::move(details), {chevrons, range, range}, at);
  if (!site) return nullptr;
  if (site->text.empty()) site->text = context.text_of(*launch.getCallee());
  if (is_handled_next(context, at, chevrons)) site->flags |= detail::handled_next;
  return site;
}

} // namespace

void find_launch_site(scan_context& context, const visit& at) {
  const CUDAKernelCallExpr* launch = as_launch(at);
  if (launch && !may_launch_on_device(context, at)) add_launch(context, at, *launch, launch_facts{});
}

void find_child_launch_site(scan_context& context, const visit& at) {
  const CUDAKernelCallExpr* launch = as_launch(at);
  if (!launch || !may_launch_on_device(context, at)) return;
  site_fact* site = add_launch(context, at, *launch, child_launch_facts{});
  if (!site || !site->parts.empty()) return;
  const CallExpr& configuration = *launch->getConfig();
  // The device runtime's own entry point takes the kernel and its parameters first.
  const unsigned first = configuration.getNumArgs() > 4 ? 2 : 0;
  for (unsigned i = first; i < first + 3 && i < configuration.getNumArgs(); ++i)
    add_part(context, *site, *configuration.getArg(i));
}

void find_enqueue_site(scan_context& context, const visit& at) {
  const auto* call = dyn_cast<CallExpr>(&at.statement);
  if (!call || !at.is_users_code || context.request.language != dialect::opencl) return;
  const callee_name callee = global_callee(*call);
  if (callee.name != "enqueue_kernel" || call->getNumArgs() < 4) return;
  const SourceRange range = call->getSourceRange();
  site_fact* site = context.site_at(enqueue_facts{}, {callee.location, range, range}, at);
  if (!site || !site->parts.empty()) return;
  site->text = callee.name;
  add_part(context, *site, *call->getArg(2));
}

} // namespace culprit::tool
