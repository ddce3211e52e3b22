cmake_minimum_required(VERSION 3.22)
project(MyKernels CXX)

find_package(Oarlock REQUIRED)
enable_testing()

oarlock_add_plugin(my_expand my_expand.cc)
oarlock_add_plugin(sse_abs sse_abs.cc)
oarlock_add_plugin(soft_cap soft_cap.cc soft_cap_onnx.cc soft_cap_pass.cc)
oarlock_add_plugin(vector_softsign vector_softsign.cc)

oarlock_add_kernel_test(my_kernels_test my_expand.cc sse_abs.cc soft_cap.cc vector_softsign.cc
                        by_hand_test.cc)
