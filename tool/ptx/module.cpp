#include "tool/ptx/module.h"

#include "tool/ptx/tokens.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FormatVariadic.h"

#include <bit>
#include <tuple>

namespace culprit::tool::ptx {

std::optional<type> type_named(llvm::StringRef name) {
  if (name == "pred") return type{family::predicate, 1};
  if (name == "f16") return type{family::half, 2};
  if (name == "f16x2") return type{family::half_pair, 4};
  const family kind = llvm::StringSwitch<family>(name.take_front())
                          .Case("b", family::bits)
                          .Case("u", family::unsigned_integer)
                          .Case("s", family::signed_integer)
                          .Case("f", family::real)
                          .Default(family::none);
  unsigned width = 0;
  if (kind == family::none || name.drop_front().getAsInteger(10, width)) return std::nullopt;
  if (!llvm::is_contained({8U, 16U, 32U, 64U}, width)) return std::nullopt;
  return type{kind, width / 8};
}

std::optional<space> space_named(llvm::StringRef name) {
  return llvm::StringSwitch<std::optional<space>>(name)
      .Case("reg", space::reg)
      .Cases({"param", "param::entry", "param::func"}, space::param)
      .Case("local", space::local)
      .Cases({"shared", "shared::cta"}, space::shared)
      .Case("global", space::global)
      .Case("const", space::constant)
      .Default(std::nullopt);
}

namespace {

std::optional<operand> literal(llvm::StringRef text, bool negative) {
  operand result;
  if (text.consume_front_insensitive("0f") || text.consume_front_insensitive("0d")) {
    if (text.getAsInteger(16, result.value)) return std::nullopt;
    result.kind = text.size() == 8 ? operand::form::f32 : operand::form::f64;
    if (negative) result.value ^= std::uint64_t{1} << (text.size() == 8 ? 31 : 63);
  } else if (text.contains('.')) {
    double real = 0;
    if (text.getAsDouble(real)) return std::nullopt;
    result.kind = operand::form::f64;
    result.value = std::bit_cast<std::uint64_t>(negative ? -real : real);
  } else {
    if (text.rtrim("uU").getAsInteger(0, result.value)) return std::nullopt;
    result.kind = operand::form::integer;
    if (negative) result.value = -result.value;
  }
  return result;
}

/// Undoes the escapes in a quoted path: a backslash before a character, or before three octal digits.
std::string unquote(llvm::StringRef quoted) {
  std::string text;
  for (llvm::StringRef rest = quoted.drop_front().drop_back(); !rest.empty(); rest = rest.substr(1)) {
    unsigned code = 0;
    if (rest.consume_front("\\") && !rest.take_front(3).getAsInteger(8, code)) {
      text += static_cast<char>(code);
      rest = rest.substr(2);
    } else {
      text += rest.take_front();
    }
  }
  return text;
}

class parser {
public:
  explicit parser(llvm::StringRef text) : in_(text) {}

  llvm::Expected<module> run() {
    while (more()) parse_top_level();
    if (!failure_) return std::move(module_);
    return llvm::createStringError(
        llvm::formatv("line {0} of the PTX: unexpected '{1}'", failure_->line, failure_->text).str());
  }

private:
  bool more() const { return !failure_ && !in_.at(token_kind::end); }

  void fail() {
    if (!failure_) failure_ = in_.peek();
  }

  void expect(llvm::StringRef text) {
    if (!in_.take(text)) fail();
  }

  std::string word() {
    if (!in_.at(token_kind::word)) fail();
    return failure_ ? "" : in_.next().text.str();
  }

  operand number() {
    const bool negative = in_.take("-");
    const std::optional<operand> result =
        in_.at(token_kind::number) ? literal(in_.peek().text, negative) : std::nullopt;
    if (result)
      in_.next();
    else
      fail();
    return result.value_or(operand{});
  }

  std::uint64_t displacement() { return in_.take("+") || in_.at("-") ? number().value : 0; }

  void parse_top_level() {
    const unsigned line = in_.peek().line;
    if (in_.at(".version") || in_.at(".target") || in_.at(".address_size") || in_.at(".pragma"))
      return in_.skip_line(line);
    if (in_.at(".section")) return in_.skip_past("}");
    if (in_.take(".file")) {
      const unsigned index = number().value;
      if (!in_.at(token_kind::string)) return fail();
      module_.files[index] = unquote(in_.next().text);
      return in_.skip_line(line);
    }
    linkage link = linkage::internal;
    if (in_.take(".visible")) link = linkage::visible;
    if (in_.take(".weak") || in_.take(".common")) link = linkage::weak;
    if (in_.take(".extern")) link = linkage::external;
    if (in_.at(".entry") || in_.at(".func")) return parse_function(link);
    variable declared = parse_declaration_head();
    declared.link = link;
    parse_declarator(declared);
    if (in_.take("=")) parse_initializer(declared);
    declared.size = std::max<std::uint64_t>(declared.size, declared.bytes.size());
    declared.bytes.erase(declared.bytes.find_last_not_of('\0') + 1);
    expect(";");
    module_.variables.push_back(std::move(declared));
  }

