#include "tool/sim/writer.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/Support/MathExtras.h"

namespace culprit::tool::sim {

using form = ptx::operand::form;
using ptx::family;
using ptx::space;

std::string fill_in(llvm::StringRef pattern, llvm::ArrayRef<std::string> arguments) {
  std::string result;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == '{' && i + 2 < pattern.size() && llvm::isDigit(pattern[i + 1]) && pattern[i + 2] == '}') {
      result += arguments[pattern[i + 1] - '0'];
      i += 2;
    } else {
      result += pattern[i];
    }
  }
  return result;
}

std::string string_literal(llvm::StringRef bytes) {
  std::string literal;
  llvm::raw_string_ostream out(literal);
  out << '"';
  out.write_escaped(bytes) << '"';
  return literal;
}

std::string cpp_type(ptx::type type) {
  if (type.kind == family::predicate) return "bool";
  return (type.kind == family::real ? "f" : type.is_signed() ? "s" : "u") + std::to_string(type.size * 8);
}

std::string to_bits(ptx::type type, const std::string& value) {
  return type.kind == family::real ? "bits(" + value + ")" : value;
}

std::string from_bits(ptx::type type, const std::string& bits) {
  return (type.kind == family::real ? "as_" : "") + cpp_type(type) + "(" + bits + ")";
}

namespace {

std::string reinterpret(const std::string& value, ptx::type from, ptx::type to) {
  return cpp_type(from) == cpp_type(to) ? value : from_bits(to, to_bits(from, value));
}

std::string read_literal(const ptx::operand& source, ptx::type type) {
  const std::string bits = std::to_string(source.value) + "ULL";
  if (type.kind != family::real) return from_bits(type, bits);
  if (source.kind == form::integer) return text("{0}(s64({1}))", cpp_type(type), bits);
  return text("{0}(as_f{1}({2}))", cpp_type(type), source.kind == form::f32 ? 32 : 64, bits);
}

/// Empty if `name` is none that the simulator has.
std::string special_register(llvm::StringRef name, const std::string& where) {
  const auto [base, component] = name.split('.');
  const std::string vector = llvm::StringSwitch<const char*>(base)
                                 .Case("%tid", "me->")
                                 .Case("%ntid", "b.block_dim.")
                                 .Case("%ctaid", "b.block_idx.")
                                 .Case("%nctaid", "b.grid_dim.")
                                 .Default("");
  if (!vector.empty()) return component == "x" || component == "y" || component == "z" ? vector + component.str() : "";
  return text(llvm::StringSwitch<const char*>(name)
                  .Cases({"WARP_SZ", "%nwarpid"}, "32")
                  .Case("%laneid", "me->rank % 32")
                  .Case("%warpid", "me->rank / 32")
                  .Case("%smid", "b.slot")
                  .Case("%nsmid", "max_resident_blocks")
                  .Case("%gridid", "b.grid_id")
                  .Case("%lanemask_eq", "1U << me->rank % 32")
                  .Case("%lanemask_lt", "~(~0U << me->rank % 32)")
                  .Case("%lanemask_le", "~(~1U << me->rank % 32)")
                  .Case("%lanemask_ge", "~0U << me->rank % 32")
                  .Case("%lanemask_gt", "~1U << me->rank % 32")
                  .Case("%dynamic_smem_size", "b.dynamic_shared_size")
                  .Case("%total_smem_size", "b.dynamic_shared_offset + b.dynamic_shared_size")
                  .Case("%envreg1", "b.grid_workspace >> 32")
                  .Case("%envreg2", "b.grid_workspace")
                  .Cases({"%clock", "%clock64", "%globaltimer", "%globaltimer_lo"}, "read_clock(t, {0})")
                  .Cases({"%clock_hi", "%globaltimer_hi"}, "read_clock(t, {0}) >> 32")
                  .Default(""),
              where);
}

/// The name that users know an instruction by, or "".
llvm::StringRef feature_of(llvm::StringRef opcode) {
  return llvm::StringSwitch<llvm::StringRef>(opcode)
      .Cases({"wmma", "wgmma", "mma", "stmatrix", "ldmatrix", "movmatrix"}, "warp matrix instructions")
      .Default("");
}

} // namespace

