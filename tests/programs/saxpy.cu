/* A CUDA program as any: it says what the runtime answered, and fails if there is no GPU. */
#include <cstdio>

__global__ void saxpy(float a, const float *x, float *y)
{
    y[threadIdx.x] += a * x[threadIdx.x];
}

int main()
{
    float *data = nullptr;
    cudaError_t result = cudaMalloc(&data, 64 * sizeof(*data));

    if (result == cudaSuccess) {
        saxpy<<<1, 32>>>(2, data, data + 32);
        result = cudaDeviceSynchronize();
    }
    puts(cudaGetErrorName(result));
    return result == cudaSuccess ? 0 : 3;
}
