// Times the kernels. Requests: `scale N` divides the sizes by N, a power of 4; `KERNEL 0` runs the kernel once, checks
// some outputs against the host's and replies with a hash of all; `KERNEL N` times N launches by CUDA events.
//
// Inputs are small whole numbers, so float results are exact whatever the compiler contracts or reorders.
#include "span_kernels.h"

#include <cstdint>
#include <cstring>
#include <functional>
#include <vector>

/// The `i`th of a reproducible stream of numbers below `limit`, so that the host can tell any input without a copy.
struct noise {
  unsigned seed, limit;

  __host__ __device__ unsigned operator()(unsigned i) const {
    unsigned x = (i + seed * 0x9e3779b9U) * 0x85ebca6bU;
    x = (x ^ (x >> 15)) * 0xc2b2ae35U;
    return (x ^ (x >> 16)) % limit;
  }
};

/// Rows of 9 to 23 entries, 16 on average.
struct row_starts {
  __host__ __device__ unsigned operator()(unsigned row) const { return row * 16 + noise{7, 8}(row); }
};

/// Columns in a band beside the diagonal.
struct banded_columns {
  unsigned columns;
  __host__ __device__ unsigned operator()(unsigned k) const { return (k / 16 + noise{8, 4096}(k)) % columns; }
};

template <class T, class Source> __global__ void fill(T* out, int n, Source source) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = static_cast<T>(source(i));
}

