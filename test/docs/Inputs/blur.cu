__global__ void blur(unsigned* out) { asm("ldmatrix.sync.aligned.m8n8.x1.b16 {%0}, [%1];" : "=r"(*out) : "l"(out)); }

int main() { blur<<<1, 32>>>(nullptr); }