bool symbol_info::has_watched_copy() const {
  const auto is_named = [&](llvm::StringRef name) { return llvm::StringRef(function->name).contains(name); };
  return !is_named("7culprit6detail") ||
         llvm::none_of(std::array{"record_failure", "await_record_or_lock", "count_and_hold", "has_grid_failed"},
                       is_named);
}

std::string symbol_info::code_name(bool is_watched) const {
  // The function's own name is for a debugger's frames.
  std::string own = llvm::demangle(function->name);
  own = own.substr(0, own.find_first_of("<("));
  std::ranges::replace_if(own, [](char c) { return !llvm::isAlnum(c); }, '_');
  return name + (is_watched && has_watched_copy() ? "_watched_" : "_") + own;
}

std::string function_signature(const symbol_info& symbol, bool is_watched) {
  const char* const attributes = is_watched && symbol.has_watched_copy() ? "CULPRIT_SIM_WATCHED " : "";
  std::string signature = text("{0}static void {1}(thread_context& t", attributes, symbol.code_name(is_watched));
  if (!symbol.function->is_kernel) {
    signature += ", u64 local, u8* result";
    for (std::size_t i = 0; i < symbol.function->parameters.size(); ++i) signature += text(", u8* p{0}", i);
  }
  return signature + ")";
}

std::vector<std::uint64_t> parameter_offsets(const ptx::function& kernel) {
  std::vector<std::uint64_t> offsets;
  std::uint64_t end = 0;
  for (const ptx::variable& parameter : kernel.parameters) {
    offsets.push_back(llvm::alignTo(end, parameter.align));
    end = offsets.back() + parameter.size;
  }
  return offsets;
}

written_function function_writer::run() {
  for (const ptx::statement& statement : function_.body) write_statement(statement);
  for (const std::string& directive : function_.directives)
    if (!llvm::is_contained<llvm::StringRef>({"minnctapersm", "maxnctapersm", "maxnreg", "local_maxnreg", "noreturn"},
                                             directive))
      refuse("kernels with the PTX attribute ." + directive);
  const bool can_run = result_.unsupported.empty();
  // What it refers to may not exist.
  if (!can_run) result_.references.clear();
  const std::string body = can_run ? wrap_body() : text("call_unsupported(t, {0});\n", symbol_.name);
  result_.definition = text("{0} {\n{1}}\n", function_signature(symbol_, flow_.has_value()), body);
  return std::move(result_);
}

line_index function_writer::first_line() const {
  const auto first = llvm::find_if(function_.body, [](const ptx::statement& s) { return s.line.has_value(); });
  return first == function_.body.end() ? std::nullopt : first->line;
}

std::string function_writer::wrap_body() {
  const std::string at = module_.lines.location_of(first_line());
  const std::string frame = result_.local_size ? text("const u64 frame = allocate_local(t, local, {0}, {1}, {2});\n",
                                                      result_.local_size, local_align_, at)
                                               : "";
  // They are volatile so that a debugger can read them at any line.
  const char* const built_in = module_.request.is_for_debugger
                                   ? "volatile extent threadIdx{me->x, me->y, me->z}, blockIdx = b.block_idx, "
                                     "blockDim = b.block_dim, gridDim = b.grid_dim;\n"
                                   : "";
  const std::string body = text("{\nbool carry = false; u8* at;\n{0}{1}{2}}\n", built_in, declarations_, body_);
  if (!function_.is_kernel)
    return text("const block_context& b = *t.block;\nconst thread_index* me = t.index;\ncheck_host_stack(t, {0});\n",
                at) +
           frame + invariants_ + body;

  // Copies of the block's constants and the arguments can stay in registers from one thread to the next.
  std::string code = "const block_context b = *t.block;\nu64 local = t.local;\n" + frame + invariants_;
  const std::vector<std::uint64_t> offsets = parameter_offsets(function_);
  for (const auto& [i, parameter] : llvm::enumerate(function_.parameters))
    code += text("alignas({1}) u8 p{0}[{2}]; __builtin_memcpy(p{0}, b.parameters + {3}, {2});\n", i,
                 std::max(parameter.align, 16U), parameter.size, offsets[i]);
  const char* const start = flow_ ? "if (t.has_private_taints) forget_private_taints(t, 0, ~0ULL);\n" : "";
  return code + "const u64 first_free = local;\nfor (const thread_index* me = t.index;; t.index = ++me) {\n" +
         "local = first_free;\n" + start + body + "done: if (me == t.last) return;\n}\n";
}

