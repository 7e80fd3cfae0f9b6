# The compiler is named by its path, as in many projects.
NVCC = $(CUDA_ROOT)/bin/nvcc

all: app other

app: main.o kernel.o
	$(CXX) $^ -o $@ -L$(CUDA_LIB) -lcudart_static -lrt -ldl -lpthread

kernel.o: kernel.cu
	$(LAUNCHER) $(NVCC) -c $< -o $@

other: other.cu
	$(NVCC) $< -o $@ -Xlinker --strip-all,--gc-sections
