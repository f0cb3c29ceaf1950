#include "compare.hpp"

namespace {

unsigned* words(CUdeviceptr address) { return reinterpret_cast<unsigned*>(address); }

__global__ void write_kernel(unsigned* to, unsigned word) { *to = word; }
__global__ void write_kernel(cudaSurfaceObject_t to, unsigned word) { surf2Dwrite(word, to, 0, 0); }
__global__ void copy_kernel(unsigned* to, const unsigned* from) { *to = *from; }
__global__ void copy_kernel(unsigned* to, cudaTextureObject_t from) {
    *to = tex2D<unsigned>(from, 0, 0);
}

__global__ void shade_kernel(cudaSurfaceObject_t to, cudaTextureObject_t depth, unsigned word) {
    const unsigned x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
    surf2Dwrite(word + (depth != 0 ? static_cast<unsigned>(tex2D<float>(depth, x, y)) : 0), to,
                4 * x, y);
}

__global__ void copy_kernel(cudaSurfaceObject_t to, const uint4* from, unsigned across,
                            unsigned up) {
    const unsigned x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
    if (x >= across || y >= up) return;
    const uint4 four = from[y * across + x];
    surf2Dwrite(four.x, to, 16 * x, y);
    surf2Dwrite(four.y, to, 16 * x + 4, y);
    surf2Dwrite(four.z, to, 16 * x + 8, y);
    surf2Dwrite(four.w, to, 16 * x + 12, y);
}

// Counts steps and not time, which would go on passing while GL has the GPU.
__global__ void simulate_kernel(unsigned* to, unsigned word, unsigned steps) {
    unsigned x = word | 1U;
    for (unsigned i = 0; i < steps; ++i) x = x * x * x + 2; // Stays odd.
    *to = x == 0 ? 0 : word;
}

unsigned steps_in_100_microseconds(CUdeviceptr address, CUstream in) {
    constexpr unsigned trial = 2'000'000;
    std::vector<double> times;
    for (int i = 0; i < 3; ++i) {
        const auto start = bench::Clock::now();
        simulate_kernel<<<1, 1, 0, in>>>(words(address), 0, trial);
        test::ok(cuStreamSynchronize(in));
        times.push_back(bench::microseconds(bench::Clock::now() - start));
    }
    return static_cast<unsigned>(trial * 100.0 / bench::median(times));
}

} // namespace

namespace bench {

void write_word(CUdeviceptr address, unsigned word, CUstream in) {
    write_kernel<<<1, 1, 0, in>>>(words(address), word);
}
void write_texel(CUsurfObject surface, unsigned word) {
    write_kernel<<<1, 1, 0, stream()>>>(surface, word);
}
void shade(CUsurfObject to, CUtexObject depth, unsigned width, unsigned height, unsigned word) {
    shade_kernel<<<dim3{width / 32, height / 8}, dim3{32, 8}, 0, stream()>>>(to, depth, word);
}
void copy_word(CUdeviceptr to, CUdeviceptr from) {
    copy_kernel<<<1, 1, 0, stream()>>>(words(to), words(from));
}
void copy_texel(CUdeviceptr to, CUtexObject from) {
    copy_kernel<<<1, 1, 0, stream()>>>(words(to), from);
}

void copy_texels(CUsurfObject to, CUdeviceptr from, unsigned width, unsigned height) {
    copy_kernel<<<dim3{(width + 127) / 128, (height + 7) / 8}, dim3{32, 8}, 0, stream()>>>(
        to, reinterpret_cast<const uint4*>(from), width / 4, height);
}

void simulate(CUdeviceptr address, unsigned word, CUstream in) {
    static const unsigned steps = steps_in_100_microseconds(address, in);
    simulate_kernel<<<1, 1, 0, in>>>(words(address), word, steps);
}

} // namespace bench