/// Only a `nop` gets the line, so that a breakpoint is never inside an inlined helper, where `threadIdx` is out of scope. gdb sets
/// one breakpoint in each block that has a variable.
void function_writer::mark_line_for_debugger(const std::string& directive) {
  if (marked_lines_.insert(directive).second)
    emit(directive + "{ char stop; asm volatile(\"nop\" : \"=m\"(stop)); }\n#line 1 \"simulator\"\n");
}

void function_writer::write_statement(const ptx::statement& statement) {
  statement_ = &statement;
  modifiers_ = statement.modifiers;
  if (!statement.label.empty()) {
    placed_labels_.insert(label(statement.label));
    marked_lines_.clear();
    return emit(label(statement.label) + ":;\n");
  }
  if (const std::string directive = module_.lines.directive_for(statement.line); !directive.empty()) {
    last_user_line_ = statement.line;
    if (module_.request.is_for_debugger) mark_line_for_debugger(directive);
  }
  if (opcode() == "bra") marked_lines_.clear();
  if (!statement.readable) return refuse();
  if (flow_ && statement.guard) require_defined(*this, *statement.guard);
  if (statement.guard) emit(text("if ({0}) ", read(*statement.guard, predicate_type)));
  emit("{ ");
  const std::string afterwards = flow_ && !watch_access(*this) ? watch_taints(*this) : "";
  const bool known = translate_memory(*this) || translate_control(*this) || translate_conversion(*this) ||
                     translate_image(*this) || translate_arithmetic(*this);
  emit(afterwards + "}\n");
  if (!known || !modifiers_.empty()) refuse();
}

bool function_writer::take(llvm::StringRef modifier) {
  const auto found = llvm::find(modifiers_, modifier);
  if (found == modifiers_.end()) return false;
  modifiers_.erase(found);
  return true;
}

std::string function_writer::take_any(std::initializer_list<llvm::StringRef> modifiers) {
  for (const llvm::StringRef modifier : modifiers)
    if (take(modifier)) return modifier.str();
  return "";
}

void function_writer::ignore(std::initializer_list<llvm::StringRef> prefixes) {
  for (const llvm::StringRef prefix : prefixes)
    llvm::erase_if(modifiers_, [&](llvm::StringRef modifier) { return modifier.starts_with(prefix); });
}

ptx::type function_writer::take_type() {
  for (const std::string& modifier : statement_->modifiers)
    if (const std::optional<ptx::type> type = ptx::type_named(modifier); type && take(modifier)) return *type;
  refuse();
  return u32_type;
}

space function_writer::take_space() {
  for (const std::string& modifier : statement_->modifiers)
    if (const std::optional<space> found = ptx::space_named(modifier); found && take(modifier)) return *found;
  return space::generic;
}

const ptx::operand& function_writer::operand(std::size_t index) {
  static const ptx::operand missing;
  if (index < operand_count()) return statement_->operands[index];
  refuse();
  return missing;
}

line_index function_writer::user_line() const {
  if (module_.lines.is_in_library(first_line())) return statement_->line;
  return module_.request.is_in_source_order ? last_user_line_ : statement_->line;
}

bool function_writer::has_lost_its_line() const {
  if (!statement_->is_moved || module_.request.is_in_source_order) return false;
  const ptx::statement* const end = function_.body.data() + function_.body.size();
  const ptx::statement* const next = std::find_if_not(statement_, end, std::mem_fn(&ptx::statement::is_moved));
  return next == end || !module_.lines.are_in_one_library_call(statement_->line, next->line);
}

