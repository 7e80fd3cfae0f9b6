// Run at build time: writes the toolkit's own name and text for each error code, as rows of a C++ table. Neither call
// needs a driver.
#include <cuda_runtime_api.h>

#include <fstream>
#include <iomanip>
#include <string_view>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  std::ofstream out(argv[1]);
  for (int number = 0; number <= cudaErrorApiFailureBase; ++number) {
    const auto code = static_cast<cudaError_t>(number);
    const std::string_view name = cudaGetErrorName(code);
    if (name.starts_with("cuda"))
      out << '{' << number << ", " << std::quoted(name) << ", " << std::quoted(cudaGetErrorString(code)) << "},\n";
  }
  return out.flush() ? 0 : 1;
}
