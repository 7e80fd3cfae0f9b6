// Compiled to an image that context_ender.cpp embeds.
extern "C" __global__ void culprit_end_context() { __trap(); }
