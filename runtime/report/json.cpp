// The JSON form of a report. docs/reports.md is its reference.
#include "runtime/report/report.h"
#include "runtime/report/utf8.h"

#include <cstdio>

namespace culprit::runtime {
namespace {

/// Bytes that are not UTF-8 are read as Latin-1.
std::string json(std::string_view text) {
  std::string out = "\"";
  while (!text.empty()) {
    const auto c = static_cast<unsigned char>(text.front());
    const size_t length = c >= 0x20 && c < 0x80 ? 1 : utf8_length(text);
    if (c == '"' || c == '\\') out += '\\';
    if (c == '\n') {
      out += "\\n";
    } else if (length == 0) {
      char escape[8];
      std::snprintf(escape, sizeof escape, "\\u%04x", c);
      out += escape;
    } else {
      out += text.substr(0, length);
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return out + "\"";
}

std::string json(const index3& index) {
  return "[" + std::to_string(index.x) + "," + std::to_string(index.y) + "," + std::to_string(index.z) + "]";
}
template <std::integral Number> std::string json(Number number) { return std::to_string(number); }
std::string json(const launch_info& launch);
std::string json(const block_status& status);
std::string json(const caller& frame);
std::string json(const other_party& other);

/// Leaves out what is unknown.
class object {
public:
  object& raw(std::string_view name, const std::string& value) {
    text_ += (text_.empty() ? "" : ",") + json(name) + ":" + value;
    return *this;
  }
  object& add(const char* name, const std::string& text) { return text.empty() ? *this : raw(name, json(text)); }
  template <class T> object& add(const char* name, const known<T>& value) {
    return value ? raw(name, json(*value)) : *this;
  }
  template <class T> object& add(const char* name, const std::vector<T>& items, size_t most = ~size_t{0}) {
    std::string list;
    for (size_t i = 0; i < items.size() && i < most; ++i) list += (i ? "," : "") + json(items[i]);
    return list.empty() ? *this : raw(name, "[" + list + "]");
  }
  object& flag(const char* name, bool value) { return raw(name, value ? "true" : "false"); }
  object& position(const std::string& file, unsigned line) {
    return file.empty() ? *this : add("file", file).raw("line", json(line));
  }
  std::string str() const { return "{" + text_ + "}"; }

private:
  std::string text_;
};

std::string json(const launch_info& launch) {
  object out;
  out.add("kernel", launch.kernel).position(launch.file, launch.line);
  // A graph has no configuration.
  if (!launch.kernel.empty()) out.raw("grid", json(launch.grid)).raw("block", json(launch.block));
  return out.str();
}

std::string json(const block_status& status) {
  return object()
      .raw("block", json(status.block))
      .position(status.file, status.line)
      .raw("threads", json(status.threads))
      .str();
}

std::string json(const caller& frame) {
  object out;
  out.add("function", frame.function).position(frame.file, frame.line).add("address", frame.address);
  return out.add("side", frame.side == call_side::host ? "host" : "device").str();
}

std::string json(const other_party& other) {
  return object()
      .position(other.file, other.line)
      .raw("block", json(other.block))
      .raw("thread", json(other.thread))
      .str();
}

} // namespace

std::string report_json(const failure_report& report) {
  object out;
  out.raw("version", "1").add("type", report.type).add("message", report.message);
  out.position(report.file, report.line).add("function", report.function).add("expression", report.expression);
  out.add("failed", report.failed).add("source", report.source);
  if (report.column) out.raw("column", json(report.column));
  if (!report.values.empty()) {
    object values;
    for (const auto& [name, value] : report.values) values.raw(name, json(value));
    out.raw("values", values.str());
  }
  out.add("kernel", report.kernel).add("device", report.device).add("block", report.block).add("thread", report.thread);
  out.add("launch", report.launch).add("candidates", report.candidates);
  out.add("failed_blocks", report.failed_blocks).add("failed_threads", report.failed_threads);
  if (report.failed_threads) out.flag("counts_exact", report.counts_exact);
  out.add("blocks", report.blocks, max_listed_blocks)
      .add("callers", report.callers)
      .add("possible_callers", report.possible_callers)
      .add("noticed_by", report.noticed_by)
      .add("python", report.python);
  out.add("context", report.context).add("host", report.host).add("rank", report.rank);
  out.flag("context_alive", report.context_alive).add("code", report.code_name);
  out.add("requested", report.requested).add("max", report.max).add("available", report.available);
  constexpr const char* directions[] = {"", "to_device", "to_host", "on_device"};
  out.add("direction", directions[static_cast<int>(report.direction)]).add("func", report.func);
  out.add("index", report.index).add("extent", report.extent).add("alignment", report.alignment).add("log", report.log);
  out.add("cause", report.cause).add("other", report.other);
  return out.str();
}

} // namespace culprit::runtime
