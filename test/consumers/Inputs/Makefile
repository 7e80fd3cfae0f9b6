NVCC = nvcc
LINK = $(CXX)

app: main.o kernel.o
	$(LINK) $^ -o $@ -L$(CUDA_LIB) -lcudart_static -lrt

main.o: main.cpp
	$(NVCC) -c $< -o $@

kernel.o: kernel.cu
	$(NVCC) -c $< -o $@ -MMD -MP

-include kernel.d
