#include "tool/emit/tables.h"

#include "tool/emit/float_sites.h"

#include "culprit/detail/site.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/xxhash.h"

namespace culprit::tool {
namespace {

/// Whether the unit's device code uses the runtime's state on the device.
bool records(const unit_plan& plan) {
  return !plan.marks.empty() || llvm::any_of(plan.sites, [](const planned_site& site) {
    return site.status == site_status::instrumented && !is_host_site(site.fact);
  });
}

/// The fields `source` and `column`. Generated code may have many sites on one very long line, which is cut down round each.
std::string source_fields(const site_fact& fact) {
  constexpr unsigned most_before = 200, most_bytes = 600;
  llvm::StringRef line = fact.source_line;
  unsigned column = fact.where.column;
  const auto drop = [&](unsigned bytes) { line = line.substr(bytes), column -= bytes; };
  if (line.starts_with(byte_order_mark) && column > byte_order_mark.size()) drop(byte_order_mark.size());
  // Neither cut may fall inside a character of UTF-8.
  const auto start_of_character = [&](size_t at) {
    while (at > 0 && at < line.size() && (line[at] & 0xc0) == 0x80) --at;
    return at;
  };
  if (line.size() > most_bytes && column > most_before) drop(start_of_character(column - most_before));
  return string_literal(line.take_front(start_of_character(most_bytes))) + ", " + std::to_string(column);
}

std::string site_row(const planned_site& site, const site_texts& texts) {
  const site_fact& fact = site.fact;
  const std::vector<std::string> fields = {hex_literal(site.id),
                                           kind_of(fact.details).enumerator,
                                           hex_literal(fact.flags),
                                           std::to_string(fact.where.line),
                                           string_literal(fact.where.file),
                                           string_literal(fact.function),
                                           string_literal(fact.text),
                                           fact.message ? string_literal(*fact.message) : "nullptr",
                                           operand_texts(texts.operands),
                                           source_fields(fact)};
  return "{" + llvm::join(fields, ", ") + "}";
}

std::string call_row(const planned_call& call) {
  return llvm::formatv("{{{0}, {1}, {2}, {3}, {4}, {5}, {6}}", hex_literal(call.caller), hex_literal(call.callee),
                       string_literal(call.file), call.line, string_literal(call.function), hex_literal(call.note.id),
                       call.note.level);
}

/// Device code that another program loads has no runtime to read its records, so each site must carry its own text.
std::string native_sites(const unit_plan& plan, llvm::ArrayRef<site_texts> texts) {
  std::string text = "#ifdef CULPRIT_NEVER_BOUND\n#define CULPRIT_UNIT_NATIVE_SITES(site)";
  for (const auto& [site, said] : llvm::zip(plan.sites, texts)) {
    if (!said.native) continue;
    const site_fact& fact = site.fact;
    text += " \\\n  site(" + hex_literal(site.id) + ", " + string_literal(*said.native) + ", " +
            string_literal(fact.where.file) + ", " + std::to_string(fact.where.line) + ", " +
            string_literal(fact.function) + ")";
  }
  return text + "\n#endif\n";
}

/// Appends the array to `text`, unless it is empty. Returns an expression for its address.
std::string add_array(std::string& text, const std::string& type, const std::string& name,
                      const std::vector<std::string>& rows, const char* separator) {
  if (rows.empty()) return "nullptr";
  text += "static const " + type + " " + name + "[] = {\n  " + llvm::join(rows, separator) + "};\n";
  return name;
}

} // namespace

std::string unit_settings(const unit_plan& plan, llvm::ArrayRef<site_texts> texts, const unit_request& request) {
  std::string text = "#define CULPRIT_UNIT_NAME " + string_literal(request.source) + "\n";
  if (records(plan)) text += "#define CULPRIT_UNIT_RECORDS\n";
  if (records(plan) && request.options.bounds) text += "#define CULPRIT_UNIT_BOUNDS\n";
  if (has_edited<float_facts>(plan)) text += "#define CULPRIT_UNIT_FLOATS\n";
  if (has_edited<integer_facts>(plan)) text += "#define CULPRIT_UNIT_INTEGERS\n";
  if (!request.follows_tensors) text += "#define CULPRIT_NO_PYTORCH\n";
  const auto polls = [](const auto& group) { return group.second.flags & detail::polls; };
  if (llvm::any_of(plan.kernel_groups, polls)) text += "#define CULPRIT_UNIT_POLLS\n";
  if (!plan.shared_variables.empty()) text += "#define CULPRIT_UNIT_SHARED_VARIABLES\n";
  if (!plan.roll_calls.empty()) text += "#define CULPRIT_UNIT_ROLL_CALLS\n";
  if (!plan.notes.empty()) text += "#define CULPRIT_UNIT_CALL_NOTES\n";
  if (records(plan) && request.relocatable && !request.link_time_optimized) text += "#define CULPRIT_UNIT_SEPARATE\n";
  if (records(plan)) text += native_sites(plan, texts);
  return text;
}

std::string unit_tables(const unit_plan& plan, llvm::ArrayRef<site_texts> texts, const unit_request& request) {
  std::vector<std::string> sites, kernels, reach, terms, calls;
  const std::vector<std::string> operations = operation_rows(plan);
  std::vector<size_t> row_of(plan.sites.size());
  for (size_t i = 0; i < plan.sites.size(); ++i) {
    row_of[i] = sites.size();
    if (plan.sites[i].status == site_status::instrumented) sites.push_back(site_row(plan.sites[i], texts[i]));
    llvm::append_range(terms, texts[i].term_rows);
  }
  llvm::append_range(calls, llvm::map_range(plan.calls, call_row));
  for (const auto& [name, group] : plan.kernel_groups) {
    kernels.push_back("{" + string_literal(name) + ", " + hex_literal(group.flags) + ", " +
                      hex_literal(group.pointer_parameters) + ", " + std::to_string(reach.size()) + ", " +
                      std::to_string(group.reach.size()) + "}");
    for (const size_t site : group.reach) reach.push_back(std::to_string(row_of[site]));
  }

  std::string text = "#ifndef __CUDA_ARCH__\nnamespace culprit {\nnamespace detail {\n";
  const std::vector<std::string> fields = {add_array(text, "site_info", "unit_sites", sites, ",\n  "),
                                           std::to_string(sites.size()),
                                           add_array(text, "kernel_info", "unit_kernels", kernels, ",\n  "),
                                           std::to_string(kernels.size()),
                                           add_array(text, "u32", "unit_reach", reach, ", "),
                                           records(plan) ? "&unit_state" : "nullptr",
                                           records(plan) && request.options.bounds ? "&unit_spans" : "nullptr",
                                           string_literal(request.options.defaults),
                                           "CULPRIT_UNIT_HAS_EXCEPTIONS",
                                           add_array(text, "term_info", "unit_terms", terms, ",\n  "),
                                           std::to_string(terms.size()),
                                           add_array(text, "call_info", "unit_calls", calls, ",\n  "),
                                           std::to_string(calls.size()),
                                           plan.notes.empty() ? "nullptr" : "&unit_call_notes",
                                           add_array(text, "operation_info", "unit_operations", operations, ",\n  "),
                                           std::to_string(operations.size())};
  text += "static const unit_info unit = {" + llvm::join(fields, ", ") + "};\n";
  text += "CULPRIT_REGISTER_UNIT(unit)\n} // namespace detail\n} // namespace culprit\n#endif\n";
  return text;
}

std::string thrown_types(const unit_plan& plan, const std::string& unit_path) {
  std::set<thrown_type> types;
  for (const planned_site& site : plan.sites)
    if (const auto* thrown = std::get_if<throw_facts>(&site.fact.details);
        thrown && site.status == site_status::instrumented)
      types.insert(thrown->types.begin(), thrown->types.end());
  std::string text;
  for (const thrown_type& type : types) {
    const std::uint64_t key = llvm::xxh3_64bits(type.name + (type.is_local_to_unit ? unit_path : "")) | 1;
    text += "CULPRIT_THROWN_TYPE(" + hex_literal(key) + ", " + string_literal(llvm::StringRef(type.name).ltrim(':')) +
            ", " + type.name + ")\n";
  }
  return text;
}

} // namespace culprit::tool
