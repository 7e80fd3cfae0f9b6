#include "tool/emit/opencl_prelude.h"

#include "culprit/detail/codes.h"

namespace culprit::tool {
namespace {

// ndrange_t is the driver's own type. Its words are found by building ranges with known numbers and looking for those.
constexpr const char* before_names = R"cl(#ifndef CULPRIT_ENQUEUE
typedef union { ndrange_t range; uint words[(sizeof(ndrange_t) + 3) / 4]; } culprit_range;

static inline int culprit_word_of(const culprit_range* probe, uint number) {
  for (int i = 0; i < (int)(sizeof probe->words / 4); ++i)
    if (probe->words[i] == number) return i;
  return -1;
}

static inline void culprit_print_range(const culprit_range* asked) {
  const size_t offset[3] = {0, 0, 0}, global_size[3] = {0x5a5a01, 0x5a5a02, 0x5a5a03};
  const size_t local_size[3] = {0x5a5a04, 0x5a5a05, 0x5a5a06};
  culprit_range probe;
  for (int i = 0; i < (int)(sizeof probe.words / 4); ++i) probe.words[i] = 0;
  probe.range = ndrange_3D(offset, global_size, local_size);
  const int dimensions_at = culprit_word_of(&probe, 3);
  const uint dimensions = dimensions_at < 0 ? 3 : asked->words[dimensions_at];
  ulong size[6] = {1, 1, 1, 1, 1, 1};
  for (uint i = 0; i < 6; ++i) {
    const int at = culprit_word_of(&probe, 0x5a5a01 + i);
    if (at < 0) return;
    if (i % 3 < dimensions) size[i] = asked->words[at];
  }
  const ulong group = size[3] * size[4] * size[5];
  if (group == 0)
    printf("  asked for global size (%lu,%lu,%lu), work-group size left to the driver\n", size[0], size[1], size[2]);
  else
    printf("  asked for global size (%lu,%lu,%lu), work-group size (%lu,%lu,%lu)\n", size[0], size[1], size[2], size[3],
           size[4], size[5]);
  if (size[0] * size[1] * size[2] == 0)
    printf("  the global size is empty\n");
  else if (group > 1024)
    printf("  a work-group of %lu is over 1024, the largest CL_DEVICE_MAX_WORK_GROUP_SIZE of current GPUs\n", group);
  else if (group != 0 && (size[0] % size[3] || size[1] % size[4] || size[2] % size[5]))
    printf("  the global size is no multiple of the work-group size, which a device may require\n");
}

/* Only the names that this driver's compiler defines: another's number may mean something else. */
static inline void culprit_print_name(int code) {
)cl";

constexpr const char* after_names = R"cl(}

#define CULPRIT_ENQUEUE ({ culprit_range culprit_asked; int culprit_has_range = 0; const int culprit_code =
#define CULPRIT_RANGE(given) (culprit_has_range = 1, culprit_asked.range = (given))
#define CULPRIT_ENQUEUE_END(file, line) ; \
  if (culprit_code != 0) { \
    printf("%s:%d: enqueue_kernel failed with code %d in work-item (%lu,%lu,%lu)\n", file, line, culprit_code, \
           (ulong)get_global_id(0), (ulong)get_global_id(1), (ulong)get_global_id(2)); \
    culprit_print_name(culprit_code); \
    if (culprit_has_range) culprit_print_range(&culprit_asked); \
  } \
  culprit_code; })
#endif
)cl";

} // namespace

std::string opencl_prelude() {
  std::string text = before_names;
  for (const detail::code_info& code : detail::codes_of(detail::code_family::opencl_device)) {
    if (code.number == 0) continue;
    const std::string name = code.name;
    text += "#ifdef " + name + "\n  if (code == " + name + ") printf(\"  the code is " + name + "\\n\");\n#endif\n";
  }
  return text + after_names;
}

} // namespace culprit::tool
