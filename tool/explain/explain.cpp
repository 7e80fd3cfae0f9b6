#include "tool/explain/explain.h"

#include "tool/explain/lookup.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <limits>
#include <string>

namespace culprit::tool {
namespace {

using culprit::detail::code_family;
using culprit::detail::code_info;

constexpr std::size_t page_width = 100;

/// Writes `lead` and then `text`, whose further lines are indented to stand under its first.
void write_wrapped(llvm::raw_ostream& out, llvm::StringRef lead, llvm::StringRef text) {
  out << lead;
  std::size_t column = lead.size();
  for (const llvm::StringRef word : llvm::split(text, ' ')) {
    if (column > lead.size() && column + 1 + word.size() > page_width) {
      (out << '\n').indent(lead.size());
      column = lead.size();
    } else if (column > lead.size()) {
      out << ' ';
      ++column;
    }
    out << word;
    column += word.size();
  }
  out << '\n';
}

llvm::StringRef origin(code_family family) {
  if (family == code_family::cuda) return "from the CUDA runtime";
  return family == code_family::opencl_host ? "from an OpenCL call on the host" : "from enqueue_kernel on the device";
}

llvm::StringRef fate_of_context(const code_info& code) {
  if (!code.kills_context) {
    // OpenCL leaves a context's state after a failed kernel to the driver.
    if (code.family == code_family::opencl_host && code.number != 0) return "no, unless it reports a kernel's fault";
    return "no";
  }
  if (code.family == code_family::cuda) return "yes: every later call fails with this code; start a new process";
  return "yes: release its objects and create another";
}

void write_code(llvm::raw_ostream& out, const code_info& code) {
  out << code.name << " (" << code.number << "), " << origin(code.family) << '\n';
  write_wrapped(out, "  meaning:           ", code.meaning);
  write_wrapped(out, "  kills the context: ", fate_of_context(code));
  write_wrapped(out, "  usual causes:      ", code.causes);
  if (code.family == code_family::opencl_device && code.number != 0)
    write_wrapped(out, "  note:              ", "The number is that of Clang's header. A driver may use another.");
}

void write_codes(llvm::raw_ostream& out, const code_list& codes) {
  llvm::interleave(codes, out, [&](const code_info* code) { write_code(out, *code); }, "\n");
}

/// People look up what enqueue_kernel returned in the host's table, where the number means something else.
void write_enqueue_caveat(llvm::raw_ostream& out, int number) {
  std::string text = "If enqueue_kernel returned " + std::to_string(number) +
                     " inside a kernel, the number is the vendor's own and unrelated to the host's codes.";
  if (number == -10)
    text += " NVIDIA's driver returns -10 for a range that it cannot run, and for too much local memory.";
  out << '\n';
  write_wrapped(out, "", text);
  out << "`culprit rewrite FILE.cl` makes a failed enqueue print its line and the range that it asked for.\n";
}

void write_suggestions(llvm::raw_ostream& err, const code_list& codes) {
  if (codes.empty()) return;
  err << "Did you mean:\n";
  for (const code_info* code : codes) err << "  " << code->name << " (" << code->number << ")\n";
}

int explain_number(int number, llvm::raw_ostream& out, llvm::raw_ostream& err) {
  const code_list codes = codes_numbered(number);
  if (codes.empty()) {
    err << "culprit: unknown code " << number << ": no CUDA runtime or OpenCL code has this number\n";
    if (number != std::numeric_limits<int>::min()) write_suggestions(err, codes_numbered(-number));
    if (number < 0) write_enqueue_caveat(err, number);
    return 1;
  }
  write_codes(out, codes);
  const auto on_device = [](const code_info* code) { return code->family == code_family::opencl_device; };
  if (number < 0 && llvm::none_of(codes, on_device)) write_enqueue_caveat(out, number);
  return 0;
}

int explain_name(llvm::StringRef name, llvm::raw_ostream& out, llvm::raw_ostream& err) {
  const code_list codes = codes_named(name);
  if (!codes.empty()) {
    write_codes(out, codes);
    return 0;
  }
  err << "culprit: unknown code '" << name << "': no CUDA runtime or OpenCL code has this name or number\n";
  if (name.starts_with("CUDA_ERROR_")) err << "It looks like a name of the driver API, whose codes are not listed.\n";
  write_suggestions(err, codes_near(name));
  return 1;
}

} // namespace

int explain(llvm::StringRef query, llvm::raw_ostream& out, llvm::raw_ostream& err) {
  query = query.trim();
  if (query.empty()) {
    err << "culprit: explain needs a code's name or number, such as cudaErrorIllegalAddress, 700 or -11\n";
    return 1;
  }
  if (const std::optional<int> number = parse_code_number(query)) return explain_number(*number, out, err);
  return explain_name(query, out, err);
}

} // namespace culprit::tool
