batchsweep_layer(gpus common ${CMAKE_DL_LIBS})

batchsweep_libexec(list-gpus list/main.c)
target_link_libraries(list-gpus gpus)
