// RUN: %culprit sites %s | %check --implicit-check-not "throw in"
#include <stdexcept>
#include <string>

template <int Size> struct blob { char bytes[Size]; };
struct counted { __device__ ~counted() {} };

// CHECK: throw in largest{{$}}
__global__ void largest() { throw blob<256>{}; }
// CHECK: throw in standard: length_error{{$}}
__global__ void standard() { throw std::length_error("long"); }
// CHECK: throw in too_large (left alone: the thrown value has more than 256 bytes)
__global__ void too_large() { throw blob<257>{}; }
// CHECK: throw in not_trivial (left alone: the thrown value is neither trivially copyable nor
__global__ void not_trivial() { throw counted(); }
// CHECK: throw in again (left alone:
__global__ void again() { throw; }

// Only the host reaches this one.
__host__ __device__ inline void for_the_host(const std::string& text) { throw std::runtime_error(text); }
void old_style() throw() {}
