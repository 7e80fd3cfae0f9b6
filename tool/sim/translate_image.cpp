// Textures and surfaces.
#include "tool/sim/writer.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

namespace culprit::tool::sim {
namespace {

/// The arguments that all the library's functions for images start with.
std::string image_arguments(function_writer& w, const ptx::operand& address) {
  const llvm::StringRef shape =
      llvm::StringSwitch<llvm::StringRef>(w.take_any({"1d", "2d", "3d", "cube", "a1d", "a2d", "acube"}))
          .Case("1d", "line")
          .Case("2d", "plane")
          .Case("3d", "volume")
          .Case("cube", "cube")
          .Case("a1d", "layered_line")
          .Case("a2d", "layered_plane")
          .Case("acube", "layered_cube")
          .Default("");
  if (shape.empty() || address.items.empty() || address.items.size() > 4) w.refuse();
  std::vector<std::string> coordinates;
  for (const ptx::operand& item : address.items) coordinates.push_back(w.read(item, u32_type));
  ptx::operand handle;
  handle.name = address.name;
  return text("t, {0}, image_shape::{1}, { { {2} } }", w.read(handle, u64_type), shape, llvm::join(coordinates, ", "));
}

void read_texture(function_writer& w) {
  const ptx::type result = w.take_type(), coordinate = w.take_type();
  // No array has more than one level, so a level of detail or a gradient selects nothing.
  const std::string detail = w.take_any({"level", "grad"});
  const std::size_t operands = detail.empty() ? 2 : detail == "level" ? 3 : 4;
  const ptx::operand& target = w.operand(0);
  if (!w.take("v4") || result.size != 4 || w.operand_count() != operands || target.items.size() != 4) return w.refuse();
  const std::string arguments = image_arguments(w, w.operand(1));
  const std::string call =
      w.opcode() == "tld4"
          ? text("gather_texels({0}, {1}", arguments, llvm::StringRef("rgba").find(w.take_any({"r", "g", "b", "a"})))
          : (coordinate.is_integer() ? "fetch_texel(" : "sample_texture(") + arguments;
  w.emit(text("const four_words texel = {0}, {1}); ", call, w.where()));
  for (const auto& [i, item] : llvm::enumerate(target.items)) w.write(item, u32_type, text("texel.word[{0}]", i));
}

void access_surface(function_writer& w, bool is_load) {
  const ptx::type type = w.take_type();
  const std::string boundary = w.take_any({"trap", "clamp", "zero"});
  if (!w.take("b") || boundary.empty()) return w.refuse();
  w.take_any({"v2", "v4"});
  const ptx::operand& data = w.operand(is_load ? 0 : 1);
  const llvm::ArrayRef<ptx::operand> items = data.items.empty() ? llvm::ArrayRef(data) : llvm::ArrayRef(data.items);
  w.emit(text("at = surface_bytes({0}, {1}, surface_boundary::{2}, {3}); ",
              image_arguments(w, w.operand(is_load ? 1 : 0)), type.size * items.size(), boundary, w.where()));
  for (const auto& [i, item] : llvm::enumerate(items)) {
    if (is_load)
      w.write(item, type, text("at ? load<{0}>(at + {1}) : 0", cpp_type(type), i * type.size));
    else
      w.emit(text("if (at) store<{0}>(at + {1}, {2}); ", cpp_type(type), i * type.size, w.read(item, type)));
  }
}

} // namespace

bool translate_image(function_writer& w) {
  if (w.opcode() == "tex" || w.opcode() == "tld4") return read_texture(w), true;
  if (w.opcode() == "suld" || w.opcode() == "sust") return access_surface(w, w.opcode() == "suld"), true;
  return false;
}

} // namespace culprit::tool::sim
