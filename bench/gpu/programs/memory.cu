// What the process holds. Requests: `launch N` and `fail N` do that N times; `measure 0` and `pinned 0` count bytes.
#include "failing.h"
#include "tick.h"

#include <cstdint>
#include <fstream>
#include <utility>
#include <vector>

#include <sys/mman.h>
#include <unistd.h>

namespace {

std::size_t page_size() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

/// Asks CUDA about every writable page of the process, which finds pinned memory however it was pinned.
std::size_t pinned_bytes() {
  std::vector<std::pair<std::uintptr_t, std::uintptr_t>> ranges;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.compare(line.find(' '), 3, " rw") != 0) continue;
    ranges.emplace_back(std::stoull(line, nullptr, 16), std::stoull(line.substr(line.find('-') + 1), nullptr, 16));
  }
  const std::size_t page = page_size();
  std::size_t bytes = 0;
  for (const auto& range : ranges) {
    for (std::uintptr_t address = range.first; address < range.second; address += page) {
      cudaPointerAttributes attributes{};
      if (cudaPointerGetAttributes(&attributes, reinterpret_cast<void*>(address)) != cudaSuccess)
        (void)cudaGetLastError();
      else if (attributes.type == cudaMemoryTypeHost)
        bytes += page;
    }
  }
  return bytes;
}

/// The same, once it has been shown to see a region that is known to be pinned.
std::size_t calibrated_pinned_bytes() {
  const std::size_t size = 16 * page_size();
  void* probe = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (probe == MAP_FAILED) throw std::runtime_error("cannot map the probe for pinned memory");
  require(cudaHostRegister(probe, size, cudaHostRegisterDefault));
  const std::size_t with_probe = pinned_bytes();
  require(cudaHostUnregister(probe));
  munmap(probe, size);
  const std::size_t without = pinned_bytes();
  if (with_probe != without + size) throw std::runtime_error("pinned memory cannot be counted with this driver");
  return without;
}

std::size_t resident_bytes() {
  std::size_t total_pages = 0, resident_pages = 0;
  std::ifstream("/proc/self/statm") >> total_pages >> resident_pages;
  return resident_pages * page_size();
}

/// Of the whole device: CUDA does not tell one process's share.
std::size_t device_bytes() {
  std::size_t available = 0, total = 0;
  require(cudaMemGetInfo(&available, &total));
  return total - available;
}

} // namespace

int main(int argc, char** argv) {
  return serve(argc, argv, [](const std::string& word, long count) -> reply {
    static ticker ticks;
    if (word == "measure") return {{"device", device_bytes()}, {"resident", resident_bytes()}};
    if (word == "pinned") return {{"pinned", calibrated_pinned_bytes()}};
    if (word == "fail") {
      for (long i = 0; i < count; ++i) time_failure_us(4, 1);
      return {};
    }
    for (long i = 0; i < count; ++i) ticks.launch();
    ticks.require_ran(count);
    return {};
  });
}