namespace {

int blocks_for(int threads) { return (threads + block_size - 1) / block_size; }

template <class T, class Source> const T* input(int n, Source source) {
  T* data = allocate<T>(n);
  fill<<<blocks_for(n), block_size>>>(data, n, source);
  return data;
}

struct workload {
  std::function<void()> launch;
  /// Runs once, and returns the hash of the output.
  std::function<std::uint32_t()> verify;
};

/// `expected(i)` computes `out[i]` on the host.
template <class T, class Expected>
workload make_workload(T* out, int n, const std::function<void()>& launch, Expected expected) {
  const auto verify = [=] {
    require(cudaMemset(out, 0xff, n * sizeof(T)));
    launch();
    require_all_done();
    std::vector<T> result(n);
    require(cudaMemcpy(result.data(), out, n * sizeof(T), cudaMemcpyDeviceToHost));
    for (unsigned sample = 0; sample < 64; ++sample) {
      const int i = sample == 0 ? n - 1 : noise{99, unsigned(n)}(sample);
      if (result[i] != static_cast<T>(expected(i))) throw std::runtime_error("wrong result at " + std::to_string(i));
    }
    std::uint32_t hash = 0;
    for (const T& value : result) {
      std::uint32_t bits = 0;
      std::memcpy(&bits, &value, sizeof bits);
      hash = (hash ^ bits ^ (hash >> 15)) * 16777619U;
    }
    return hash;
  };
  return {launch, verify};
}

/// At full size the streamed arrays are larger than an H100's L2 cache.
struct sizes {
  int elements = 1 << 25;
  int side = 4096;
};

template <bool through_spans> workload make_gather(sizes size) {
  const int n = size.elements / 2;
  const noise values{1, 1000}, indices{2, unsigned(n / 4)};
  const float* table = input<float>(n / 4, values);
  const int* index = input<int>(n, indices);
  float* out = allocate<float>(n);
  const auto launch = [=] {
    const launch_check check(blocks_for(n), nullptr);
    if (through_spans)
      span_gather<<<blocks_for(n), block_size>>>(span_of(out, n, check), span_of(table, n / 4, check),
                                                 span_of(index, n, check));
    else
      gather<<<blocks_for(n), block_size>>>(out, table, n / 4, index, n CHECK_LAUNCH_ARGS(check));
    check.finish();
  };
  return make_workload(out, n, launch, [=](int i) { return values(indices(i)); });
}

template <bool through_spans> workload make_stencil(sizes size) {
  const int side = size.side, padded = side + 2 * stencil_radius;
  const noise values{3, 256};
  const matrix<const float> in{input<float>(padded * padded, values), padded, padded};
  const matrix<float> out{allocate<float>(side * side), side, side};
  const auto launch = [=] {
    const dim3 block(32, 8), grid(side / 32, side / 8);
    const launch_check check(grid, nullptr);
    if (through_spans)
      span_stencil<<<grid, block>>>(span_of(out, check), span_of(in, check), side);
    else
      stencil<<<grid, block>>>(out, in CHECK_LAUNCH_ARGS(check));
    check.finish();
  };
  return make_workload(out.data, side * side, launch, [=](int i) {
    const int centre = (i / side + stencil_radius) * padded + i % side + stencil_radius;
    float sum = 0;
    for (int dy = -stencil_radius; dy <= stencil_radius; ++dy)
      for (int dx = -stencil_radius; dx <= stencil_radius; ++dx)
        sum += stencil_weight(dy, dx) * values(centre + dy * padded + dx);
    return sum;
  });
}

template <bool through_spans> workload make_gemm(sizes size) {
  const int side = size.side / 8 * 3;
  const noise a_values{4, 64}, b_values{5, 64};
  const matrix<const float> a{input<float>(side * side, a_values), side, side};
  const matrix<const float> b{input<float>(side * side, b_values), side, side};
  const matrix<float> c{allocate<float>(side * side), side, side};
  const auto launch = [=] {
    const dim3 block(tile, tile), grid(side / tile, side / tile);
    const launch_check check(grid, nullptr);
    if (through_spans)
      span_gemm<<<grid, block>>>(span_of(c, check), span_of(a, check), span_of(b, check), side);
    else
      gemm<<<grid, block>>>(c, a, b CHECK_LAUNCH_ARGS(check));
    check.finish();
  };
  return make_workload(c.data, side * side, launch, [=](int i) {
    unsigned sum = 0;
    for (int k = 0; k < side; ++k) sum += a_values(i / side * side + k) * b_values(k * side + i % side);
    return sum;
  });
}

template <bool through_spans> workload make_spmv(sizes size) {
  const int rows = size.elements / 32, nonzeros = row_starts{}(rows);
  const noise a_values{6, 256}, x_values{9, 256};
  const banded_columns columns{unsigned(rows)};
  const csr_matrix a{input<int>(rows + 1, row_starts{}),
                     input<int>(nonzeros, columns),
                     input<float>(nonzeros, a_values),
                     rows,
                     rows,
                     nonzeros};
  const float* x = input<float>(rows, x_values);
  float* y = allocate<float>(rows);
  const auto launch = [=] {
    const launch_check check(blocks_for(rows), nullptr);
    if (through_spans)
      span_spmv<<<blocks_for(rows), block_size>>>(span_of(y, rows, check), span_of(a.row_start, rows + 1, check),
                                                  span_of(a.column, nonzeros, check), span_of(a.value, nonzeros, check),
                                                  span_of(x, rows, check));
    else
      spmv<<<blocks_for(rows), block_size>>>(y, a, x CHECK_LAUNCH_ARGS(check));
    check.finish();
  };
  return make_workload(y, rows, launch, [=](int row) {
    unsigned sum = 0;
    for (unsigned k = row_starts{}(row); k < row_starts{}(row + 1); ++k) sum += a_values(k) * x_values(columns(k));
    return sum;
  });
}

/// The sum of `term(i)` over the elements that a grid-stride loop gives to one block.
template <class Term> unsigned sum_over_block(int block, int blocks, int n, Term term) {
  unsigned sum = 0;
  for (int start = block * block_size; start < n; start += blocks * block_size)
    for (int i = start; i < start + block_size; ++i) sum += term(i);
  return sum;
}

workload make_reduction(sizes size) {
  const int n = size.elements * 2, blocks = blocks_for(n / 32);
  const noise values{10, 256};
  const float* weights = input<float>(n, values);
  float* sums = allocate<float>(blocks);
  const auto launch = [=] {
    const launch_check check(blocks, nullptr);
    reduction<<<blocks, block_size>>>(sums, weights, n CHECK_LAUNCH_ARGS(check));
    check.finish();
  };
  return make_workload(sums, blocks, launch, [=](int block) { return sum_over_block(block, blocks, n, values); });
}

workload make_scan(sizes size) {
  const int n = size.elements / 2;
  const noise values{11, 1000};
  const unsigned* counts = input<unsigned>(n, values);
  unsigned* out = allocate<unsigned>(n);
  const auto launch = [=] {
    const launch_check check(blocks_for(n), nullptr);
    scan<<<blocks_for(n), block_size>>>(out, counts, n CHECK_LAUNCH_ARGS(check));
    check.finish();
  };
  return make_workload(out, n, launch, [=](int i) {
    unsigned sum = 0;
    for (int k = i - i % block_size; k <= i; ++k) sum += values(k);
    return sum;
  });
}

workload make_histogram(sizes size) {
  const int n = size.elements * 2, blocks = blocks_for(n / 32);
  const noise values{12, bins};
  const int* labels = input<int>(n, values);
  unsigned* out = allocate<unsigned>(blocks * bins);
  const auto launch = [=] {
    const launch_check check(blocks, nullptr);
    histogram<<<blocks, bins>>>(out, labels, n CHECK_LAUNCH_ARGS(check));
    check.finish();
  };
  return make_workload(out, blocks * bins, launch, [=](int i) {
    return sum_over_block(i / bins, blocks, n, [=](int k) { return values(k) == unsigned(i % bins); });
  });
}

workload make_filter(sizes size) {
  constexpr int taps = 48, steps = 64, levels = 1024;
  const int channels = size.elements / steps;
  const noise samples{13, levels}, gain_values{14, 1000};
  const matrix<const unsigned> signal{input<unsigned>(steps * channels, samples), steps, channels};
  const unsigned* gains = input<unsigned>(levels, gain_values);
  unsigned* out = allocate<unsigned>(channels);
  const auto launch = [=] {
    const launch_check check(blocks_for(channels), nullptr);
    filter<taps><<<blocks_for(channels), block_size>>>(out, signal, gains, levels CHECK_LAUNCH_ARGS(check));
    check.finish();
  };
  return make_workload(out, channels, launch, [=](int channel) {
    std::vector<unsigned> state(taps);
    for (int step = 0; step < steps; ++step) {
      unsigned carried = samples(step * channels + channel);
      const unsigned gain = gain_values(carried);
      for (unsigned& sum : state) carried = sum = sum * gain + carried;
    }
    return state.back();
  });
}

double time_us(const workload& work, long launches) {
  cudaEvent_t start = nullptr, stop = nullptr;
  require(cudaEventCreate(&start));
  require(cudaEventCreate(&stop));
  // Takes the switch from the last variant's context, and keeps the GPU busy while the rest are queued.
  work.launch();
  require(cudaEventRecord(start));
  for (long i = 0; i < launches; ++i) work.launch();
  require(cudaEventRecord(stop));
  require_all_done();
  float ms = 0;
  require(cudaEventElapsedTime(&ms, start, stop));
  require(cudaEventDestroy(start));
  require(cudaEventDestroy(stop));
  return 1000.0 * ms / launches;
}

} // namespace

int main(int argc, char** argv) {
  const std::map<std::string, workload (*)(sizes)> makers{
      {"gather", make_gather<false>},       {"stencil", make_stencil<false>}, {"gemm", make_gemm<false>},
      {"spmv", make_spmv<false>},           {"reduction", make_reduction},    {"scan", make_scan},
      {"histogram", make_histogram},        {"filter", make_filter},          {"span_gather", make_gather<true>},
      {"span_stencil", make_stencil<true>}, {"span_gemm", make_gemm<true>},   {"span_spmv", make_spmv<true>}};
  std::map<std::string, workload> made;
  sizes size;
  return serve(argc, argv, [&](const std::string& word, long number) -> reply {
    if (word == "scale") {
      for (; number >= 4; number /= 4) size = {size.elements / 4, size.side / 2};
      return {};
    }
    if (makers.count(word) == 0) throw std::invalid_argument("no kernel is called " + word);
    if (made.count(word) == 0) made.emplace(word, makers.at(word)(size));
    if (number == 0) return {{"hash", made.at(word).verify()}};
    return {{"us", time_us(made.at(word), number)}};
  });
}
