__global__ void blur(float* out, cudaTextureObject_t image) { *out = tex2D<float>(image, 0, 0); }