  variable parse_declaration_head() {
    variable declared;
    const std::optional<space> where = space_named(in_.peek().text.substr(1));
    if (!where) return fail(), declared;
    declared.where = *where;
    // What follows `.ptr` describes the memory pointed to.
    bool pointer = false;
    for (in_.next(); more() && in_.at(token_kind::directive);) {
      if (const std::optional<type> element = type_named(in_.peek().text.substr(1))) {
        in_.next();
        declared.element = *element;
        declared.align = std::max(declared.align, element->size);
      } else if (in_.take(".align")) {
        const unsigned align = number().value;
        if (!pointer) declared.align = std::max(declared.align, align);
      } else if (in_.take(".attribute")) {
        expect("(");
        declared.managed = in_.at(".managed");
        in_.skip_past(")");
      } else if (in_.at(".ptr") || pointer) {
        pointer = true;
        in_.next();
      } else {
        fail();
      }
    }
    return declared;
  }

  void parse_declarator(variable& declared) {
    declared.name = word();
    declared.size = declared.element.size;
    while (more() && in_.take("[")) {
      declared.size *= in_.at("]") ? 0 : number().value;
      expect("]");
    }
  }

  void parse_initializer(variable& declared) {
    if (in_.take("{")) {
      do parse_initializer(declared);
      while (more() && in_.take(","));
      return expect("}");
    }
    const unsigned size = declared.element.size;
    std::uint64_t value = 0;
    if (in_.at(token_kind::word)) {
      parse_relocation(declared, 0);
    } else if (value = number().value; in_.take("(")) {
      // A pointer in a packed structure comes a byte at a time, each under its mask.
      parse_relocation(declared, std::countr_zero(std::exchange(value, 0)) / 8);
      expect(")");
    }
    for (unsigned i = 0; i < size; ++i) declared.bytes += static_cast<char>(value >> i * 8);
  }

  void parse_relocation(variable& declared, unsigned first) {
    std::string target = word();
    if (target == "generic" && in_.take("(")) {
      target = word();
      expect(")");
    }
    const auto addend = static_cast<std::int64_t>(displacement());
    declared.relocations.push_back({target, declared.bytes.size(), addend, first, declared.element.size});
  }

  std::vector<variable> parse_parameters() {
    std::vector<variable> parameters;
    if (!in_.take("(")) return parameters;
    while (more() && !in_.take(")")) {
      if (!in_.at(".param")) fail();
      parameters.push_back(parse_declaration_head());
      parse_declarator(parameters.back());
      in_.take(",");
    }
    return parameters;
  }

  void parse_function(linkage link) {
    function parsed;
    parsed.link = link;
    parsed.is_kernel = in_.next().text == ".entry";
    if (const std::vector<variable> results = parse_parameters(); !results.empty()) parsed.result = results.front();
    parsed.name = word();
    parsed.parameters = parse_parameters();
    while (more() && in_.at(token_kind::directive)) {
      const llvm::StringRef name = in_.next().text.substr(1);
      unsigned product = 1;
      for (; more() && in_.at(token_kind::number); in_.take(",")) product *= number().value;
      if (name == "maxntid")
        parsed.max_threads = product;
      else
        parsed.directives.push_back(name.str());
    }
    if (!in_.take(";")) {
      expect("{");
      parsed.is_defined = true;
      line_.reset();
      is_moved_ = false;
      parse_scope(parsed, std::nullopt);
    }
    const auto earlier = llvm::find_if(module_.functions, [&](const function& f) { return f.name == parsed.name; });
    if (earlier == module_.functions.end())
      module_.functions.push_back(std::move(parsed));
    else if (parsed.is_defined)
      *earlier = std::move(parsed);
  }

  void parse_scope(function& into, std::optional<std::size_t> parent) {
    const std::size_t index = into.scopes.size();
    into.scopes.emplace_back().parent = parent;
    while (more() && !in_.at("}")) {
      if (in_.take(";")) continue;
      if (in_.take("{"))
        parse_scope(into, index);
      else if (in_.take(".loc"))
        parse_location();
      else if (in_.take(".pragma"))
        in_.skip_past(";");
      else if (in_.at(token_kind::directive))
        parse_declarations(into, index);
      else
        parse_statement(into, index);
    }
    expect("}");
  }

