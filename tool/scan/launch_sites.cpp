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

void find_enqueue(scan_context& context, const visit& at) {
  const auto* call = dyn_cast<CallExpr>(&at.statement);
  const callee_name callee = call ? global_callee(*call) : callee_name();
  if (callee.name != "enqueue_kernel" || call->getNumArgs() < 4) return;
  const SourceRange range = call->getSourceRange();
  site_fact* site = context.site_at(site_form::enqueue, {callee.location, range, range}, at);
  if (!site || !site->parts.empty()) return;
  site->text = callee.name;
  add_part(context, *site, *call->getArg(2));
}

} // namespace

void find_launch_site(scan_context& context, const visit& at) {
  if (context.request.language == dialect::opencl) return find_enqueue(context, at);
  const auto* launch = dyn_cast<CUDAKernelCallExpr>(&at.statement);
  if (!launch || !launch->getConfig()) return;
  const CallExpr& configuration = *launch->getConfig();
  const bool on_device = at.sides.device && context.request.relocatable;
  const SourceLocation chevrons = configuration.getBeginLoc();
  const SourceRange range = launch->getSourceRange();
  site_fact* site =
      context.site_at(on_device ? site_form::child_launch : site_form::launch, {chevrons, range, range}, at);
  if (!site) return;
  if (site->text.empty()) site->text = context.text_of(*launch->getCallee());
  if (is_handled_next(context, at, chevrons)) site->flags |= detail::handled_next;
  if (!on_device || !site->parts.empty()) return;
  // The device runtime's own entry point takes the kernel and its parameters first.
  const unsigned first = configuration.getNumArgs() > 4 ? 2 : 0;
  for (unsigned i = first; i < first + 3 && i < configuration.getNumArgs(); ++i)
    add_part(context, *site, *configuration.getArg(i));
}

} // namespace culprit::tool
