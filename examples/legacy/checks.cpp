#include "checks.h"

#include <string>

void check_launch(const char* kernel) {
  if (cudaGetLastError() != cudaSuccess) throw gpu_error(std::string("launch of ") + kernel);
}