  using line_key = std::tuple<unsigned, unsigned, unsigned>;

  line_key parse_line_key() {
    const unsigned file = number().value, line = number().value, column = number().value;
    return {file, line, column};
  }

  void parse_location() {
    const line_key key = parse_line_key();
    source_line parsed{std::get<0>(key), std::get<1>(key), std::get<2>(key), std::nullopt};
    while (more() && in_.take(",")) {
      if (in_.take("inlined_at")) {
        if (const auto caller = latest_.find(parse_line_key()); caller != latest_.end())
          parsed.inlined_at = caller->second;
      } else {
        expect("function_name");
        if (in_.at(token_kind::word) || in_.at(token_kind::directive)) in_.next();
        displacement();
      }
    }
    latest_[key] = module_.lines.size();
    is_moved_ = parsed.line == 0;
    if (!is_moved_ || !line_) line_ = module_.lines.size();
    module_.lines.push_back(parsed);
  }

  void parse_declarations(function& owner, std::size_t scope_index) {
    scope& into = owner.scopes[scope_index];
    const variable head = parse_declaration_head();
    do {
      variable declared = head;
      parse_declarator(declared);
      const bool is_range = in_.take("<");
      if (is_range) in_.skip_past(">");
      (is_range ? into.register_ranges : into.variables)[declared.name] = declared;
    } while (more() && in_.take(","));
    expect(";");
    if (!failure_) return;
    // Inline assembly may declare anything, and that must cost only its own function.
    statement unread;
    unread.opcode = failure_->text.str();
    unread.readable = false;
    unread.scope = scope_index;
    unread.line = line_;
    owner.body.push_back(std::move(unread));
    failure_.reset();
    in_.skip_past(";");
  }

  void parse_statement(function& into, std::size_t scope_index) {
    statement parsed;
    parsed.scope = scope_index;
    parsed.line = line_;
    parsed.is_moved = is_moved_;
    if (in_.take("@")) parsed.guard = parse_single_operand();
    std::string name = word();
    if (in_.take(":")) {
      std::vector<std::string>& targets = into.scopes[scope_index].labels[name];
      if (in_.take(".callprototype") || in_.take(".calltargets")) return in_.skip_past(";");
      if (in_.take(".branchtargets")) {
        do targets.push_back(word());
        while (more() && in_.take(","));
        return;
      }
      parsed.label = std::move(name);
      return into.body.push_back(std::move(parsed));
    }
    if (failure_) return;
    parsed.opcode = std::move(name);
    while (in_.at(token_kind::directive)) parsed.modifiers.push_back(in_.next().text.substr(1).str());
    if (!in_.at(";")) parsed.operands = parse_operands();
    // An instruction that cannot be read is the translator's to refuse, at its place in the source.
    parsed.readable = !failure_ && in_.at(";");
    failure_.reset();
    in_.skip_past(";");
    into.body.push_back(std::move(parsed));
  }

  std::vector<operand> parse_operands() {
    std::vector<operand> operands;
    do {
      operands.push_back(parse_single_operand());
      if (!in_.take("|")) continue;
      operand pair;
      pair.kind = operand::form::pair;
      pair.items = {operands.back(), parse_single_operand()};
      operands.back() = std::move(pair);
    } while (more() && in_.take(","));
    return operands;
  }

  operand parse_single_operand() {
    if (in_.at(token_kind::number) || in_.at("-")) return number();
    operand parsed;
    if (in_.take("[")) {
      parsed = parse_single_operand();
      parsed.kind = operand::form::address;
      if (in_.take(",")) {
        const operand coordinates = parse_single_operand();
        parsed.items = coordinates.kind == operand::form::vector ? coordinates.items : std::vector{coordinates};
      }
      expect("]");
    } else if (in_.at("{") || in_.at("(")) {
      const bool is_vector = in_.next().text == "{";
      parsed.kind = is_vector ? operand::form::vector : operand::form::list;
      if (!in_.at(")")) parsed.items = parse_operands();
      expect(is_vector ? "}" : ")");
    } else {
      parsed.negated = in_.take("!");
      parsed.name = word();
      if (in_.at(token_kind::directive)) parsed.name += in_.next().text;
      parsed.value = displacement();
    }
    return parsed;
  }

  token_stream in_;
  module module_;
  std::optional<token> failure_;
  std::optional<std::size_t> line_;
  bool is_moved_ = false;
  /// The latest `.loc` of each file, line and column, which is what `inlined_at` refers to.
  std::map<line_key, std::size_t> latest_;
};

} // namespace

llvm::Expected<module> parse(llvm::StringRef text) { return parser(text).run(); }

} // namespace culprit::tool::ptx
