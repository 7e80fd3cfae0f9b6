project('app', 'cpp', 'cuda')
executable('app', 'main.cpp', 'kernel.cu')
