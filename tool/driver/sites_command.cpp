#include "tool/driver/batch.h"
#include "tool/driver/commands.h"
#include "tool/support/diagnostics.h"
#include "tool/support/process.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

namespace culprit::tool {
namespace {
namespace json = llvm::json;

/// A condition may span lines.
std::string on_one_line(llvm::StringRef text) {
  std::string line;
  while (!text.empty()) {
    const auto [first, rest] = text.split('\n');
    line += (line.empty() ? "" : " ") + first.trim().str();
    text = rest;
  }
  return line;
}

void print_text(const unit_result& unit, llvm::raw_ostream& out) {
  for (const listed_site& site : unit.sites) {
    out << to_text(site.where) << ": " << site.kind;
    if (!site.function.empty()) out << " in " << site.function;
    if (!site.text.empty()) out << ": " << on_one_line(site.text);
    if (site.status == site_status::compiled_out) out << " (compiled out)";
    if (site.status == site_status::left_alone) out << " (left alone: " << site.reason << ')';
    if (site.status == site_status::unchecked) out << " (not checked: " << site.reason << ')';
    if (!site.no_throw_reason.empty()) out << " (cannot throw: " << site.no_throw_reason << ')';
    out << '\n';
  }
  for (const listed_kernel& kernel : unit.kernels) {
    out << to_text(kernel.where) << ": kernel " << kernel.name << ": ";
    if (!kernel.survives)
      out << "a failure ends the context: " << kernel.reason;
    else
      out << (kernel.is_instantiated ? "the GPU survives a failure" : "its text shows no reason to end the context");
    if (!kernel.is_instantiated)
      out << " (a template that is never instantiated)";
    else if (!kernel.reaches_site)
      out << " (it reaches no site)";
    out << '\n';
  }
}

/// JSON has no way to say a byte that is not UTF-8, so each becomes U+FFFD. Empty text is left out.
void put_text(json::OStream& out, llvm::StringRef key, llvm::StringRef text) {
  if (!text.empty()) out.attribute(key, json::isUTF8(text) ? text.str() : json::fixUTF8(text));
}

void put_position(json::OStream& out, const position& where) {
  put_text(out, "file", where.file);
  out.attribute("line", where.line);
  out.attribute("column", where.column);
}

const char* status_name(site_status status) {
  if (status == site_status::instrumented) return "instrumented";
  return status == site_status::compiled_out ? "compiled_out" : "left_alone";
}

void put_site(json::OStream& out, const listed_site& site) {
  put_position(out, site.where);
  put_text(out, "kind", site.kind);
  put_text(out, "function", site.function);
  put_text(out, "text", site.text);
  if (site.status != site_status::unchecked) put_text(out, "status", status_name(site.status));
  put_text(out, "reason", site.reason);
  if (site.kind == "launch") out.attribute("can_throw", site.no_throw_reason.empty());
  put_text(out, "no_throw_reason", site.no_throw_reason);
}

void put_unit(json::OStream& out, const unit_result& unit) {
  for (const bool unchecked : {false, true})
    out.attributeArray(unchecked ? "unchecked" : "sites", [&] {
      for (const listed_site& site : unit.sites)
        if ((site.status == site_status::unchecked) == unchecked) out.object([&] { put_site(out, site); });
    });
  out.attributeArray("kernels", [&] {
    for (const listed_kernel& kernel : unit.kernels)
      out.object([&] {
        put_position(out, kernel.where);
        put_text(out, "name", kernel.name);
        out.attribute("survives", kernel.survives);
        put_text(out, "reason", kernel.reason);
        out.attribute("reaches_site", kernel.reaches_site);
        out.attribute("instantiated", kernel.is_instantiated);
      });
  });
}

std::string error_of(const job& task, const job_result& result) {
  return result.parse_failure.empty() ? result.fault : "cannot parse '" + task.source + "': " + result.parse_failure;
}

} // namespace

llvm::Expected<int> sites_command(llvm::ArrayRef<std::string> words, tool_options options) {
  bool as_json = false;
  word_list rest;
  while (!words.empty()) {
    llvm::Expected<bool> taken = take_option(words, options);
    if (!taken) return taken.takeError();
    if (*taken) continue;
    const std::string& word = words.consume_front();
    if (word == "--json")
      as_json = true;
    else
      rest.push_back(word);
  }
  llvm::Expected<batch> work = collect_jobs(rest);
  if (!work) return work.takeError();

  // Printed whole at the end, so that errors and progress on the same terminal do not land inside it.
  std::string document;
  llvm::raw_string_ostream stream(document);
  json::OStream out(stream, 2);
  tally counts;
  const auto take = [&](const job& task, const job_result& result) {
    counts.add(result);
    if (!result.succeeded()) report_error(error_of(task, result));
    if (options.strict) llvm::errs() << describe_sites_left_alone(result.unit, true);
    if (!as_json) return print_text(result.unit, llvm::outs());
    out.object([&] {
      put_text(out, "source", task.source);
      put_text(out, "directory", task.call.directory);
      if (result.succeeded())
        put_unit(out, result.unit);
      else
        put_text(out, "error", error_of(task, result));
    });
  };
  out.object([&] {
    out.attribute("version", 1);
    out.attributeArray("units", [&] { run_jobs(*work, options.rewrite, take); });
  });
  if (interrupted()) return 1;
  if (as_json) (llvm::outs() << document << '\n').flush();
  if (work->from_database) llvm::errs() << counts.summary();
  return counts.failed || (options.strict && counts.left_alone) ? 1 : 0;
}

} // namespace culprit::tool