std::string function_writer::where() const {
  return has_lost_its_line() ? module_.lines.location_of(first_line(), true) : module_.lines.location_of(user_line());
}

void function_writer::refuse(llvm::StringRef feature) {
  if (!result_.unsupported.empty()) return;
  if (feature.empty()) feature = feature_of(opcode());
  std::string instruction = "the PTX instruction " + opcode();
  for (const std::string& modifier : statement_->modifiers) instruction += "." + modifier;
  result_.unsupported = feature.empty() ? instruction : feature.str();
  result_.unsupported_at = module_.lines.location_of(last_user_line_);
}

function_writer::named function_writer::use_symbol(std::size_t index) {
  const symbol_info& symbol = module_.symbols[index];
  if (symbol.is_dynamic_shared()) return {symbol.variable, "b.dynamic_shared_offset"};
  const bool first_use = !std::exchange(result_.references[index], true);
  if (symbol.function) {
    if (!symbol.function->is_defined && !module_.is_relocatable())
      refuse("taking the address of " + symbol.function->name);
    return {nullptr, text("u64(&{0})", symbol.name)};
  }
  if (first_use)
    invariants_ += text(symbol.variable->where == space::shared ? "const u64 {0}_at = b.shared_offsets[{0}.slot];\n"
                                                                : "const u64 {0}_at = {0}.address[b.device];\n",
                        symbol.name);
  return {symbol.variable, symbol.name + "_at"};
}

function_writer::named function_writer::declare(const ptx::variable& variable, llvm::StringRef name,
                                                std::size_t scope) {
  if (const auto symbol = module_.by_variable.find(&variable); symbol != module_.by_variable.end())
    return use_symbol(symbol->second);
  std::string& known = names_[{scope, name.str()}];
  if (!known.empty()) return {&variable, known};
  known = text("v{0}", names_.size());
  if (variable.where == space::local) {
    const std::uint64_t offset = llvm::alignTo(result_.local_size, variable.align);
    known = text("(frame + {0})", offset);
    result_.local_size = offset + variable.size;
    local_align_ = std::max<std::uint64_t>(local_align_, variable.align);
  } else if (variable.where == space::param) {
    declarations_ += text("alignas({0}) u8 {1}[{2}];\n", variable.align, known, variable.size);
  } else {
    declarations_ += text("{0} {1} = 0;\n", cpp_type(variable.element), known);
    if (flow_ && flow_->may_be_tainted(name)) declarations_ += text("taint {0}_taint = 0;\n", known);
  }
  return {&variable, known};
}

function_writer::named function_writer::find_parameter(llvm::StringRef name) const {
  if (function_.result && function_.result->name == name) return {&*function_.result, "result"};
  for (const auto& [i, parameter] : llvm::enumerate(function_.parameters))
    if (parameter.name == name) return {&parameter, text("p{0}", i)};
  return {};
}

function_writer::named function_writer::find_variable(llvm::StringRef name) {
  const llvm::StringRef stem = name.rtrim("0123456789");
  for (std::optional<std::size_t> at = statement_->scope; at; at = function_.scopes[*at].parent) {
    const ptx::scope& scope = function_.scopes[*at];
    if (const auto found = scope.variables.find(name); found != scope.variables.end())
      return declare(found->second, name, *at);
    if (const auto found = scope.register_ranges.find(stem); stem != name && found != scope.register_ranges.end())
      return declare(found->second, name, *at);
  }
  if (named parameter = find_parameter(name); parameter.variable) return parameter;
  const auto symbol = module_.by_name.find(name);
  return symbol == module_.by_name.end() ? named{} : use_symbol(symbol->second);
}

std::string function_writer::taint_of(const ptx::operand& value) {
  if (!flow_->may_be_tainted(value.name)) return "";
  const named found = find_variable(value.name);
  return found.variable && found.variable->where == space::reg ? found.name + "_taint" : "";
}

std::string function_writer::address_of(const named& found) const {
  return found.variable && found.variable->where == space::param ? "u64(" + found.name + ")" : found.name;
}

