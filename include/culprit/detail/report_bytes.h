// A failure_report as bytes, which is how one crosses the engine's C interface: its fields in the order of
// visit_report_fields(), and then its blocks. Both sides run on one machine, so numbers are copied as they are.
#pragma once
#pragma GCC system_header

#include "../error.h"

#include <cstring>
#include <type_traits>

namespace culprit {
namespace detail {
inline namespace CULPRIT_ABI {

template <class Visit> void visit_each(Visit&) {}
template <class Visit, class First, class... Rest> void visit_each(Visit& visit, First& first, Rest&... rest) {
  visit(first);
  visit_each(visit, rest...);
}

/// All but `blocks`. `Report` is const for writing.
template <class Visit, class Report> void visit_report_fields(Visit& visit, Report& r) {
  visit_each(visit, r.type, r.message, r.file, r.function, r.line, r.expression, r.values, r.kernel, r.device, r.block,
             r.thread, r.launch, r.candidates, r.failed_blocks, r.failed_threads, r.counts_exact, r.callers, r.context,
             r.host, r.rank, r.context_alive, r.code, r.code_name, r.backend, r.requested, r.max, r.available,
             r.direction, r.func, r.index, r.extent, r.alignment, r.log, r.failed, r.source, r.column, r.noticed_by,
             r.possible_callers, r.python, r.cause, r.other);
}

/// What the writer and the reader share: the fields of each struct within a report. `Const` adds const, for writing.
template <class Self, template <class> class Const> struct report_parts {
  void operator()(typename Const<launch_info>::type& l) { each(l.kernel, l.file, l.line, l.grid, l.block); }
  void operator()(typename Const<block_status>::type& b) { each(b.block, b.file, b.line, b.threads); }
  void operator()(typename Const<caller>::type& c) { each(c.function, c.file, c.line, c.side, c.address); }
  void operator()(typename Const<other_party>::type& o) { each(o.file, o.line, o.block, o.thread); }
  void operator()(typename Const<std::pair<std::string, std::string>>::type& value) { each(value.first, value.second); }
  template <class... Field> void each(Field&... fields) { visit_each(static_cast<Self&>(*this), fields...); }
};

/// Stands for the length of a string that repeats the one before it, as the file of each of many blocks does.
static const std::size_t same_text_again = ~std::size_t(0);

class report_writer : public report_parts<report_writer, std::add_const> {
public:
  using report_parts::operator();
  template <class T> typename std::enable_if<std::is_trivial<T>::value>::type operator()(const T& value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  void operator()(const std::string& text) {
    if (text == last_text_) return (*this)(same_text_again);
    (*this)(text.size());
    bytes += last_text_ = text;
  }
  template <class T> void operator()(const known<T>& fact) {
    (*this)(static_cast<bool>(fact));
    if (fact) (*this)(*fact);
  }
  template <class T> void operator()(const std::vector<T>& items) {
    (*this)(items.size());
    for (const T& item : items) (*this)(item);
  }

  std::string bytes;

private:
  std::string last_text_;
};

class report_reader : public report_parts<report_reader, std::remove_const> {
public:
  explicit report_reader(const char* bytes) : next_(bytes) {}
  using report_parts::operator();
  template <class T> typename std::enable_if<std::is_trivial<T>::value>::type operator()(T& value) {
    std::memcpy(&value, next_, sizeof value);
    next_ += sizeof value;
  }
  void operator()(std::string& text) {
    const std::size_t size = take<std::size_t>();
    if (size != same_text_again) {
      last_text_.assign(next_, size);
      next_ += size;
    }
    text = last_text_;
  }
  template <class T> void operator()(known<T>& fact) {
    if (take<bool>()) fact = take<T>();
  }
  template <class T> void operator()(std::vector<T>& items) {
    items.resize(take<std::size_t>());
    for (T& item : items) (*this)(item);
  }

private:
  template <class T> T take() {
    T value{};
    (*this)(value);
    return value;
  }

  const char* next_;
  std::string last_text_;
};

inline std::string report_to_bytes(const failure_report& report) {
  report_writer writer;
  visit_report_fields(writer, report);
  writer(report.blocks);
  return writer.bytes;
}

/// No bytes stand for the report of no failure.
inline failure_report report_from_bytes(const char* bytes, std::size_t size) {
  failure_report report;
  if (size == 0) return report;
  report_reader reader(bytes);
  visit_report_fields(reader, report);
  reader(report.blocks);
  return report;
}

} // namespace CULPRIT_ABI
} // namespace detail
} // namespace culprit
