#include "tool/sim/translate.h"

#include "tool/sim/writer.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

namespace culprit::tool::sim {

namespace {

void add_symbol(module_scope& scope, const ptx::variable* variable, const ptx::function* function) {
  if (variable) scope.by_variable[variable] = scope.symbols.size();
  scope.symbols.push_back({text("symbol_{0}", scope.symbols.size()), variable, function});
}

void collect_symbols(module_scope& scope) {
  for (const ptx::variable& variable : scope.module.variables) {
    scope.by_name[variable.name] = scope.symbols.size();
    add_symbol(scope, &variable, nullptr);
  }
  for (const ptx::function& function : scope.module.functions) {
    scope.by_name[function.name] = scope.symbols.size();
    add_symbol(scope, nullptr, &function);
    for (const ptx::scope& block : function.scopes)
      for (const auto& entry : block.variables)
        if (entry.second.where == ptx::space::shared) add_symbol(scope, &entry.second, nullptr);
  }
}

ptx::linkage linkage_of(const symbol_info& symbol) {
  return symbol.variable ? symbol.variable->link : symbol.function->link;
}

bool is_private(const module_scope& scope, const symbol_info& symbol) {
  return !scope.is_relocatable() || linkage_of(symbol) == ptx::linkage::internal;
}

std::string define(const module_scope& scope, const symbol_info& symbol, const std::string& fields) {
  return text(is_private(scope, symbol) ? "namespace { symbol {0} = { {1} }; }\n" : "symbol {0} = { {1} };\n",
              symbol.name, fields);
}

/// The host's linker does the device linker's work, on names of their own.
std::string declare(const module_scope& scope, const symbol_info& symbol) {
  if (is_private(scope, symbol)) return text("namespace { extern symbol {0}; }\n", symbol.name);
  return text("extern symbol {0} asm(\"culprit_sim_device_{1}\"){2};\n", symbol.name,
              symbol.variable ? symbol.variable->name : symbol.function->name,
              linkage_of(symbol) == ptx::linkage::weak ? " __attribute__((weak))" : "");
}

/// Defines an array in `out`, and returns the initialiser of a `list` of it.
std::string define_list(std::string& out, llvm::StringRef type, const std::string& name,
                        const std::vector<std::string>& items) {
  if (items.empty()) return "{}";
  out += text("static {0} const {1}[] = { {2} };\n", type, name, llvm::join(items, ", "));
  return text("{ {0}, {1} }", name, items.size());
}

void define_variable(module_scope& scope, const symbol_info& symbol, std::string& out) {
  const ptx::variable& variable = *symbol.variable;
  std::vector<std::string> references;
  for (const ptx::relocation& r : variable.relocations) {
    const auto target = scope.by_name.find(r.target);
    if (target == scope.by_name.end()) {
      scope.refusals.push_back({{}, text("the address of {0} in the initialiser of {1}", r.target, variable.name)});
      continue;
    }
    references.push_back(text("{ &{0}, {1}, {2}, {3}, {4}, true }", scope.symbols[target->second].name, r.offset,
                              r.addend, r.first, r.size));
  }
  const char* kind = variable.managed                         ? "managed"
                     : variable.where == ptx::space::shared   ? "shared"
                     : variable.where == ptx::space::constant ? "constant"
                                                              : "global";
  const std::string list = define_list(out, "reference", symbol.name + "_references", references);
  out += define(scope, symbol,
                text("symbol_kind::{0}, {1}, {2}, {3}, nullptr, nullptr, { {4}, {5} }, {6}", kind,
                     string_literal(variable.name), variable.size, variable.align, string_literal(variable.bytes),
                     variable.bytes.size(), list));
}

void define_function(module_scope& scope, const symbol_info& symbol, std::string& out) {
  const ptx::function& function = *symbol.function;
  const written_function written = function_writer(scope, symbol, false).run();
  out += written.definition;
  if (symbol.has_watched_copy()) out += function_writer(scope, symbol, true).run().definition;
  std::vector<std::string> references, parameters;
  for (const auto& [index, escapes] : written.references)
    references.push_back(text("{ &{0}, 0, 0, 0, 0, {1} }", scope.symbols[index].name, escapes));
  if (function.is_kernel)
    for (const auto& [parameter, offset] : llvm::zip(function.parameters, parameter_offsets(function)))
      parameters.push_back(text("{ {0}, {1} }", offset, parameter.size));
  const std::string reference_list = define_list(out, "reference", symbol.name + "_references", references);
  const std::string parameter_list = define_list(out, "parameter", symbol.name + "_parameters", parameters);
  const std::string code = text("(void (*)()){0}, (void (*)()){1}", symbol.code_name(false), symbol.code_name(true));
  const std::string unsupported = written.unsupported.empty()
                                      ? ""
                                      : text(", {0}, {1}", string_literal(written.unsupported), written.unsupported_at);
  out += define(scope, symbol,
                text("symbol_kind::{0}, {1}, {2}, 16, {3}, {}, {4}, {5}, {6}, {7}{8}",
                     function.is_kernel ? "kernel" : "function", string_literal(function.name), written.local_size,
                     code, reference_list, parameter_list, function.max_threads, written.calls_pointers, unsupported));
}

} // namespace

translation translate(const ptx::module& module, const translation_request& request) {
  module_scope scope{module, request, {module, request}, {}, {}, {}, {}};
  collect_symbols(scope);
  std::string declarations, definitions;
  std::vector<std::string> listed;
  for (const symbol_info& symbol : scope.symbols) {
    if (symbol.is_dynamic_shared()) continue;
    const bool is_defined =
        symbol.variable ? symbol.variable->link != ptx::linkage::external : symbol.function->is_defined;
    if (is_defined || scope.is_relocatable()) declarations += declare(scope, symbol);
    // The host may ask this unit for a variable that another defines.
    if (is_defined || (symbol.variable && scope.is_relocatable())) listed.push_back("&" + symbol.name);
    if (!is_defined) continue;
    if (symbol.variable) {
      define_variable(scope, symbol, definitions);
    } else {
      for (const bool is_watched : {false, true}) declarations += function_signature(symbol, is_watched) + ";\n";
      define_function(scope, symbol, definitions);
    }
  }
  const std::string list = define_list(definitions, "symbol*", "symbols", listed);
  // The priority puts this before the constructor in which nvcc's code registers the fat binary.
  definitions += text("[[gnu::constructor(101)]] static void add() { add_translation_for_cuda<{0}>({1}ULL, {2}); }\n",
                      request.cuda_major, request.fingerprint, list);
  if (scope.is_relocatable())
    definitions += text("extern \"C\" void {0}(void (*entities)(void**), void* wrapper) {\n"
                        "register_relocatable(entities, wrapper);\n}\n",
                        request.registration_function);
  const std::string head = "#include \"runtime/sim/instructions.h\"\n#include \"runtime/sim/detect/watch_abi.h\"\n"
                           "using namespace culprit::sim;\n#pragma GCC visibility push(hidden)\n";
  return {head + scope.lines.define_table() + declarations + definitions, std::move(scope.refusals)};
}

} // namespace culprit::tool::sim