std::string function_writer::read_name(const ptx::operand& source, ptx::type type) {
  const named found = find_variable(source.name);
  const bool is_register = found.variable && found.variable->where == space::reg;
  if (is_register && source.value == 0) return reinterpret(found.name, found.variable->element, type);
  std::string value = found.name.empty() ? special_register(source.name, where()) : address_of(found);
  if (value.empty()) refuse(source.name.empty() ? "" : "the PTX operand " + source.name);
  if (source.value != 0) value += text(" + {0}ULL", source.value);
  return from_bits(type, value);
}

std::string function_writer::read(const ptx::operand& source, ptx::type type) {
  switch (source.kind) {
  case form::name: return (source.negated ? "!" : "") + read_name(source, type);
  case form::integer:
  case form::f32:
  case form::f64: return read_literal(source, type);
  case form::vector: break;
  default: return refuse(), "";
  }
  const unsigned size = type.size / std::max<std::size_t>(source.items.size(), 1);
  std::string packed = "0";
  for (const auto& [i, item] : llvm::enumerate(source.items))
    packed += text(" | u64({0}) << {1}", read(item, unsigned_type(size)), i * size * 8);
  return from_bits(type, packed);
}

void function_writer::write(const ptx::operand& target, ptx::type type, const std::string& value) {
  const std::string converted = text("{0}({1})", cpp_type(type), value);
  if (target.kind == form::vector) {
    const unsigned size = type.size / std::max<std::size_t>(target.items.size(), 1);
    emit(text("{ const u64 packed = {0}; ", to_bits(type, converted)));
    for (const auto& [i, item] : llvm::enumerate(target.items))
      write(item, unsigned_type(size), text("packed >> {0}", i * size * 8));
    return emit("} ");
  }
  if (target.name == "_") return emit(text("(void){0}; ", converted));
  const named found = find_variable(target.name);
  if (target.kind != form::name || !found.variable || found.variable->where != space::reg) return refuse();
  emit(text("{0} = {1}; ", found.name, reinterpret(converted, type, found.variable->element)));
}

function_writer::resolved_address function_writer::resolve(const ptx::operand& address, space in) {
  const named base = address.name.empty() ? named{nullptr, "0"} : find_variable(address.name);
  if (address.kind != form::address || base.name.empty()) refuse();
  const space home = base.variable ? base.variable->where : space::reg;
  return {in == space::generic && home != space::reg ? home : in, base.name, address.value};
}

std::string function_writer::access(const ptx::operand& address, space named_space, unsigned size) {
  const auto [in, base, offset] = resolve(address, named_space);
  const std::string sum = text("{0} + {1}ULL", base, offset);
  if (in == space::param) return text("((u8*){0} + {1}ULL)", base, offset);
  if (in == space::local) return text("in_local(t, {0}, {1}, {2})", sum, size, where());
  // In a watched copy, the library has checked it.
  if (flow_) return text(in == space::shared ? "(u8*)(b.shared + u32({0}))" : "(u8*)({0})", sum);
  if (in == space::shared) return text("in_shared(t, b.shared, b.shared_limit, {0}, {1}, {2})", sum, size, where());
  return text("in_global(t, b.minus_arena, {0}, {1}ULL, {2}, {3})", base, offset, size, where());
}

std::optional<std::size_t> function_writer::scope_of_label(llvm::StringRef name) {
  for (std::optional<std::size_t> at = statement_->scope; at; at = function_.scopes[*at].parent)
    if (function_.scopes[*at].labels.contains(name)) return at;
  refuse();
  return std::nullopt;
}

std::string function_writer::label(llvm::StringRef name) {
  std::string& known = names_[{scope_of_label(name).value_or(0), name.str()}];
  if (known.empty()) known = text("l{0}", names_.size());
  return known;
}

std::vector<std::string> function_writer::branch_targets(llvm::StringRef name) {
  const std::optional<std::size_t> scope = scope_of_label(name);
  return scope ? function_.scopes[*scope].labels.lookup(name) : std::vector<std::string>{};
}

} // namespace culprit::tool::sim
